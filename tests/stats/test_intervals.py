import numpy as np
import pytest

from music_eval.stats.bootstrap import mean_interval, mean_intervals
from music_eval.stats.sign_flip import sign_flip_tests
from music_eval.stats.student import critical_t


@pytest.mark.parametrize("degrees", [1, 2, 5, 30, 4999])
def test_critical_t_equals_scipy(degrees):
    assert critical_t(degrees) == pytest.approx(
        pytest.importorskip("scipy.stats").t.ppf(0.975, degrees), rel=1e-8
    )


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential"])
def test_coverage_at_30_prompts_of_2_seeds(draw):
    sample = getattr(np.random.default_rng(0), draw)
    values = np.repeat(sample((30, 1500)), 2, axis=0) + sample((60, 1500))
    truth = 2.0 if "exponential" in draw else 0.0
    intervals = mean_intervals(values, np.repeat(np.arange(30), 2))
    assert 0.93 <= np.mean([found.low <= truth <= found.high for found in intervals]) <= 0.97


def test_seeds_of_one_prompt_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=10)
    once, often = (
        mean_interval(values, range(10)),
        mean_interval(np.repeat(values, 9), np.repeat(range(10), 9).tolist()),
    )
    assert (often.low, often.high) == pytest.approx((once.low, once.high))
    assert mean_interval(values, [0, 1, 2, 3] * 2 + [0, 0]) is None


def test_sign_flips_equal_scipy_s_exact_test():
    stats = pytest.importorskip("scipy.stats")
    deltas = np.random.default_rng(1).normal(0.5, 1, (11, 3))
    for tested, column in zip(sign_flip_tests([(np.arange(11), deltas)])[0], deltas.T, strict=True):
        assert tested.p_value == pytest.approx(
            stats.permutation_test((column,), np.mean, permutation_type="samples").pvalue
        )
        assert tested.p_adjusted >= tested.p_value


def test_one_outlier_among_near_zeros_gets_a_flagged_t_interval():
    deltas = np.append(np.random.default_rng(0).normal(0, 1e-6, 23), 1.5)
    (found,) = mean_intervals(deltas[:, None], np.arange(24))
    assert found.method == "t"
    assert (found.low, found.high) == pytest.approx(
        (0.0625 * (1 - 2.0687), 0.0625 * (1 + 2.0687)), abs=1e-4
    )


def test_a_clear_effect_in_one_of_many_small_groups_is_found():
    false_alarms = 0
    for seed in range(100):
        deltas = np.random.default_rng(seed).normal(size=(80, 10))
        deltas[:10, 0] += 8
        blocks = [(rows, deltas[rows]) for rows in np.arange(80).reshape(8, 10)]
        planted, *others = (test for block in sign_flip_tests(blocks) for test in block)
        assert planted.p_adjusted <= 0.05
        false_alarms += min(test.p_adjusted for test in others) <= 0.05
    assert false_alarms <= 10


def test_identical_systems_are_flagged_in_one_comparison_of_twenty():
    generator, flagged = np.random.default_rng(0), []
    for _ in range(400):
        deltas = generator.normal(size=(30, 10)) + generator.normal(size=(30, 1))
        blocks = [
            (rows, deltas[rows]) for rows in (np.arange(30), np.arange(10), np.arange(10, 30))
        ]
        flagged.append(
            any(test.p_adjusted <= 0.05 for block in sign_flip_tests(blocks) for test in block)
        )
    assert 0.025 <= np.mean(flagged) <= 0.08
