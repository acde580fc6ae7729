"""The generic views on a page: marks, requests, and the takes of a switch."""

import base64
import json
import re

import numpy as np
import pytest

from music_eval import (
    Curve,
    Field,
    Finding,
    Image,
    Lanes,
    Mark,
    Measure,
    Metric,
    OutsideFile,
    Series,
    Spans,
    Switch,
    Take,
    Value,
    compare_runs,
    evaluate,
    open_audio,
    score_transcription,
)
from music_eval.core.files import file_sha256
from music_eval.io.wav import write_wave
from tests.reports.pages import (
    SOUNDING,
    is_copy_of,
    open_page,
    press,
    send_page,
    sounding,
    wait_for_step,
)
from tests.signals import melody, noise, tone

RATE = 8000
GUIDE = Field("guide", files="one", reader=open_audio, playable=False)


def drawn(folder, *evidence, **arguments):
    """Write the page of one failing case, whose metric yields this evidence."""

    class Drawer(Metric):
        name, version, needs = "drawer", "1", ("audio", GUIDE)
        measures = (Measure("x"),)

        def measure(self, case):
            return [Value("x", 1.0), *evidence]

    for seed, name in enumerate(("audio", "guide")):
        write_wave(folder / f"{name}.wav", melody(20, RATE, seed), RATE)
    case = {"id": "a", "audio": folder / "audio.wav", "guide": folder / "guide.wav"}
    evaluate([case], metrics=[Drawer], gates="drawer.x<=0").write(folder / "out", **arguments)
    return folder / "out"


def test_a_finding_is_framed_at_its_frequency_and_a_request_lies_over_what_was_heard(
    page, tmp_path
):
    picture = Image(
        "Sound", np.zeros((4, 4)), (0, 20), (100, 10_000), (0, 1), y_label="Hz", y_log=True,
        timeline=True,
    )  # fmt: skip
    asked = Spans("asked", [0, 10], [10, 20], [0, 0], labels=["Am", "<F>"], style="outline")
    lanes = Lanes("Chords", [asked], ["asked"], timeline=True, marks=[Mark(12, 14, "G is heard")])
    whistle = Finding("whistle", "warning", "a tone", "", 5, 10, bands_hz=((1000, 1000),))
    open_page(page, drawn(tmp_path, picture, lanes, whistle))
    image = page.locator("svg image").bounding_box()
    frame = page.locator(".frame").bounding_box()
    assert (frame["y"] + frame["height"] / 2 - image["y"]) / image["height"] == pytest.approx(0.5)
    assert (frame["x"] - image["x"]) / image["width"] == pytest.approx(0.25, abs=0.01)
    assert page.locator("text.label").all_text_contents() == ["Am", "<F>"]
    page.locator(".handle", has_text="G is heard").click()
    assert sounding(page)[1] > 11


def test_a_click_plays_the_file_that_is_drawn_there(page, tmp_path):
    lines = [Series(name, [0, 20], [y, y], file=name) for y, name in enumerate(("audio", "guide"))]
    takes = [Take("Output", "audio"), Take("Guide", "guide")]
    open_page(page, drawn(tmp_path, Curve("Both", lines, timeline=True), Switch("Guide", takes)))
    for height, name in ((15, "guide.wav"), (90, "audio.wav")):
        page.get_by_role("img", name="Both").click(position={"x": 300, "y": height})
        assert is_copy_of(sounding(page)[0], tmp_path / name)


@pytest.mark.firefox
def test_files_sound_together_and_a_switch_neither_seeks_nor_pauses(page, tmp_path):
    together = Take("Together", "audio", along=[Take("Stem", "guide", lag_seconds=1)])
    open_page(page, drawn(tmp_path, Switch("Fit", [together, Take("Alone", "audio")])))
    switch = page.locator("figure", has_text="Fit")
    press(switch, "Play")
    page.wait_for_function(
        f"(both = {SOUNDING}).length === 2 && both[0].currentTime > 0.2 &&"
        "Math.abs(Math.abs(both[0].currentTime - both[1].currentTime) - 1) < 0.05"
    )
    # As on a busy machine, the muted take has fallen behind.
    switch.locator("audio").evaluate_all(
        """async (all) => {
            const late = all.find((audio) => audio.muted);
            late.currentTime -= 0.12;
            await new Promise((done) => late.addEventListener("seeked", done));
            window.stops = 0;
            for (const audio of all) for (const name of ["seeking", "pause"]) {
                audio.addEventListener(name, () => (stops += !audio.muted));
            }
        }"""
    )
    wait_for_step(page)
    for key in "21212":
        page.keyboard.press(key)
    assert is_copy_of(sounding(page)[0], tmp_path / "audio.wav")
    assert page.evaluate("stops") == 0


def test_a_passage_is_heard_against_an_outside_file_only_while_that_has_its_hash(page, tmp_path):
    write_wave(song := tmp_path / "corpus/song.wav", melody(60, RATE, seed=5), RATE)
    source = Take("Source", OutsideFile(str(song), file_sha256(song)), lag_seconds=40 - 12)
    switch = Switch("Copy", [Take("Output", "audio"), source], 12, 18)
    open_page(page, drawn(tmp_path, switch, embed_audio=True))
    figure = page.locator("figure", has_text="Copy")
    press(figure, "Source")
    press(figure, "Play")
    address, seconds = sounding(page)
    assert is_copy_of(address, song)
    assert 40 <= seconds < 46

    send_page(page, tmp_path / "out")
    press(figure, "Source")
    figure.get_by_text("excerpt, from 40.0 to 46.0 s").wait_for()

    write_wave(song, melody(60, RATE, seed=6), RATE)
    open_page(page, drawn(tmp_path, switch))
    figure.get_by_text("Source cannot be played: its file has changed").wait_for()


def test_a_steady_tone_stands_out_in_the_spectrogram(tmp_path):
    samples = noise(10, 0.05) + tone(10, -40, hz=6000)
    evaluate([{"id": "a", "audio": (samples, 48_000)}], output=tmp_path)
    text = (tmp_path / "report.html").read_text("utf-8")
    views = json.loads(re.search(r'id="case-0">(.*?)</script>', text)[1])["views"]
    picture = next(view for view in views if view["title"] == "Spectrogram")
    pixels = np.frombuffer(base64.b64decode(picture["values"]["bytes"]), np.uint8)
    shades = pixels.reshape(picture["values"]["rows"], -1).mean(axis=1)
    at = np.searchsorted(np.geomspace(*picture["y_range"], len(shades) + 1), 6000) - 1
    decibels = np.ptp(picture["value_range"]) / 255 * (shades[at] - shades[[at - 2, at + 2]].max())
    assert len(shades) >= 120
    assert decibels > 6


def test_stored_transcriptions_compare_with_both_piano_rolls_on_a_phone(page, tmp_path):
    notes = [(n, n + 1.0, 60 + n % 5) for n in range(23)]
    for name, estimate in (("old", notes), ("new", notes[:9])):
        score_transcription(notes, estimate, output=tmp_path / name)
    compare_runs(tmp_path / "old", tmp_path / "new", output=tmp_path / "out")
    page.set_viewport_size({"width": 360, "height": 700})
    open_page(page, tmp_path / "out")
    for side in (page.locator(".side").nth(0), page.locator(".side").nth(1)):
        side.locator(".boxes").first.wait_for(state="attached")
        assert side.locator("text[text-anchor=middle]").count() >= 2

    # Drawings that another run left behind are not taken for this one's.
    (tmp_path / "old/report.drawings.zip").replace(tmp_path / "new/report.drawings.zip")
    compare_runs(tmp_path / "old", tmp_path / "new", output=tmp_path / "out")
    assert '"kind":"lanes"' not in (tmp_path / "out/report.html").read_text("utf-8")
