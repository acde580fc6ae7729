"""The controls, the playback and the layout of the rater's page."""

import re

import numpy as np
import pytest

from music_eval import analyze_listening_study, init_listening_study
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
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
)
from tests.listening.studies import RATE, build, sound, write_manifests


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
