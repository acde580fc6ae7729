"""Leaving something out is never rewarded."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval import LeftOut, Measure, Metric, Value, evaluate, score_separation
from music_eval.core.declarations import Declarations, builtin_fields, sides_of
from music_eval.core.manifest import checked_case
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.io.audio import open_audio
from music_eval.io.wav import write_wave
from music_eval.run.catalog import Catalog
from music_eval.run.partial_candidates import rewarded_omissions
from music_eval.testing import check_metric
from tests.evidence import codes, measured, result_of
from tests.invariants.samples import METRICS, RATE, good_case, music, noisy, of_single_cases


def has_reference(name):
    metric = Catalog()[name]
    needed = (builtin_fields().get(own) for own in sides_of(metric)[1] if own in metric.needs)
    return any(field is None or field.files != "none" for field in needed)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", list(filter(has_reference, of_single_cases(METRICS))))
def test_no_metric_rewards_a_cut_or_a_blank(name, seed, tmp_path):
    metric, line = good_case(name, tmp_path, seed)
    (result,) = evaluate(line, metrics=name).results
    assert result["status"] != "fail"
    assert "left_out" not in codes(result)
    assert not list(rewarded_omissions(metric, checked_case(line, Declarations()), tmp_path))


class Snr(Metric):
    name, version, needs, reads = "snr", "1", ("audio", "reference"), ()
    measures = (Measure("db", "signal to noise", direction="higher"),)

    def __init__(self, passes_over="", tells=False):
        self.passes_over, self.tells = passes_over, tells

    def measure(self, case):
        ours, theirs = (case.load(field) for field in self.needs)
        ours.check_measurable()
        truth, guess = theirs.samples[:, 0], ours.read_padded(0, theirs.frames)[0]
        kept = {"end": np.arange(len(truth)) < ours.frames, "silence": guess != 0}.get(
            self.passes_over, np.ones(len(truth), bool)
        )
        error, signal = (np.square(x[kept]).sum() + 1e-9 for x in (truth - guess, truth))
        yield from [LeftOut(1 - kept.mean(), "some samples")] * self.tells
        yield Value("db", float(10 * np.log10(signal / error)))


@pytest.mark.parametrize(("passes_over", "damage"), [("end", "cut"), ("silence", "blanked")])
def test_check_metric_fails_a_plugin_that_passes_over_a_part(passes_over, damage):
    with pytest.raises(AssertionError, match=f'most of "audio" is {damage}'):
        check_metric(Snr(passes_over))
    assert check_metric(Snr(passes_over, tells=True)) is None
    assert check_metric(Snr()) is None


def hiss(seconds, seed=5):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * RATE))


def test_the_share_of_sound_counts_time_and_not_silence():
    audio = open_audio(
        (np.concatenate([hiss(6), np.zeros(RATE), hiss(2) / 100, np.zeros(9)]), RATE)
    )
    assert sound_share_outside(audio, 0, 6) == pytest.approx(2 / 8)
    assert sound_share_outside(audio, 1, 9) == pytest.approx(1 / 8)
    assert sound_share_outside(open_audio((np.zeros(RATE), RATE)), 0, 0.5) == 0


VOCALS, BASS = (music(0, steps)[: 10 * RATE] for steps in ((24,), (0, 7)))


def separated(vocals, bass, seconds=10, gate="separation.vocals.sdr_db>=10", truth=(VOCALS, BASS)):
    true, ours = (
        {"song": {"vocals": (one, RATE), "bass": (other, RATE)}}
        for one, other in ([own[: seconds * RATE] for own in truth], (vocals, bass))
    )
    return score_separation(true, {"ours": ours}, gates=gate, options={"filters": False})


def then(samples, rest, seconds=1):
    return np.concatenate([noisy(samples, 0)[: seconds * RATE], rest])


@pytest.mark.parametrize(
    ("vocals", "bass", "seconds"),
    [
        (then(VOCALS, []), then(BASS, []), 10),
        (then(VOCALS, hiss(9)), then(BASS, np.zeros(9 * RATE)), 10),
        (then(VOCALS, hiss(9)), then(BASS, hiss(9)), 1),
    ],
    ids=["cut", "hidden by the bass", "short references"],
)
def test_stems_that_are_scored_on_a_tenth_fail_their_gate(vocals, bass, seconds):
    report = separated(vocals, bass, seconds)
    assert not report.passed
    assert report.results[0]["missing"]["separation.vocals.sdr_db"].startswith("90 % would be left")


def test_one_hidden_second_of_ten_warns_and_keeps_the_value():
    report = separated(noisy(VOCALS, 0), then(BASS, np.zeros(RATE), 9))
    assert report.passed
    assert "left_out" in codes(report.results[0])


@pytest.mark.parametrize("floor", [0, 1e-5])
def test_an_estimate_that_is_silent_with_its_reference_leaves_nothing_out(floor):
    resting = np.concatenate([BASS[: 2 * RATE], floor * hiss(8)])
    padded = np.concatenate([noisy(VOCALS, 0), np.zeros(5 * RATE)])
    report = separated(padded, then(BASS, np.zeros(8 * RATE), 2), truth=(VOCALS, resting))
    assert (report.passed, codes(report.results[0])) == (True, [])


def song_folders(tmp_path, songs):
    for side, gain in (("truth", 1), ("ours", 0.9)):
        for song, stems in songs.items():
            for stem in stems:
                write_wave(tmp_path / side / song / f"{stem}.wav", gain * BASS[:RATE], RATE)
    return tmp_path / "truth", tmp_path / "ours"


@pytest.mark.parametrize("stem", ["*", "el. bass", "guitar (left)"])
@pytest.mark.parametrize("form", ["{}", "mean({})"])
def test_a_stem_with_a_dot_or_brackets_is_scored_and_gated(tmp_path, stem, form):
    sides = song_folders(tmp_path, {"a": ["el. bass", "guitar (left)"]})
    for limit, passed in ((19.9, True), (20.1, False)):
        gate = form.format(f"separation.{stem}.sdr_db") + f">={limit}"
        report = score_separation(*sides, gates=gate, options={"filters": False})
        assert report.passed is passed
    assert list(report.results[0]["metrics"]["separation"]) == ["el_ bass", "guitar (left)"]


@pytest.mark.parametrize(("stem", "expected"), [("vocals", ["stem_absent"]), ("harp", [])])
def test_a_song_that_lacks_a_usual_stem_on_both_sides_warns(tmp_path, stem, expected):
    sides = song_folders(tmp_path, {"a": ["bass", stem], "b": ["bass"]})
    report = score_separation(*sides, options={"filters": False})
    assert [found["code"] for found in report.findings] == expected


CLIP = music(0)[: 5 * RATE]


@pytest.mark.parametrize(
    "gate",
    [
        "fidelity.sdr_db>=60",
        "spectral_distances.stft<=0.1",
        "pairwise.reference_aligned_correlation>=0.99",
    ],
)
@pytest.mark.parametrize(
    ("audio", "status"),
    [
        ([hiss(0.9), CLIP], "warning"),
        ([CLIP, hiss(20)], "fail"),
        ([CLIP, hiss(20) / 50], "fail"),
        ([np.zeros(RATE // 2), CLIP, np.zeros(20 * RATE)], "pass"),
        ([hiss(0.05), CLIP, hiss(0.05)], "pass"),
    ],
)
def test_sound_around_a_perfect_copy_is_not_passed_over(gate, audio, status):
    report = evaluate(
        (np.concatenate(audio), RATE),
        reference=(CLIP, RATE),
        metrics=gate.partition(".")[0],
        gates=gate,
    )
    assert report.results[0]["status"] == status


def annotated(task, reference, estimate, of=measured):
    pytest.importorskip("mir_eval")
    return of(f"mir_{task}", task=task, reference_annotation=reference, annotation=estimate)


FRAMES = np.arange(1550) / 100


@pytest.mark.parametrize("kept", [slice(140), slice(1410, None), np.r_[:70, 1480:1550]])
def test_what_a_contour_does_not_cover_is_unvoiced(kept):
    pitch = np.full(len(FRAMES), 220.0)
    found = annotated("melody", (FRAMES, pitch), (FRAMES[kept], pitch[kept]))
    assert found["voicing_recall"] == pytest.approx(1.4 / 15.5, abs=0.002)
    pitches = np.column_stack([pitch, 2 * pitch])
    found = annotated("multipitch", (FRAMES, list(pitches)), (FRAMES[kept], list(pitches[kept])))
    assert found["recall"] == pytest.approx(1.4 / 15.5, abs=0.002)


THREE = np.array([[0.0, 10], [10, 20], [20, 30]]), ["C:maj", "G:maj", "A:min"]


def test_a_gap_between_chords_is_no_chord():
    estimate = np.array([[0.0, 5], [10, 11], [20, 30]]), THREE[1]
    assert annotated("chord", THREE, estimate)["majmin"] == pytest.approx(16 / 30)
    rounded = np.array([[0.0, 9.99], [10, 19.99], [20, 30]]), THREE[1]
    assert annotated("chord", THREE, rounded)["majmin"] == 1


@pytest.mark.parametrize(("task", "path"), [("chord", "majmin"), ("segment", "f_measure_0_5")])
def test_a_row_after_the_end_of_the_reference_is_left_out_and_no_error(task, path):
    def longer(end):
        return np.vstack([THREE[0], [30, end]]), [*THREE[1], "D:maj"]

    assert annotated(task, THREE, longer(30.5))[path] == 1
    assert codes(annotated(task, THREE, longer(33), result_of)) == ["left_out"]
    assert annotated(task, THREE, longer(60))[path] is None


def test_a_contour_that_goes_far_beyond_its_reference_has_no_score():
    pitch = np.full(len(FRAMES), 220.0)
    assert (
        annotated("melody", (FRAMES[:300], pitch[:300]), (FRAMES, pitch))["voicing_recall"] is None
    )
    resting = np.where(FRAMES < 3, pitch, 0)
    assert (
        annotated("melody", (FRAMES[:300], pitch[:300]), (FRAMES, resting))["voicing_recall"] == 1
    )
