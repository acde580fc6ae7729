"""The rater's page in Chromium: whole studies, and every way in which an answer could be lost."""

import csv
import http.server
import io
import json
import re
import shutil
import signal
import threading

import numpy as np
import pytest

from music_eval import MusicEvalWarning, analyze_listening_study, init_listening_study
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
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
from tests.listening.studies import HOSTILE, RATE, build, sound, write_manifests

SCORES = {"reference": 100, "loudnet": 80, "anchor70": 50, "quietnet": 30, "anchor35": 0}


class Rater:
    """Takes a study with one kind of input, and always finds loudnet the better system."""

    def __init__(self, page, key, hands):
        self.page, self.key, self.hands = page, key, hands

    def hit(self, target, **where):
        (target.tap if self.hands == "phone" else target.click)(**where)

    def activate(self, name):
        if self.hands != "keyboard":
            return self.hit(button(self.page, name))
        while self.page.evaluate("document.activeElement.textContent") != name:
            self.page.keyboard.press("Tab")
        self.page.keyboard.press("Enter")

    def play(self, target, key):
        if self.hands == "keyboard":
            self.page.keyboard.press(key)
        else:
            self.hit(self.page.locator(target))

    def answer(self, position):
        for group in self.page.locator("fieldset").all():
            if self.hands == "keyboard":
                self.page.keyboard.press(str(position + 1))
            else:
                self.hit(group.locator("label").nth(position))

    def ab(self, trial):
        for side in "AB":
            # A switch keeps the position, so the clip may end before enough of it is heard.
            while self.page.locator(f"#heard-{side}").inner_text() != "ready":
                self.play(f"#side-{side}", side)
                self.page.locator(
                    f"#heard-{side}:text('ready'), #play:text('Play')"
                ).first.wait_for()
        self.answer(0 if trial["system_a"] == "loudnet" else 2)

    def mos(self, trial):
        assert self.page.locator("fieldset input").first.is_disabled()
        self.play("#play", "Space")
        self.page.locator("#heard-clip", has_text="ready").wait_for()
        self.answer(4 if trial["system"] == "loudnet" else 1)

    def mushra(self, trial):
        self.play("#reference", "R")
        self.page.locator("#hint", has_text="Play and rate").wait_for()
        for signal_ in trial["signals"]:
            row, score = f"[data-signal={signal_['id']}]", SCORES[signal_["system"]]
            self.play(f"{row} button", self.page.locator(f"{row} button").inner_text())
            slider = self.page.locator(f"{row} input:enabled")
            slider.wait_for()
            assert self.page.locator(".signal input:enabled").count() == 1
            if self.hands == "keyboard":
                for key in ["Home", *["PageUp"] * (score // 10)]:
                    self.page.keyboard.press(key)
            else:
                box, thumb = slider.bounding_box(), 21
                x = thumb / 2 + (box["width"] - thumb) * score / 100
                self.hit(slider, position={"x": x, "y": box["height"] / 2})

    def rate(self, position):
        self.page.locator(f"#progress[value='{position}']").wait_for()
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        getattr(self, self.key["method"])(self.key["trials"][self.key["orders"][0][position]])
        if self.hands == "keyboard":
            self.page.keyboard.press("Enter")
        else:
            self.activate("Next")


@pytest.mark.parametrize("hands", ["mouse", "keyboard", "phone"])
@pytest.mark.parametrize("method", ["ab", "mos", "mushra"])
def test_a_whole_study_with_a_reload_and_a_restart(method, hands, tmp_path, serve, profile):
    design = {"ab": {"min_listen_seconds": 0.2}, "mos": {"min_listen_seconds": None}, "mushra": {}}
    items = {"ab": 3, "mos": 1, "mushra": 2}[method]
    folder, key = build(tmp_path, method, items, **design[method])
    server = serve(folder, "--token", "open", "--completion-code", "DONE")
    page = profile(**(PHONE if hands == "phone" else {}))
    rater = Rater(page, key, hands)
    page.goto(server.link)
    see(page, "3 trials, and takes about 1 minute" if method == "ab" else "2 trials, after 1 for")
    rater.activate("Start")
    rater.rate(0)
    page.reload()
    rater.rate(1)
    server.kill()
    server.start()
    assert page.locator("#planted").count() == 0
    if method != "mushra":
        assert page.locator("#description").inner_text().startswith(f"Description\n{HOSTILE}")
    rater.rate(2)
    rater.activate("Finish")
    see(page, "Your completion code: DONE")
    page.reload()
    see(page, "Your completion code: DONE")

    report = analyze_listening_study(folder)
    assert report["unfinished_raters"] == 0
    assert report["rater_screening"][0]["flags"] == []
    expected = {"ab": {"loudnet": 1, "quietnet": 0}, "mos": {"loudnet": 5, "quietnet": 2}}
    for systems in report["ratings"].values():
        means = {system: own["mean"] for system, own in systems.items()}
        assert means == expected.get(method, pytest.approx(SCORES, abs=2))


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


def test_keys_and_clicks_do_only_what_they_seem_to(tmp_path, serve, profile):
    folder, _ = build(tmp_path, items=1)
    page = profile()
    enter(page, serve(folder).link)
    for key in ("1", "1", "3", "ArrowUp", "ArrowDown", "2"):
        page.keyboard.press(key)
    saved(page)
    assert choices_on_server(folder) == [["B", "tie"]]
    page.locator("#side-B").focus()
    page.keyboard.press("Enter")
    assert page.locator("#side-B").get_attribute("aria-pressed") == "true"
    page.locator("#heading").focus()
    for _ in range(3):
        page.keyboard.press("Enter")
    see(page, "That was the last trial")
    button(page, "Back").click()
    button(page, "Next").dblclick()
    page.locator("#finish").dispatch_event("click", {"detail": 2})
    assert page.locator("#review").is_visible()
    assert not list(folder.glob("responses/*.json"))


@pytest.mark.parametrize(
    ("method", "keys", "expected"),
    [("ab", "1 ArrowUp 3 2", ["B", "tie"]), ("mos", "5 2 ArrowUp 4 ArrowLeft", [5, 4])],
)
@pytest.mark.firefox
def test_a_key_changes_only_the_marked_question(method, keys, expected, tmp_path, serve, profile):
    folder, page = build(tmp_path, method)[0], profile()
    enter(page, serve(folder).link)
    for key in keys.split():
        page.keyboard.press(key)
    saved(page)
    assert choices_on_server(folder) == [expected]


@pytest.mark.firefox
def test_space_pauses_after_a_click_on_a_clip(tmp_path, profile):
    init_listening_study(write_manifests(tmp_path, 1, seconds=2), tmp_path / "s")
    page = profile()
    enter(page, (tmp_path / "s/index.html").as_uri())
    page.locator("audio").evaluate_all("all => all.forEach((a) => (a.loop = true))")
    page.locator("#side-B").click()
    for label in ("Play", "Pause"):
        page.keyboard.press("Space")
        assert page.locator("#play").inner_text() == label


@pytest.mark.firefox
def test_a_part_that_is_replayed_is_not_the_whole_clip(tmp_path, profile):
    init_listening_study(write_manifests(tmp_path, 1, seconds=2), tmp_path / "s", method="mos")
    page = profile()
    enter(page, (tmp_path / "s/index.html").as_uri())
    for start in ("1.3", "1.3", "1.3", "1.3", "0"):
        assert page.locator("fieldset input").first.is_disabled()
        assert page.locator("#hint").inner_text() == "Listen to the whole clip first."
        page.wait_for_function("document.querySelector('audio').readyState > 1")
        page.locator("#position").fill(start)
        page.wait_for_function("!document.querySelector('audio').seeking")
        button(page, "Play").click()
        button(page, "Play").wait_for()
    page.locator("fieldset input:enabled").first.wait_for()


@pytest.mark.firefox
def test_mushra_needs_a_link_and_by_default_the_reference_and_each_signal(tmp_path, serve, profile):
    folder, _ = build(tmp_path, "mushra", items=1, practice_trials=0, min_listen_seconds=None)
    page = profile()
    page.goto((folder / "index.html").as_uri())
    see(page, "Browsers cannot play this study from a file")
    assert button(page, "Start").is_disabled()
    enter(page, serve(folder).link)
    see(page, "Listen to the reference first, for 1 s more.")
    button(page, "Play A").click()
    page.wait_for_function("document.getElementById('position').value > 0.5")
    assert page.locator(".signal input:enabled").count() == 0
    button(page, "Reference").click()
    see(page, "Play and rate")
    # In one go, so that no time can pass between the choice and the look.
    choice = "b => (b.click(), b.parentNode.querySelector('input').disabled)"
    assert button(page, "Play B").evaluate(choice)
    page.locator(".signal input:enabled").click()
    saved(page)
    heard = on_server(folder)[0]["listened_seconds"]
    assert min(heard["reference"], heard[next(iter(on_server(folder)[0]["ratings"]))]) >= 0.8


def test_without_a_server_the_page_promises_nothing_and_warns_before_closing(tmp_path, profile):
    folder, page = build(tmp_path, items=1)[0], profile()
    page.goto((folder / "index.html").as_uri())
    assert "another device" not in page.locator("#welcome").inner_text()
    see(page, "Your answers stay in this browser until you download them")
    button(page, "Start").click()
    choose(page, "A", "B")
    button(page, "Next").click()
    button(page, "Finish").click()
    see(page, "Your answers have not reached the organiser yet")
    warns = "!dispatchEvent(new Event('beforeunload', { cancelable: true }))"
    assert page.evaluate(warns)
    assert analyze_listening_study(folder, [download(page, tmp_path)])["unfinished_raters"] == 0
    assert not page.evaluate(warns)


def test_a_long_scale_splits_no_word_on_a_small_phone(tmp_path, profile):
    labels = ["Unacceptable", "Bad", "Poor", "Fair", "Good", "Excellent", "Outstanding"]
    folder, _ = build(tmp_path, "mos", 1, scale_labels=labels)
    page = profile(viewport={"width": 320, "height": 568})
    enter(page, (folder / "index.html").as_uri())
    lines = """all => all.map((word) => {
      const range = document.createRange();
      range.selectNodeContents(word);
      return range.getClientRects().length;
    })"""
    assert page.locator("fieldset small").evaluate_all(lines) == [1] * 14
    assert len({label.bounding_box()["x"] for label in page.locator("fieldset label").all()}) == 1


def test_a_shorter_clip_starts_again_and_the_longer_keeps_its_place(tmp_path, serve, profile):
    manifests = write_manifests(tmp_path, 1, seconds=5, prompt="")
    write_wave(tmp_path / "loudnet/0.wav", sound(0, 30) / 2, RATE)
    key = init_listening_study(manifests, tmp_path / "study", repeat_fraction=0, equal_length=False)
    long, short = "AB" if key["trials"][0]["system_a"] == "loudnet" else "BA"
    page = profile()
    enter(page, serve(tmp_path / "study").link)
    assert "escription" not in page.locator("#trial").inner_text()

    # At a speed of zero, a position is where the page put it, however slow the machine is.
    page.wait_for_function("[...document.querySelectorAll('audio')].every((a) => a.readyState > 2)")
    page.locator("audio").evaluate_all("all => all.forEach((a) => (a.playbackRate = 0))")

    def state(side):
        return page.locator(f"#audio-{side}").evaluate("a => [a.currentTime, a.paused || a.muted]")

    page.keyboard.press(long)
    page.locator("#position").fill("15")
    page.keyboard.press(short)
    see(page, f"Clip {short} had ended, so it starts again")
    assert [state(short), state(long)] == [[0, False], [15, True]]
    page.locator(f"#audio-{short}").dispatch_event("ended")  # that of its first end, come late
    assert state(short) == [0, False]
    page.keyboard.press(long)
    assert state(long) == [15, False]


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


@pytest.mark.firefox
def test_each_line_of_lyrics_runs_in_its_own_direction(tmp_path, profile):
    manifests = write_manifests(tmp_path, 1, lyrics="يا ليل يا عين!\n月亮代表我的心")
    init_listening_study(manifests, tmp_path / "s", method="mos")
    page = profile(viewport={"width": 400, "height": 700})
    enter(page, (tmp_path / "s/index.html").as_uri())
    places = """lyrics => [0, lyrics.textContent.indexOf("月")].map((at) => {
      const range = document.createRange();
      range.setStart(lyrics.firstChild, at);
      range.setEnd(lyrics.firstChild, at + 1);
      return range.getBoundingClientRect().x;
    })"""
    arabic, chinese = page.locator("#lyrics").evaluate(places)
    assert arabic > 300
    assert chinese < 100


def test_lyrics_and_a_scale_of_ones_own_are_shown(tmp_path, serve, profile, cli):
    write_wave(tmp_path / "song.wav", sound(0) / 4, RATE)
    write_records(tmp_path / "m.jsonl", [{"id": "a", "audio": "song.wav", "lyrics": "la\n<i>lo"}])
    done = cli(
        *("init-listening-study", "m.jsonl", "--method=mos", "--output=s", "--practice-trials=0"),
        *("--criteria=groove,lyrics_alignment", "--question=groove=Does it groove?"),
        *("--scale-labels=Not at all,,,,,,Very much", "--instructions=Sit down."),
    )
    assert done.returncode == 0
    page = profile()
    page.goto(serve(tmp_path / "s").link)
    see(page, "from 1 (Not at all) to 7 (Very much)")
    see(page, "Sit down.")
    button(page, "Start").click()
    see(page, "Does it groove?")
    assert page.locator("#lyrics").inner_text() == "la\n<i>lo"
    assert page.locator("fieldset input").count() == 14


MIXDOWN = """async () => {
  const context = new OfflineAudioContext(2, 96000, 48000);
  // On the left, each signal is a constant that names it; on the right, both are a clock.
  const signal = (level) => {
    const buffer = context.createBuffer(2, 96000, 48000);
    buffer.getChannelData(0).fill(level);
    buffer.getChannelData(1).set(Float32Array.from({ length: 96000 }, (_, at) => at));
    return buffer;
  };
  const mixer = new Mixer(context, { up: signal(1), down: signal(-1) });
  mixer.start();
  const at = (seconds, act) => context.suspend(seconds).then(() => { act(); context.resume(); });
  at(0.2, () => mixer.select("down"));
  at(0.4, () => ["up", "down", "up"].forEach((name) => mixer.select(name)));
  at(0.6, () => mixer.setLoop(1.0, 1.1));
  const mixed = await context.startRendering();
  return [0, 1].map((channel) => Array.from(mixed.getChannelData(channel)).join());
}"""


def test_mushra_switches_to_the_sample_with_the_standards_fades(profile):
    page = profile()
    page.add_script_tag(path=ROOT / "src/music_eval/listening/page/templates/mixer.js")
    level, clock = (np.array(text.split(","), float) for text in page.evaluate(MIXDOWN))
    full = np.abs(level) == 1
    start = np.flatnonzero(level)[0] - 1
    fade_in = (1 - np.cos(np.pi * np.arange(240) / 240)) / 2  # 5 ms

    switch = 9600 + np.flatnonzero(~full[9600:])[0] - 1
    assert level[switch : switch + 240] == pytest.approx(1 - fade_in, abs=0.01)
    assert level[switch + 241 : switch + 481] == pytest.approx(-fade_in, abs=0.01)
    assert np.abs(np.diff(level)).max() < 0.01
    # Signals of opposite sign would cancel if they ever sounded together; the clock would not.
    frames = np.arange(start + 1000, 28_800)
    assert clock[frames] == pytest.approx(np.abs(level[frames]) * (frames - start), abs=0.05)

    looped = clock[33_600:][full[33_600:]]
    assert (looped.min(), looped.max()) == pytest.approx((48_240, 72_000 - 241), abs=2)
    assert level[33_600:60_000] == pytest.approx(level[57_600:84_000], abs=1e-6)


def test_mushra_sliders_follow_a_finger_and_the_loop_stays_long_enough(tmp_path, serve, profile):
    folder, _ = build(tmp_path, "mushra", items=1, practice_trials=0)
    page = profile(**PHONE)
    enter(page, serve(folder).link)
    touch = page.context.new_cdp_session(page)

    def drag(letter):
        box = page.get_by_label(f"Rating of {letter}").bounding_box()
        y = box["y"] + box["height"] / 2
        for kind, share in (("Start", 0.5), ("Move", 0.6), ("Move", 0.8), ("Move", 1), ("End", 0)):
            points = [{"x": box["x"] + share * box["width"], "y": y}] if share else []
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})

    button(page, "Reference").tap()
    see(page, "Play and rate")
    button(page, "Play A").tap()
    page.locator(".signal input:enabled").wait_for()
    drag("B")
    drag("A")
    saved(page)
    assert choices_on_server(folder) == [[100]]
    page.get_by_role("slider", name="Loop from").fill("0.9")
    assert re.search(r"from 0\.5 s\s+to 1\.0 s", page.locator(".loop").inner_text())
