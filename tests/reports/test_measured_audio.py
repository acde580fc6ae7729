"""A page plays the audio that was measured, or says that it cannot."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from music_eval import Metric, evaluate, keep_audio
from music_eval.core.views import Switch, Take
from music_eval.io.wav import write_wave
from tests.reports.pages import is_copy_of, open_page, press, send_page, served, sounding
from tests.signals import melody

RATE = 16_000


def write_clip(path, *, hole=False, seed=0):
    samples = melody(4, RATE, seed=seed)
    samples[33_600 : 49_600 if hole else 0] = 0
    write_wave(path, samples, RATE)
    return path


def measure(clip):
    return evaluate([{"id": "clip", "audio": clip}], metrics="integrity")


@pytest.mark.firefox
@pytest.mark.parametrize(("hole", "keep"), [(True, False), (False, True)])
def test_an_overwritten_clip_still_plays_as_it_was_measured(page, tmp_path, hole, keep):
    clip = write_clip(tmp_path / "a #1.wav", hole=hole)
    measured = shutil.copy(clip, tmp_path / "measured.wav")
    report = measure(clip)
    report.write(tmp_path / "out")
    if keep:
        keep_audio(report, tmp_path / "out")
    write_clip(clip, seed=1)
    open_page(page, tmp_path / "out")
    press(page, "Play")
    assert is_copy_of(sounding(page)[0], measured)


def test_a_sent_page_does_not_play_another_file_at_the_same_path(page, tmp_path):
    measure(write_clip(tmp_path / "a.wav", hole=True)).write(tmp_path / "out", embed_audio=True)
    write_clip(tmp_path / "elsewhere/a.wav", seed=1)
    send_page(page, tmp_path / "out")
    page.get_by_role("button", name="Hear dropout").click()
    assert sounding(page)[0].startswith("blob:")


def test_a_linked_file_is_checked_where_the_page_can_and_else_said_to_be_unchecked(page, tmp_path):
    clip = write_clip(tmp_path / "a #1.wav")
    measure(clip).write(tmp_path / "out")
    assert not (tmp_path / "out/.audio").exists()
    open_page(page, tmp_path / "out")
    page.get_by_text("the page cannot check that it is still the one").wait_for()
    with served(tmp_path) as address:
        page.goto(f"{address}/out/report.html")
        press(page, "Play")
        sounding(page)
        assert "cannot" not in page.locator(".deck").inner_text()
        write_clip(clip, seed=1)
        page.reload()
        page.get_by_text("its file has changed since it was measured").wait_for()
        assert page.get_by_role("button", name="Play", exact=True).is_disabled()


@pytest.mark.parametrize("hole", [False, True])
def test_a_file_that_changed_before_the_page_was_written_is_not_offered(tmp_path, hole):
    report = measure(clip := write_clip(tmp_path / "a.wav", hole=hole))
    os.utime(write_clip(clip, seed=1), (0, 0))  # as a copy that keeps its old date
    report.write(tmp_path / "out", embed_audio=True)
    text = (tmp_path / "out/report.html").read_text("utf-8")
    assert '"its file has changed since it was measured (evaluate' in text
    assert 'id="excerpts-0"' not in text


def test_an_empty_file_says_so_and_lossless_mp4_plays(page, tmp_path, program):
    write_wave(tmp_path / "empty.wav", np.zeros((0, 1)), RATE)
    for codec in ("alac", "aac"):
        command = [program("ffmpeg"), "-v", "error", "-i", write_clip(tmp_path / "a.wav")]
        subprocess.run([*command, "-c:a", codec, tmp_path / f"{codec}.m4a"], check=True)
    names = ("empty.wav", "alac.m4a", "aac.m4a")
    cases = [{"id": name, "audio": tmp_path / name} for name in names]
    evaluate(cases, metrics="integrity", output=tmp_path / "out")
    open_page(page, tmp_path / "out", "empty.wav")
    page.get_by_text("it holds no audio").wait_for()
    assert page.locator(".clock").inner_text() == "0:00.0 / 0:00.0"
    for name, ending in (("alac.m4a", ".wav"), ("aac.m4a", ".m4a")):
        open_page(page, tmp_path / "out", name)
        press(page.locator(".case[open]", has_text=name), "Play")
        assert sounding(page, 0.01)[0].endswith(ending)


def test_an_unchecked_file_that_sounds_along_with_a_copy_is_said_to_be_unchecked(page, tmp_path):
    class Mixed(Metric):
        name, version, needs = "mixed", "1", ("audio", "reference")

        def measure(self, case):
            yield Switch("Mix", [Take("Together", "audio", along=[Take("Stem", "reference")])])

    stem = write_clip(tmp_path / "stem.wav")
    cases = [{"id": "clip", "audio": (melody(4, RATE, seed=2), RATE), "reference": stem}]
    evaluate(cases, metrics=[Mixed], output=tmp_path / "out")
    write_clip(stem, seed=1)
    open_page(page, tmp_path / "out", "clip")
    page.locator(".deck").last.get_by_text("Unchecked").wait_for()
    assert "Unchecked" not in page.locator(".deck").first.inner_text()


def test_embedding_is_advised_for_a_moved_page_and_not_for_a_file_that_was_gone(page, tmp_path):
    report = measure(clip := write_clip(tmp_path / "a.wav"))
    report.write(tmp_path / "out")
    send_page(page, tmp_path / "out")
    page.get_by_text("has been moved. --embed-audio").wait_for()
    write_clip(clip, seed=1)
    report.write(tmp_path / "out")
    open_page(page, tmp_path / "out")
    assert "--embed-audio" not in page.get_by_text("its file has changed").inner_text()
