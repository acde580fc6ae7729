"""A study of excerpts decodes only those, and plays what a whole decoding holds there."""

import json
import subprocess

import numpy as np
import pytest

from music_eval import InputError, init_listening_study, open_audio
from music_eval.core.files import write_records
from music_eval.dsp.resample import resample
from music_eval.io.audio import open_excerpt
from music_eval.io.decoded import Decoded
from music_eval.io.wav import write_wave
from tests.listening.studies import RATE, sound

SECONDS = 20


@pytest.fixture
def song(tmp_path, program):
    def encoded(ending, *flags):
        write_wave(tmp_path / "song.wav", 0.2 * sound(0, SECONDS), RATE)
        path = tmp_path / f"coded.{ending}"
        command = [program("ffmpeg"), "-v", "error", "-i", tmp_path / "song.wav", *flags, path]
        subprocess.run(command, check=True)
        return path

    return encoded


def study_of(folder, *songs, **design):
    """Return the folder of a MOS study of these files, and its trials."""
    write_records(folder / "m.jsonl", [{"id": s.name, "audio": s.name} for s in songs])
    design = {"method": "mos", "practice_trials": 0, "match_loudness": False, **design}
    init_listening_study(folder / "m.jsonl", folder / "s", **design)
    return json.loads((folder / "s/study.json").read_text())["trials"]


@pytest.mark.parametrize(
    "form", ["wav", "flac", "ogg", "opus", "mp3", "mp3 -write_xing 0", "m4a", "wv"]
)
def test_an_excerpt_is_that_part_of_the_whole(form, song):
    path = song(*form.split())
    whole = open_audio(path)
    rate = whole.sample_rate
    for first, last in ((0, 2), (7, 9), (18, 25), (30, 31)):
        excerpt = open_excerpt(path, (first, last))
        expected = whole.samples[first * rate : last * rate]
        assert (excerpt.frames, excerpt.findings) == (len(expected), ())
        assert np.abs(excerpt.samples - expected)[rate // 2 :].max(initial=0) < 2**-16


def test_a_study_decodes_its_excerpt_once_and_resamples_it_in_step(song, tmp_path, monkeypatch):
    path, written, write = song("flac"), [], Decoded.write
    write_wave(tmp_path / "faster.wav", 0.2 * sound(1, SECONDS), 32_000)
    monkeypatch.setattr(
        Decoded, "write", lambda to, data: (written.append(data.nbytes), write(to, data))
    )
    trials = study_of(tmp_path, path, tmp_path / "faster.wav", start_seconds=9.7, max_seconds=2)
    assert sum(written) / 4 / RATE < 6
    expected = resample(open_audio(path).samples.T, RATE, 32_000)[0, 310_400:374_400]
    played = [open_audio(tmp_path / "s" / trial["audio"]).samples[:, 0] for trial in trials]
    assert min(np.abs(own - expected).max() for own in played) < 2 / 32768  # the dither


def test_a_song_that_ends_early_or_is_cut_is_refused(song, tmp_path):
    path = song("flac")
    with pytest.raises(InputError, match="ends before --start-seconds 30"):
        study_of(tmp_path, path, start_seconds=30, max_seconds=2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    for start in (9, 15):
        with pytest.raises(InputError, match="cut"):
            study_of(tmp_path, path, start_seconds=start, max_seconds=2)


@pytest.mark.parametrize("start_seconds", [0, 0.4, 9.5])
def test_mushra_decodes_enough_to_align_systems_a_second_early_and_late(start_seconds, tmp_path):
    reference, lag = np.random.default_rng(0).uniform(-0.2, 0.2, SECONDS * RATE), RATE - 1
    takes = {"early": reference[lag:], "late": np.concatenate([np.zeros(lag), reference])}
    write_wave(tmp_path / "reference.wav", reference, RATE)
    for system, take in takes.items():
        write_wave(tmp_path / f"{system}.wav", take, RATE)
        row = {"id": "a", "audio": f"{system}.wav", "reference": "reference.wav"}
        write_records(tmp_path / f"{system}.jsonl", [row])
    design = {"start_seconds": start_seconds, "max_seconds": 4.5, "match_loudness": False}
    manifests = {system: tmp_path / f"{system}.jsonl" for system in takes}
    key = init_listening_study(manifests, tmp_path / "s", method="mushra", **design)

    trial = json.loads((tmp_path / "s/study.json").read_text())["trials"][0]
    expected = reference[max(lag, round(start_seconds * RATE)) :][: round(4.5 * RATE)]
    for public, private in zip(trial["signals"], key["trials"][0]["signals"], strict=True):
        if not private["system"].startswith("anchor"):
            played = open_audio(tmp_path / "s" / public["audio"]).samples[:, 0]
            assert np.abs(played - expected).max() < 2.1 / 32768


@pytest.mark.parametrize("steps", [0, 0.25, 0.5])
def test_dither_is_triangular_so_its_error_does_not_depend_on_the_level(steps, tmp_path):
    level = (1000 + steps) / 32768
    write_wave(tmp_path / "a.wav", np.full((10 * RATE, 2), level), RATE, floats=True)
    (trial,) = study_of(tmp_path, tmp_path / "a.wav", seed=1)

    error = 32768 * (open_audio(tmp_path / "s" / trial["audio"]).samples - level)
    # Rounding adds 1/12 of a squared step, and each of two uniform noises as much again.
    assert (error.mean(), error.var()) == pytest.approx((0, 1 / 4), abs=0.005)
    assert abs(np.corrcoef(error.T)[0, 1]) < 0.02


@pytest.mark.parametrize(("room_bytes", "decodings"), [(1 << 30, 1), (0, 2)])
def test_a_whole_song_is_decoded_once_if_there_is_room(room_bytes, decodings, song, monkeypatch):
    path, written, write = song("flac"), [], Decoded.write
    expected = open_audio(path).samples
    monkeypatch.setattr("music_eval.listening.building.workshop._DECODED_BYTES", room_bytes)
    monkeypatch.setattr(
        Decoded, "write", lambda to, data: (written.append(data.nbytes), write(to, data))
    )
    (trial,) = study_of(path.parent, path)
    assert sum(written) == decodings * 4 * expected.size
    played = open_audio(path.parent / "s" / trial["audio"]).samples
    assert np.abs(played - expected).max() < 2 / 32768
    assert sorted(file.name for file in (path.parent / "s").iterdir()) == [
        "audio",
        "index.html",
        "study.json",
    ]
