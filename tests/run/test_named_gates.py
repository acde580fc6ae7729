"""Each short name of an expectation, just inside and just outside its limit."""

import numpy as np
import pytest

from music_eval import InputError, evaluate
from music_eval.kinds.audio.timmy.named_gates import NAMES
from tests.evidence import codes
from tests.signals import RATE, noise

AUDIO = noise(2)
AUDIO[RATE : RATE + RATE // 2] = 0
AUDIO[[RATE - 1, RATE + RATE // 2]] = 1.0
NOISY = AUDIO + noise(2, 0.02, seed=1)
NRMSE = np.linalg.norm(AUDIO - NOISY) / np.linalg.norm(NOISY)
CORRELATION = np.corrcoef(AUDIO.ravel(), NOISY.ravel())[0, 1]
# Name, a limit that holds, one that does not, and the failure's code.
ROWS = [
    ("duration_seconds", 2.25, 2.26, "duration_mismatch"),
    ("duration_seconds", 1.75, 1.74, "duration_mismatch"),
    ("duration_tolerance_seconds", 0.1, 0.09, "duration_mismatch"),
    ("sample_rate", 48_000.0, 44_100, "sample_rate_mismatch"),
    ("sample_rate", 48_000, 96_000, "sample_rate_mismatch"),
    ("channels", 2, 1, "channel_mismatch"),
    ("channels", 2, 3, "channel_mismatch"),
    ("max_clipped_ratio", 4 / AUDIO.size, 3 / AUDIO.size, "clipping_limit"),
    ("max_silent_window_ratio", 0.25, 0.24, "silence_ratio_limit"),
    ("max_dropout_seconds", 0.5, 0.499, "dropout_limit"),
    ("max_reference_duration_delta_seconds", 0.5, 0.49, "reference_duration_delta_limit"),
    (
        "min_reference_waveform_correlation",
        CORRELATION - 1e-6,
        CORRELATION + 1e-6,
        "reference_correlation_limit",
    ),
    ("max_reference_nrmse", NRMSE + 1e-6, NRMSE - 1e-6, "reference_nrmse_limit"),
]


def judged(expectations, reference=NOISY):
    case = {"id": "a", "audio": (AUDIO, RATE), "reference": (reference, RATE)}
    return evaluate({**case, "expectations": expectations}, metrics="integrity").results[0]


def failures(result):
    return [found["code"] for found in result["findings"] if found["severity"] == "failure"]


def test_every_name_has_a_row():
    assert {row[0] for row in ROWS} == set(NAMES)


@pytest.mark.parametrize(("name", "passing", "failing", "code"), ROWS)
def test_a_named_gate_passes_and_fails(name, passing, failing, code):
    beside = {"duration_seconds": 2.1} if "tolerance" in name else {}
    reference = NOISY[: 3 * RATE // 2] if "delta" in name else NOISY
    for limit, expected, outcome in ((passing, [], "pass"), (failing, [code], "fail")):
        result = judged({name: float(limit), **beside}, reference)
        assert failures(result) == expected
        assert [gate["outcome"] for gate in result["gates"]] == [outcome]


def test_both_waveform_gates_share_one_failure_when_the_lengths_differ():
    both = {"max_reference_nrmse": 9, "min_reference_waveform_correlation": -1}
    assert failures(judged(both, NOISY[:RATE])) == ["reference_waveform_incompatible"]


@pytest.mark.parametrize(
    "expectations",
    [
        {"max_dropout_seconds": None},
        {"duration_tolerance_seconds": 0.1},
        {"integrity.peak_dbfs": None},
        {"integrity.peak_dbfs": {"min": -99, "max": None}},
    ],
)
def test_an_expectation_that_checks_nothing_draws_a_warning(expectations):
    assert codes(judged(expectations)).count("idle_expectation") == 1


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("channels", 1.5, "an integer of at least 1"),
        ("channels", 0, "an integer of at least 1"),
        ("sample_rate", 0, "an integer of at least 1"),
        ("max_clipped_ratio", 1.1, "a number from 0 to 1"),
        ("max_silent_window_ratio", 1.1, "a number from 0 to 1"),
        ("min_reference_waveform_correlation", -1.1, "a number from -1 to 1"),
        ("max_dropout_seconds", -1, "a number of at least 0"),
        ("max_dropout_seconds", "1", "a number of at least 0"),
    ],
)
def test_an_impossible_limit_is_refused(name, value, words):
    with pytest.raises(InputError, match=f'"{name}" must be {words}'):
        judged({name: value})
