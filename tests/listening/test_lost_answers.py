"""Every way in which the rater's page could lose an answer, or give it to someone else."""

import csv
import http.server
import io
import json
import shutil
import signal
import threading

import pytest

from music_eval import MusicEvalWarning, analyze_listening_study
from music_eval.listening.store import database_path, stored_responses
from music_eval.listening.study import Study
from tests.conftest import ROOT
from tests.listening.pages import (
    PHONE,
    button,
    choices_on_server,
    choose,
    download,
    enter,
    on_server,
    saved,
    see,
    status,
)
from tests.listening.studies import build


def test_a_second_browser_shows_the_answers_and_changes_only_what_is_changed(
    tmp_path, serve, profile
):
    folder, _ = build(tmp_path)
    first, second = profile(), profile()
    enter(first, serve(folder).link)
    first.locator("#side-A").click()
    first.wait_for_function("document.getElementById('audio-A').ended")
    first.get_by_label("Note").fill("a hum")
    choose(first, "A", "A")
    button(first, "Next").click()
    saved(first)
    enter(second, first.url)
    see(second, "Trial 2 of 3")
    button(second, "Back").click()
    assert second.locator("fieldset [value=A]:checked").count() == 2
    assert second.get_by_label("Note").input_value() == "a hum"
    choose(second, None, "B")
    saved(second)
    (answer,) = on_server(folder)
    assert list(answer["ratings"].values()) == ["A", "B"]
    assert answer["note"] == "a hum"
    assert answer["listened_seconds"]["A"] >= 0.3

    # Both browsers have the trial open, and neither has heard of the other's change.
    button(first, "Back").click()
    first.locator("fieldset [value=B]:checked").wait_for()
    choose(second, "tie")
    saved(second)
    first.get_by_label("Note").fill("a buzz")
    saved(first)
    assert choices_on_server(folder) == [["tie", "B"]]
    assert on_server(folder)[0]["note"] == "a buzz"
    assert first.locator("fieldset [value=tie]:checked").count() == 1


def test_a_frozen_server_is_never_called_saved(tmp_path, serve, profile):
    folder, _ = build(tmp_path)
    server, page = serve(folder), profile(**PHONE)
    enter(page, server.link)
    choose(page, "A", "A")
    saved(page)
    server.process.send_signal(signal.SIGSTOP)
    place = "document.getElementById('criteria').offsetTop"
    before = page.evaluate(place)
    choose(page, "B")
    assert status(page) != "Saved."
    see(page, "Not saved yet")
    assert page.evaluate(place) == before  # or a tap that is on its way would hit another answer
    # The request for B still waits in the server's socket, and must not have the last word.
    choose(page, "A")
    assert status(page).startswith("Not saved yet")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert 0 <= page.locator("#saving").bounding_box()["y"] < 100
    server.process.send_signal(signal.SIGCONT)
    saved(page)
    assert choices_on_server(folder) == [["A", "A"]]


@pytest.mark.parametrize("changed", ["a saved trial", "a new trial"])
def test_answers_come_back_after_the_database_is_deleted(changed, tmp_path, serve, profile):
    folder, _ = build(tmp_path)
    server, page = serve(folder), profile()
    enter(page, server.link)
    choose(page, "A", "tie")
    button(page, "Next").click()
    if changed == "a saved trial":
        choose(page, "A", "B")
    saved(page)
    shutil.rmtree(folder / "responses")
    choose(page, "B", None if changed == "a saved trial" else "B")
    see(page, "Not saved yet: the server cannot save just now")
    server.kill()
    server.start()
    saved(page)
    assert sorted(choices_on_server(folder)) == [["A", "tie"], ["B", "B"]]


@pytest.fixture
def proxy():
    """Put a proxy before a server. While its `fault` is set, it answers with that instead."""
    running = []

    def start(server):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self, body=None):
                fault = self.server.fault if body else None
                status, content = fault or server.ask(self.path, body)

                self.send_response(status)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def do_POST(self):
                self.do_GET(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

            def log_message(self, *_):
                pass

        running.append(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        running[-1].fault = None
        threading.Thread(target=running[-1].serve_forever, daemon=True).start()
        return running[-1]

    yield start
    for own in running:
        own.shutdown()
        own.server_close()


def test_a_proxy_that_answers_for_the_server_loses_nothing(tmp_path, serve, proxy, profile):
    folder, _ = build(tmp_path, items=4)
    front, page = proxy(serve(folder)), profile()
    enter(page, f"http://127.0.0.1:{front.server_port}/")
    faults = [None, (404, b"<h1>Not Found</h1>"), (404, b'{"error": "no route"}'), (200, b"{}")]
    for front.fault in faults:
        with page.expect_response("**/save"):
            choose(page, "A", "B")
        if front.fault:
            see(page, "Not saved yet")
        else:
            saved(page)
        button(page, "Next").click()
    button(page, "Finish").click()
    see(page, "Saving your answers")
    assert len(on_server(folder)) == 1
    front.fault = None
    see(page, "All your answers are saved.")
    assert status(page) == "Saved."
    assert choices_on_server(folder) == [["A", "B"]] * 4


def test_a_note_survives_a_reload_whether_or_not_it_was_sent(tmp_path, serve, profile):
    folder, _ = build(tmp_path)
    page = profile()
    enter(page, serve(folder).link)
    page.get_by_label("Note").fill("no sound")
    saved(page)
    assert notes_on_server(folder) == ["no sound"]
    page.route("**/save", lambda route: route.abort())
    page.get_by_label("Note").fill("no sound, then a click")
    assert status(page) != "Saved."
    page.reload()
    see(page, "Not saved yet")
    assert page.get_by_label("Note").input_value() == "no sound, then a click"
    page.unroute("**/save")
    saved(page)
    assert notes_on_server(folder) == ["no sound, then a click"]


def notes_on_server(folder):
    return [answer["note"] for answer in on_server(folder)]


def test_a_second_tab_takes_over_what_the_first_has_not_sent(tmp_path, serve, profile):
    folder, _ = build(tmp_path, items=2)
    first = profile()
    enter(first, serve(folder, "--completion-code", "DONE").link)
    first.route("**/save", lambda route: route.abort())
    choose(first, "B", "tie")
    see(first, "Not saved yet")
    second = first.context.new_page()
    enter(second, first.url)
    see(first, "Open in another tab")
    see(second, "Trial 2 of 2")
    choose(second, "A", "A")
    button(second, "Next").click()
    button(second, "Finish").click()
    see(second, "Your completion code: DONE")
    assert choices_on_server(folder) == [["B", "tie"], ["A", "A"]]
    button(first, "Go on here instead").click()
    see(first, "Your completion code: DONE")


def test_a_change_after_another_browser_finished_is_called_lost(tmp_path, serve, profile):
    folder, key = build(tmp_path, items=1)
    server, page = serve(folder), profile()
    enter(page, server.link + "?rater=anna")
    choose(page, "A", "A")
    saved(page)
    server.post("/finish", {"study_id": key["study_id"], "rater_id": "anna"})
    page.locator("fieldset [value=B]").first.click()
    see(page, "Your latest changes to 1 trial could not be saved")
    assert status(page) == "Not saved."
    assert page.locator("#download").is_visible()


def test_the_next_person_at_a_computer_is_nobody_else(tmp_path, serve, profile):
    folder, _ = build(tmp_path, items=1)
    server, page = serve(folder, "--token", "t", "--completion-code", "DONE"), profile()
    enter(page, server.link + "?rater=anna")
    see(page, "Rater anna")
    choose(page, "A", "A")
    saved(page)

    def type_the_name():
        page.goto(server.link)
        assert page.get_by_label("Your rater code").input_value().startswith("rater-")
        page.get_by_label("Your rater code").fill("anna")
        button(page, "Start").click()

    type_the_name()
    see(page, "The code anna has begun this study already")
    button(page, "Go on as anna").click()
    button(page, "Finish").click()
    see(page, "Your completion code: DONE")
    type_the_name()
    see(page, "The code anna has finished this study")
    assert "DONE" not in page.locator("main").inner_text()


@pytest.mark.firefox
def test_only_the_browser_that_finished_shows_the_code_again(tmp_path, serve, profile):
    folder, _ = build(tmp_path, items=1)
    server, page, stranger = serve(folder, "--completion-code", "DONE"), profile(), profile()
    enter(page, server.link + "?rater=Anna")
    choose(page, "A", "A")
    button(page, "Next").click()
    button(page, "Finish").click()
    see(page, "Your completion code: DONE")
    tab = page.context.new_page()
    tab.goto(server.link + "?rater=Anna")
    see(tab, "Your completion code: DONE")
    tab.goto(server.link)
    see(tab, "Did you finish this study here earlier?")
    button(tab, "Go on as Anna").click()
    see(tab, "Your completion code: DONE")
    stranger.goto(server.link + "?rater=anna")
    button(stranger, "Start").click()
    see(stranger, "The code Anna has finished this study")
    assert not stranger.locator("#continue").is_visible()


def test_a_rebuilt_study_says_so(tmp_path, serve, profile):
    folder, _ = build(tmp_path)
    page = profile()
    enter(page, serve(folder).link)
    with pytest.warns(MusicEvalWarning, match="earlier key"):
        build(tmp_path, "mos", force=True)
    page.locator("fieldset [value=A]").first.click()
    see(page, "Your answers to this one are kept.")
    button(page, "Open the new version").click()
    see(page, "You will hear one clip at a time")


def test_without_a_server_the_downloads_make_one_rater(tmp_path, profile):
    folder, _ = build(tmp_path, items=2)
    page, files = profile(), []
    enter(page, (folder / "index.html").as_uri() + "?rater=Zoë K")
    assert status(page).startswith("No server is saving your answers")
    for choice in "AB":
        choose(page, choice, choice)
        button(page, "Next").click()
        page.reload()
        files.append(download(page, tmp_path))
    button(page, "Finish").click()
    see(page, "Please send the file that you downloaded")
    assert [path.name for path in files] == [f"response-Zoë-K-{n}-of-2.json" for n in (1, 2)]
    table = analyze_listening_study(folder, files).attachments["answers.csv"]
    assert [row["rating"] for row in csv.DictReader(io.StringIO(table))] == list("AABB")


def test_what_the_page_of_release_1_0_left_unsent_is_sent(tmp_path, serve, profile):
    folder, key = build(tmp_path)
    trial = key["trials"][key["orders"][0][0]]["id"]
    answer = {"ratings": dict.fromkeys(key["criteria"], "B"), "note": "old"}
    answer["listened_seconds"] = {"A": 6, "B": 7}
    kept = {"order": 0, "answers": {trial: answer}, "unsent": [trial], "elsewhere": [], "at": 1}
    page, link = profile(), serve(folder).link + "?rater=anna"
    page.goto(link)
    name = f"{key['study_id']}:rater:anna"
    page.evaluate("([name, text]) => localStorage.setItem(name, text)", [name, json.dumps(kept)])
    enter(page, link)
    saved(page)
    (stored,) = on_server(folder)
    assert {part: stored[part] for part in ("trial_id", *answer)} == {"trial_id": trial, **answer}


def test_what_the_page_of_release_1_1_left_unsent_is_sent(tmp_path, serve, profile):
    folder = shutil.copytree(ROOT / "tests/samples/2/listening/mos", tmp_path / "mos")
    study, server, page = Study(folder / "study.json"), serve(folder), profile()
    rater = next(
        r["rater_id"] for r in stored_responses(database_path(folder), study) if not r["finished"]
    )
    session = server.post("/resume", {"study_id": study.id, "rater_id": rater})[1]
    trial = next(name for name, own in session["stored"].items() if own["answer"]["note"])
    kept = {**session, "edits": {trial: {"ratings": {"quality": 3}}}, "heard": {}}
    page.goto(f"{server.link}?rater={rater}")
    name = f"{study.id}:work:{rater}"
    page.evaluate("([name, text]) => localStorage.setItem(name, text)", [name, json.dumps(kept)])
    button(page, "Start").click()
    saved(page)
    answer = server.post("/resume", {"study_id": study.id, "rater_id": rater})[1]["stored"][trial][
        "answer"
    ]
    assert (answer["ratings"], answer["note"]) == ({"quality": 3}, "begun, then left")
