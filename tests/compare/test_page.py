"""The comparison's page in Chromium: both clips of a case, wherever their files have gone."""

import shutil

import numpy as np
import pytest

from music_eval import compare_runs, evaluate
from music_eval.core.files import write_records
from music_eval.io.audio import audio_from_array
from music_eval.io.wav import write_wave
from music_eval.reports.sound_files import keep_audio
from music_eval.reports.timelines import draw_timelines
from tests.reports.pages import SOUNDING, is_copy_of, listed, sounding, wait_for_step
from tests.signals import melody, tone

RATE = 16_000


def build(folder, output, *, faulty):
    """Eight clips, of which a faulty build halves six and leaves a hole in one."""
    for n in range(8):
        samples = melody(14 if n == 0 else 1, RATE, seed=n)
        if faulty and n == 0:
            samples[int(11.1 * RATE) : int(12.1 * RATE)] = 0
        write_wave(folder / f"{n}.wav", samples * (0.5 if faulty and n > 1 else 1), RATE)
    write_records(folder / "m.jsonl", [{"id": f"c{n}", "audio": f"{n}.wav"} for n in range(8)])
    return evaluate(folder / "m.jsonl", metrics="integrity", output=output, cache=False)


def open_comparison(page, folder, **arguments):
    compare_runs(folder / "main", folder / "pr", output=folder / "out", **arguments)
    page.goto((folder / "out/report.html").as_uri())


def test_a_new_dropout_opens_to_both_clips_at_one_position(page, tmp_path):
    build(tmp_path / "work/old", tmp_path / "work/main", faulty=False)
    build(tmp_path / "work/new", tmp_path / "work/pr", faulty=True)
    moved = shutil.move(tmp_path / "work", tmp_path / "elsewhere")
    open_comparison(page, moved, gates="delta(integrity.rms_dbfs)>=-1")
    assert page.locator(".lead").inner_text() == "Failed: pr fails 1 of 1 gate against main."
    assert listed(page)[0] == "c0"
    assert "c1" not in listed(page)

    page.locator(".points").get_by_role("link", name="c0").first.click()
    assert page.locator(".case[open]").get_by_role("img", name="Spectrogram").count() == 2
    assert page.locator(".side").first.locator(".handle").count() == 0
    page.get_by_role("button", name="Hear dropout_detected").click()
    assert is_copy_of(sounding(page, 10)[0], moved / "new/0.wav")
    wait_for_step(page)
    before, after, source = page.evaluate(
        f"""() => {{
            const before = {SOUNDING}[0].currentTime;
            document.body.dispatchEvent(new KeyboardEvent("keydown", {{key: "1", bubbles: true}}));
            return [before, {SOUNDING}[0].currentTime, {SOUNDING}[0].src];
        }}"""
    )
    assert is_copy_of(source, moved / "old/0.wav")
    assert after == pytest.approx(before, abs=0.06)

    page.set_viewport_size({"width": 375, "height": 700})
    page.get_by_text("Measures that moved").click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    overflow = "[...document.querySelectorAll('.scroll')].map((s) => s.scrollWidth - s.clientWidth)"
    assert max(page.evaluate(overflow)) == 0


def test_an_overwritten_baseline_is_never_played_as_itself(page, tmp_path):
    baseline = build(tmp_path / "clips", tmp_path / "main", faulty=False)
    keep_audio(baseline, tmp_path / "kept")
    build(tmp_path / "clips", tmp_path / "pr", faulty=True)
    open_comparison(page, tmp_path)
    page.get_by_text(
        "Baseline cannot be played: its file has changed since it was measured"
    ).wait_for()
    assert page.get_by_role("button", name="Baseline").first.is_disabled()

    shutil.move(tmp_path / "kept/.audio", tmp_path / "main/.audio")
    compare_runs(tmp_path / "main", tmp_path / "pr", output=tmp_path / "sent", embed_audio=True)
    for folder in ("clips", "main"):
        shutil.rmtree(tmp_path / folder)
    shutil.rmtree(tmp_path / "sent/.audio")
    page.goto((tmp_path / "sent/report.html").as_uri())
    page.get_by_role("button", name="Hear dropout_detected").click()
    candidate, _ = sounding(page)
    page.locator(".takes").get_by_role("button", name="Baseline").click()
    assert sounding(page)[0] != candidate
    assert "excerpt, from 9.0 to 14.0 s" in page.locator(".deck").inner_text()


def test_timelines_show_a_tone_at_its_level_and_find_where_clips_differ():
    steady = tone(20, -20, rate=RATE)
    changed = steady.copy()
    changed[15 * RATE : 16 * RATE] = tone(1, -20, hz=4000, rate=RATE)
    timelines = draw_timelines([audio_from_array(own, RATE) for own in (steady, changed)])
    assert 15 <= timelines.most_different_seconds <= 16
    waveform, picture = timelines.views[0]
    assert waveform.y_range == pytest.approx((-0.1, 0.1), abs=1e-3)
    column = picture.values[:, 100]
    edges = np.geomspace(*picture.y_range, len(column) + 1)
    assert edges[column.argmax()] - 20 < 1000 < edges[column.argmax() + 1] + 20
    assert column.max() == pytest.approx(-20, abs=2)
