"""Whatever happens to the server and the network, the analysis holds a rater's last answer."""

import csv
import io
import random
import time

import pytest

from music_eval import analyze_listening_study
from tests.listening.pages import button, choose, download, enter, saved, see
from tests.listening.studies import build

STEPS = 40


def analysed(folder, downloads=()):
    """Return (trial, criterion or "note") → what the analysis holds of the only rater."""
    report = analyze_listening_study(folder, downloads, bootstrap_samples=0)
    assert report["raters"] == 1
    assert not [warning for warning in report["warnings"] if "copies" in warning]
    found = {}
    for row in csv.DictReader(io.StringIO(report.attachments["answers.csv"])):
        found[row["trial_id"], row["criterion"]] = row["rating"]
        found[row["trial_id"], "note"] = row["note"]
    return {place: value for place, value in found.items() if value}


class Sitting:
    """One rater with two browsers. `said` is the model: the last thing that they entered."""

    def __init__(self, folder, key, server, pages, seed):
        self.folder, self.key, self.server, self.pages = folder, key, server, pages
        self.generator, self.said, self.downloads = random.Random(seed), {}, []
        self.is_up, self.offline = True, set()

    def trial(self, page):
        at = int(page.locator("#progress").get_attribute("value"))
        return self.key["trials"][self.key["orders"][0][at]]["id"]

    def rate(self, page):
        at, choice = self.generator.randrange(2), self.generator.choice(["A", "B", "tie"])
        page.locator("fieldset").nth(at).locator(f"[value={choice}]").dispatch_event("click")
        self.said[self.trial(page), self.key["criteria"][at]] = choice

    def write(self, page):
        note = f"note {self.generator.random()}"
        page.get_by_label("Note").fill(note)
        self.said[self.trial(page), "note"] = note

    def move(self, page):
        page.locator(self.generator.choice(["#back", "#next", "#next"])).evaluate("b => b.click()")
        if page.locator("#review").is_visible():
            page.locator("#revise").dispatch_event("click")

    def reload(self, page):
        if self.is_up and page not in self.offline:
            page.reload()
            page.locator("#trial").wait_for()

    def switch_network(self, page):
        self.offline ^= {page}
        page.context.set_offline(page in self.offline)

    def switch_server(self, _=None):
        (self.server.kill if self.is_up else self.server.start)()
        self.is_up = not self.is_up

    def keep_a_copy(self, page):
        """Do as the page asks: download, if it does not say that all is saved."""
        if not self.is_up or page in self.offline:
            page.wait_for_function("document.getElementById('saving').textContent != 'Saving…'")
            if page.locator("#download").is_visible():
                self.downloads.append(download(page, self.folder.parent / str(len(self.downloads))))

    def step(self):
        acts = [self.rate, self.write, self.move, self.reload, self.switch_network]
        acts += [self.switch_server, self.keep_a_copy]
        self.generator.choices(acts, [9, 2, 3, 2, 2, 1, 2])[0](self.generator.choice(self.pages))


@pytest.mark.parametrize("seed", range(3))
def test_the_last_answer_stands_in_any_order_of_mishaps(seed, tmp_path, serve, profile):
    folder, key = build(tmp_path, items=2)
    server, pages = serve(folder), [profile(), profile()]
    sitting = Sitting(folder, key, server, pages, seed)
    for page, code in zip(pages, ("anna", "Anna"), strict=True):
        enter(page, f"{server.link}?rater={code}")
        choose(page, "A", "A")
        saved(page)
    sitting.said = {(sitting.trial(pages[0]), name): "A" for name in key["criteria"]}
    for _ in range(STEPS):
        sitting.step()

    if sitting.is_up:
        sitting.switch_server()
    for page in pages:
        sitting.keep_a_copy(page)
    sitting.generator.shuffle(sitting.downloads)
    assert analysed(folder, sitting.downloads) == sitting.said

    sitting.switch_server()
    for page in pages:
        page.context.set_offline(False)
    for page in pages:
        saved(page)
    assert analysed(folder) == sitting.said
    assert analysed(folder, sitting.downloads) == sitting.said


@pytest.mark.parametrize("finishes", [False, True])
def test_an_old_answer_from_a_laptop_with_a_fast_clock_does_not_win(
    finishes, tmp_path, serve, profile
):
    folder, _ = build(tmp_path, items=1)
    link, laptop, phone = serve(folder).link + "?rater=anna", profile(), profile()
    laptop.add_init_script("{ const now = Date.now; Date.now = () => now() + 3600e3; }")
    laptop.goto(link)
    began = time.monotonic()
    button(laptop, "Start").click()
    laptop.locator("#trial").wait_for()
    doubt = time.monotonic() - began  # a page knows the server's clock to within one request
    laptop.context.set_offline(True)
    choose(laptop, "A", "A")
    laptop.get_by_label("Note").fill("older")
    time.sleep(doubt)
    enter(phone, link)
    choose(phone, "B", "B")
    phone.get_by_label("Note").fill("later")
    saved(phone)
    if finishes:
        button(phone, "Next").click()
        button(phone, "Finish").click()
        see(phone, "All your answers are saved.")
    laptop.context.set_offline(False)
    saved(laptop)
    assert sorted(analysed(folder).values()) == ["B", "B", "later"]
    assert laptop.locator("fieldset [value=B]:checked").count() == 2


def test_a_correction_that_only_a_download_holds_counts_after_finish(tmp_path, serve, profile):
    folder, key = build(tmp_path, items=1)
    server, page = serve(folder), profile()
    enter(page, server.link + "?rater=anna")
    choose(page, "A", "A")
    saved(page)
    page.context.set_offline(True)
    choose(page, "B")
    page.get_by_label("Note").fill("a hum")
    button(page, "Next").click()
    button(page, "Finish").click()
    file = download(page, tmp_path)
    assert sorted(analysed(folder, [file]).values()) == ["A", "B", "a hum"]
    server.post("/finish", {"study_id": key["study_id"], "rater_id": "anna"})
    assert sorted(analysed(folder, [file]).values()) == ["A", "B", "a hum"]
