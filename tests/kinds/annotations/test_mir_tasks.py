import re

import numpy as np
import pytest

from music_eval import evaluate
from music_eval.core import limits
from music_eval.kinds.annotations import multipitch
from music_eval.kinds.annotations.metrics.beat import MirBeat
from tests.evidence import codes, measured, result_of

mir_eval = pytest.importorskip("mir_eval")


def by_path(scores):
    return {re.sub("[^a-z0-9]+", "_", key.lower()): value for key, value in scores.items()}


def sides(task, reference, estimate):
    return {"task": task, "reference_annotation": reference, "annotation": estimate}


@pytest.mark.parametrize("seed", range(10))
def test_beats_score_as_in_mir_eval(seed):
    generator = np.random.default_rng(seed)
    truth, guess = (np.cumsum(generator.uniform(0.004, 0.9, 40)).round(3) for _ in range(2))
    found = measured("mir_beat", **sides("beat", truth, guess))
    assert found == pytest.approx(by_path(mir_eval.beat.evaluate(truth, guess)), abs=1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_segments_score_as_in_mir_eval(seed):
    generator = np.random.default_rng(seed)
    edges = [np.cumsum(generator.uniform(0.5, 6, 8)) for _ in range(2)]
    edges[1] *= min(1, 1.1 * edges[0][-1] / edges[1][-1])  # a far longer estimate gets no score
    truth, guess = (
        (np.column_stack([e[:-1], e[1:]]), list(generator.choice(list("abAc"), 7))) for e in edges
    )
    options = {"trim": bool(seed % 2), "frame_size": 0.1 + seed / 10}
    found = measured("mir_segment", options, **sides("segment", truth, guess))
    expected = mir_eval.segment.evaluate(*truth, *guess, **options)
    assert found == pytest.approx(by_path(expected), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_onsets_score_as_in_mir_eval(seed):
    generator = np.random.default_rng(seed)
    # On this grid many onsets lie exactly one window apart, and several compete for one match.
    truth, guess = (np.sort(generator.integers(0, 120, count)) / 40 for count in (40, 30 + seed))
    found = measured("mir_onset", **sides("onset", truth, guess))
    assert found == pytest.approx(by_path(mir_eval.onset.evaluate(truth, guess)), abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_chords_score_as_in_mir_eval(seed):
    generator = np.random.default_rng(seed)
    names = ["N", "X", "C", "C:maj", "C:7/3", "A:min", "A:min7", "F:sus4", "G:9", "Db", "C#:dim"]

    def chords():
        edges = np.unique([0, *generator.integers(1, 120, 30), 120]) / 4
        spans = np.column_stack([edges[:-1], edges[1:]])
        spans[:-1:5, 1] -= 0.05 * (seed % 2)  # gaps that are too short to count as no chord
        return spans, generator.choice(names, len(spans)).tolist()

    truth, guess = chords(), chords()
    found = measured("mir_chord", **sides("chord", truth, guess))
    assert found == pytest.approx(by_path(mir_eval.chord.evaluate(*truth, *guess)), abs=1e-12)


@pytest.mark.filterwarnings("ignore:Estimate times not equal")
@pytest.mark.parametrize("seed", range(8))
def test_multipitch_scores_as_in_mir_eval(seed, monkeypatch):
    monkeypatch.setattr(multipitch, "_FRAMES_AT_ONCE", 7)
    generator = np.random.default_rng(seed)

    def frames(count):
        # Close pitches in two octaves, with ten frames of silence.
        sizes = generator.integers(0, 6, count) * (np.arange(count) // 10 != 2)
        steps = (generator.choice([-12, 0], n) + generator.integers(-4, 5, n) / 4 for n in sizes)
        return np.linspace(0, 1, count), [440 * 2 ** (own / 12) for own in steps]

    truth, guess, options = frames(60), frames(60 + 13 * (seed % 2)), {"window": 0.25 + seed / 8}
    found = measured("mir_multipitch", options, **sides("multipitch", truth, guess))
    expected = mir_eval.multipitch.evaluate(*truth, *guess, **options)
    assert found == pytest.approx(by_path(expected), abs=1e-12)


def test_downbeats_are_the_beats_at_position_1(tmp_path):
    times = 5 + 0.5 * np.arange(40)
    np.savetxt(tmp_path / "ref", np.column_stack([times, 1 + np.arange(40) % 4]))
    guess = np.append(times[:20:4], times[21::4])
    found = measured("mir_downbeat", **sides("downbeat", tmp_path / "ref", guess))
    assert found["f_measure"] == 0.5
    assert found == pytest.approx(by_path(mir_eval.beat.evaluate(times[::4], guess)))
    as_beats = evaluate({"id": "a", **sides("beat", tmp_path / "ref", guess)}).results[0]
    assert list(as_beats["metrics"]) == ["mir_beat"]
    assert codes(as_beats) == ["downbeats_as_beats"]


@pytest.mark.parametrize(
    ("tempo", "acc1", "acc2"),
    [(124.8, 1, 1), (125, 0, 0), (115.2, 1, 1), (61, 0, 1), (372, 0, 1), (41, 0, 1), (80, 0, 0)],
)
def test_tempo_accuracies(tmp_path, tempo, acc1, acc2):
    (tmp_path / "ref").write_text("60 120 0.3")
    (tmp_path / "est").write_text(str(tempo))
    found = measured("mir_tempo", **sides("tempo", tmp_path / "ref", tmp_path / "est"))
    assert (found["acc1"], found["acc2"]) == (acc1, acc2)


def test_too_many_beats_are_refused():
    beats = 5 + np.arange(limits.ANNOTATION_BEATS + 1) / 2
    result = result_of("mir_beat", **sides("beat", beats, beats))
    assert "the limit is 20,000" in result["findings"][0]["message"]


def test_sides_that_never_overlap_name_the_unit():
    result = result_of("mir_onset", **sides("onset", [1.0, 2.5], [100.0, 250.5]))
    assert "mir_onset.estimate_time_unit" in result["findings"][0]["message"]
    notes = result_of("transcription", reference_notes=[(90, 95, 60)], notes=[(0.9, 0.95, 60)])
    assert "transcription.reference_time_unit" in notes["findings"][0]["message"]


def test_a_layout_option_is_signed_once_it_is_set(tmp_path):
    assert "time_unit" not in MirBeat().signature
    assert "|reference_time_unit:cs|" in MirBeat().with_options(reference_time_unit="cs").signature
    (tmp_path / "ref").write_text("600\n650\n700\n")
    (tmp_path / "est").write_text("6\n6.5\n7\n")
    case = {"id": "a", **sides("beat", tmp_path / "ref", tmp_path / "est")}
    runs = ({}, {"mir_beat.reference_time_unit": "cs"})
    reports = [evaluate(case, options=options, cache=tmp_path / "cache") for options in runs]
    assert [report.measures["mir_beat.f_measure"]["mean"] for report in reports] == [0, 1]
