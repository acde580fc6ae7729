import numpy as np
import pytest

from music_eval.stats.assignment import least_cost_matching


@pytest.mark.parametrize("seed", range(30))
def test_size_and_cost_equal_scipy(seed):
    optimize = pytest.importorskip("scipy.optimize")
    generator = np.random.default_rng(seed)
    costs = generator.random(generator.integers(1, 40, 2))
    allowed = generator.random(costs.shape) < generator.uniform(0.03, 0.5)
    rows, columns = np.nonzero(allowed)
    chosen = least_cost_matching(rows, columns, costs[allowed])
    best = optimize.linear_sum_assignment(np.where(allowed, costs, 1000))
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen) == allowed[best].sum()
    assert costs[allowed][chosen].sum() == pytest.approx(costs[best][allowed[best]].sum())
