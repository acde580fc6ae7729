import re
import subprocess

from music_eval import compare_runs, evaluate
from music_eval.io import by_ffmpeg
from music_eval.io.wav import write_wave
from tests.signals import RATE, tone


def test_a_report_names_its_decoder_and_a_comparison_tells_of_another(
    program, tmp_path, monkeypatch
):
    wave, aac = tmp_path / "a.wav", tmp_path / "b.m4a"
    write_wave(wave, tone(1, -20), RATE)
    subprocess.run([program("ffmpeg"), "-v", "error", "-i", wave, aac], check=True)
    here = evaluate([wave, aac], metrics="integrity", cache=False)
    plain, decoded = (result["inputs"]["audio"] for result in here.results)
    assert "decoder" not in plain
    assert re.fullmatch(r"ffmpeg \S+", decoded["decoder"])
    assert compare_runs(here, here).to_dict()["warnings"] == []

    monkeypatch.setattr(by_ffmpeg, "version", lambda _: "ffmpeg 99.0")
    there = evaluate([wave, aac], metrics="integrity", cache=False)
    (warning,) = compare_runs(here, there).to_dict()["warnings"]
    assert f".m4a files with {decoded['decoder']} and the candidate with ffmpeg 99.0" in warning
