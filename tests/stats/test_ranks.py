import numpy as np
import pytest

from music_eval.stats.ranks import average_ranks, kendall_tau_b, spearman


def test_ties_share_their_mean_rank():
    assert average_ranks([30, 10, 30, 20]).tolist() == [3.5, 1, 3.5, 2]


@pytest.mark.parametrize("seed", range(20))
def test_agrees_with_scipy_under_ties(seed):
    stats = pytest.importorskip("scipy.stats")
    generator = np.random.default_rng(seed)
    x = generator.integers(0, 3 + seed**2, 10 + 9 * seed)
    y = np.round(x * generator.normal() + generator.normal(0, 5, len(x)))

    assert average_ranks(y).tolist() == stats.rankdata(y).tolist()
    assert spearman(x, y) == pytest.approx(stats.spearmanr(x, y).statistic)
    assert kendall_tau_b(x, y) == pytest.approx(stats.kendalltau(x, y).statistic)


@pytest.mark.parametrize("correlation", [spearman, kendall_tau_b])
def test_edges(correlation):
    assert correlation([1, 2, 3], [9, 5, 1]) == -1
    assert correlation([1, 2, 3], [4, 4, 4]) is None
    assert correlation([1, 2, 3], [4, np.nan, 5]) is None
    assert correlation([], []) is None
    with pytest.raises(ValueError, match="cannot pair 2 values with 1"):
        correlation([1, 2], [1])
