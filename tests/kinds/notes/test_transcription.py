import json
import re

import numpy as np
import pytest

from tests.evidence import codes, measured, result_of

VARIANTS = {
    "default": {},
    "close_all": {"overlap": "close_all"},
    "semitone": {"semitone_rounding": True},
}
MIR_EVAL_KEYS = {
    "Precision": "standard.precision",
    "Recall": "standard.recall",
    "F-measure": "standard.f1",
    "Average_Overlap_Ratio": "standard.overlap_ratio",
    "Precision_no_offset": "onset_only.precision",
    "Recall_no_offset": "onset_only.recall",
    "F-measure_no_offset": "onset_only.f1",
    "Average_Overlap_Ratio_no_offset": "onset_only.overlap_ratio",
    **{
        f"{time.title()}_{theirs}": f"any_pitch.{time}.{ours}"
        for time in ("onset", "offset")
        for theirs, ours in (("Precision", "precision"), ("Recall", "recall"), ("F-measure", "f1"))
    },
}


def score(reference, estimate, **options):
    return measured("transcription", options, notes=estimate, reference_notes=reference)


def random_notes(generator, count, seconds, pitches):
    onsets = generator.integers(0, 100 * seconds, count) / 100
    lengths = generator.integers(2, 60, count) / 100
    return np.column_stack(
        [onsets, onsets + lengths, 60 + generator.integers(0, 5 * pitches, count) / 5]
    )


def test_all_45_fiddle_pairs(data):
    folder = data / "transcription"
    pairs = json.loads((folder / "expected.json").read_text())["pairs"]
    assert len(pairs) == 45
    for pair in pairs:
        for variant in VARIANTS.keys() & pair.keys():
            found = score(
                folder / pair["reference"], folder / pair["estimate"], **VARIANTS[variant]
            )
            place = (pair["estimate"], variant)
            for group, expected in pair[variant].items():
                for key, value in expected.items() if group != "mae_mir_eval_order" else ():
                    tolerance = 1e-6 if group == "mae" else 1e-9
                    assert found[f"{group}.{key}"] == pytest.approx(value, abs=tolerance), (
                        place,
                        group,
                        key,
                    )
            if variant == "default":
                assert (found["n_ref"], found["n_est"]) == (pair["n_ref"], pair["n_est"]), place
                if pair["reference"].endswith(".csv"):
                    assert found["dropped.reference.total"] == pair["ref_rows_dropped"], place


@pytest.mark.parametrize("number", ["02", "03", "05"])
def test_mir_eval_fixtures(data, number):
    folder = data / "mir" / "transcription"
    found = score(folder / f"ref{number}.txt", folder / f"est{number}.txt")
    for key, value in json.loads((folder / f"output{number}.json").read_text()).items():
        assert found[MIR_EVAL_KEYS[key]] == pytest.approx(value, abs=1e-9), key


@pytest.mark.parametrize("number", [1, 2, 6])
def test_velocity_fixtures(data, number):
    folder = data / "mir" / "transcription_velocity"
    found = score(folder / f"ref{number}.txt", folder / f"est{number}.txt", pitch_unit="midi")
    for key, value in json.loads((folder / f"output{number}_hz.json").read_text()).items():
        tolerance = 0.002 if "Overlap" in key else 1e-9
        assert found[f"velocity.{MIR_EVAL_KEYS[key]}"] == pytest.approx(value, abs=tolerance), key


@pytest.mark.parametrize("seed", range(40))
def test_counts_equal_mir_eval_on_dense_notes(seed):
    peer = pytest.importorskip("mir_eval.transcription")
    generator = np.random.default_rng(seed)
    sides = [random_notes(generator, generator.integers(1, 150), 2, 2) for _ in range(2)]
    arguments = [part for n in sides for part in (n[:, :2], 440 * 2 ** ((n[:, 2] - 69) / 12))]
    found = score(*sides)
    for key, value in peer.evaluate(*arguments).items():
        if "Overlap" not in key:
            assert found[MIR_EVAL_KEYS[key]] == pytest.approx(value, abs=1e-12), key
    strict = peer.match_notes(*arguments, offset_ratio=0.05, offset_min_tolerance=0.025)
    assert found["strict.matched"] == len(strict)


@pytest.mark.parametrize("seed", range(5))
def test_row_order_is_no_matter_and_every_note_has_one_cause(seed):
    generator = np.random.default_rng(seed)
    reference, estimate = (random_notes(generator, 200, 10, 14) for _ in range(2))
    found = score(reference, estimate)
    assert score(generator.permutation(reference), generator.permutation(estimate)) == found
    paired = found["onset_only.matched"] + sum(
        found[f"errors.{k}"] for k in ("octave", "semitone", "late", "early")
    )
    assert paired + found["errors.merged"] + found["errors.undetected"] == 200
    assert paired + found["errors.split"] + found["errors.spurious"] == 200


@pytest.mark.parametrize(
    ("estimate", "matched"),
    [((1.05004, 2, 60), 1), ((1.05006, 2, 60), 0), ((1, 2, 60.5), 1), ((1, 2, 60.501), 0)],
)
def test_edges_of_the_tolerances(estimate, matched):
    assert score([(1, 2, 60)], [estimate])["onset_only.matched"] == matched


def test_the_matching_is_maximum_not_nearest_first():
    assert (
        score([(1.0, 2, 60), (1.06, 2, 60)], [(1.04, 2, 60), (1.1, 2, 60)])["standard.matched"] == 2
    )


@pytest.mark.parametrize(
    ("cause", "reference", "estimate"),
    [
        ("octave", [(1, 2, 60)], [(1, 2, 72)]),
        ("semitone", [(1, 2, 60)], [(1, 2, 61)]),
        ("late", [(1, 2, 60)], [(1.1, 2, 60)]),
        ("early", [(1, 2, 60)], [(0.9, 2, 60)]),
        ("wrong_length", [(1, 2, 60)], [(1, 3, 60)]),
        ("split", [(1, 2, 60)], [(1, 1.5, 60), (1.5, 2, 60)]),
        ("merged", [(1, 1.5, 60), (1.5, 2, 60)], [(1, 2, 60)]),
        ("spurious", [(1, 2, 60)], [(1, 2, 60), (5, 6, 40)]),
        ("undetected", [(1, 2, 60), (5, 6, 40)], [(1, 2, 60)]),
    ],
)
def test_planted_errors_get_their_cause(cause, reference, estimate):
    assert score(reference, estimate)[f"errors.{cause}"] == 1


def test_a_constant_shift_is_found():
    notes = random_notes(np.random.default_rng(0), 300, 60, 24)
    found = score(notes, notes + np.array([0.12, 0.12, 0]))
    assert found["time_shift.seconds"] == pytest.approx(0.12)
    assert found["time_shift.onset_only_f1"] == 1
    assert score(notes, notes)["time_shift.seconds"] == 0


def test_an_empty_estimate_scores_zero_and_has_no_errors_to_average():
    result = result_of("transcription", notes=[], reference_notes=[(0, 1, 60)])
    assert result["metrics"]["transcription"]["standard"]["f1"] == 0
    assert result["missing"]["transcription.mae.onset_ms"] == "no notes match"
    assert codes(result) == ["empty_estimate"]


def test_a_pile_of_identical_notes_is_refused_and_a_small_one_scored():
    pile = [(1.0, 2.0, 60)] * 5000
    result = result_of("transcription", notes=pile, reference_notes=pile)
    assert result["status"] == "fail"
    assert "piled-up duplicates" in result["findings"][0]["message"]
    assert score(pile[:200], pile[:150])["standard.matched"] == 150


@pytest.mark.parametrize("pitches", [(69, 440), (440, 69), (69, 69)])
def test_the_advised_unit_of_pitch_mends_one_side_and_spares_the_other(tmp_path, pitches):
    files = {"reference_notes": tmp_path / "true.txt", "notes": tmp_path / "ours.txt"}
    for file, pitch in zip(files.values(), pitches, strict=True):
        file.write_text(f"0.5 1 {pitch}\n1.5 2 {pitch}\n")
    said = " ".join(found["message"] for found in result_of("transcription", **files)["findings"])
    result = result_of("transcription", dict(re.findall(r"(\w+)=(\w+)", said)), **files)
    assert (result["metrics"]["transcription"]["standard"]["f1"], codes(result)) == (1, [])
