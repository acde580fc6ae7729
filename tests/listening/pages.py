"""What a test does on the rater's page, and what it then finds on the server."""

from music_eval.listening.store import database_path, stored_responses
from music_eval.listening.study import Study

PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def see(page, text):
    page.get_by_text(text).wait_for()


def saved(page):
    page.locator("#saving").get_by_text("Saved.", exact=True).wait_for()


def status(page):
    return page.locator("#saving").inner_text()


def enter(page, link):
    page.goto(link)
    button(page, "Start").click()
    page.locator("#trial").wait_for()


def choose(page, *choices):
    """Answer an A/B trial's questions; None leaves one alone."""
    for at, choice in enumerate(choices):
        if choice:
            page.locator("fieldset").nth(at).locator(f"[value={choice}]").check()


def on_server(folder):
    """Return the only rater's answers, and then their drafts, in the order of first saving."""
    (response,) = stored_responses(database_path(folder), Study(folder / "study.json"))
    return [*response["answers"], *response.get("drafts", ())]


def choices_on_server(folder):
    return [list(answer["ratings"].values()) for answer in on_server(folder)]


def download(page, folder):
    """Return the file that the rater downloads."""
    with page.expect_download() as started:
        page.locator("#download").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path
