"""Each statistic against its textbook formula, written out plainly, or against scipy."""

from __future__ import annotations

import itertools

import numpy as np
import pytest

from music_eval.stats import bootstrap, jackknife, proportions
from music_eval.stats.assignment import spread_ranges
from music_eval.stats.crossed_means import crossed_mean
from music_eval.stats.ranks import kendall_tau_b, spearman
from music_eval.stats.sign_flip import sign_flip_tests
from music_eval.stats.student import central_probability
from music_eval.stats.two_way import Crossing

scipy = pytest.importorskip("scipy.stats")


def ratings(raters, items, seed=0):
    generator = np.random.default_rng(seed)
    rows, columns = np.divmod(np.arange(raters * items), items)
    effects = generator.normal(size=raters)[rows] + generator.normal(size=items)[columns]
    return effects + generator.normal(size=len(rows)), rows, columns


def clustered_variance(values, clusters):
    sums = [np.sum(values[clusters == own] - values.mean()) for own in set(clusters)]
    return np.sum(np.square(sums)) / len(values) ** 2 * len(sums) / (len(sums) - 1)


def two_way(values, rows, columns):
    """Return Cameron, Gelbach and Miller's error, with Satterthwaite's degrees of freedom."""
    parts = [clustered_variance(values, own) for own in (rows, columns, np.arange(len(values)))]
    variance = max(parts[0] + parts[1] - parts[2], *parts)
    degrees = variance**2 / (parts[0] ** 2 / rows.max() + parts[1] ** 2 / columns.max())
    return variance**0.5, max(min(rows.max(), columns.max()), int(min(degrees, len(values) - 1)))


def wilson(rate, size, degrees):
    """Return the rates p for which (rate - p)² = t² p (1 - p) / size."""
    k = scipy.t.ppf(0.975, degrees) ** 2 / size
    return sorted(np.roots([1 + k, -2 * rate - k, rate**2]))


@pytest.mark.parametrize(("shape", "seed"), [((2, 2), 0), ((7, 12), 1), ((20, 3), 2), ((9, 9), 3)])
def test_the_two_way_error_and_the_test_of_a_mean(shape, seed):
    values, rows, columns = ratings(*shape, seed)
    error, degrees = two_way(values, rows, columns)
    found = Crossing(rows, columns).error((values - values.mean()) / len(values))
    assert (found.standard_error, found.degrees) == (pytest.approx(error), degrees)
    mean = crossed_mean(values, rows, columns, step=0)
    assert mean.p_value == pytest.approx(2 * scipy.t.sf(abs(values.mean()) / error, degrees))
    assert np.ptp(mean.interval) == pytest.approx(2 * error * scipy.t.ppf(0.975, degrees))
    assert mean.interval[0] < mean.value == pytest.approx(values.mean())
    bare = crossed_mean(values, rows, columns, step=0, draws=0)
    assert (bare.value, bare.interval, bare.p_value) == (mean.value, None, mean.p_value)


@pytest.mark.parametrize("step", [{}, {"step": 0.5}])
def test_equal_ratings_keep_the_doubt_of_their_rounding(step):
    _, rows, columns = ratings(4, 6)
    is_low = columns < 2
    found = crossed_mean(3.0 - is_low / 2, rows, columns, minus=is_low, **step)
    error = step.get("step", 1) * np.sqrt((1 / 8 + 1 / 16) / 12)
    assert found.interval == pytest.approx(scipy.t.interval(0.95, 3, 0.5, error))
    assert found.p_value == pytest.approx(2 * scipy.t.sf(0.5 / error, 3))


def test_the_interval_of_skewed_ratings_leans_their_way():
    _, rows, columns = ratings(8, 8)
    found = crossed_mean(10.0 * (rows == 0) + columns / 100, rows, columns, step=0)
    assert found.interval[1] - found.value > 1.5 * (found.value - found.interval[0]) > 0


@pytest.mark.parametrize(("shape", "seed"), [((5, 5), 0), ((6, 11), 1)])
def test_a_rate_of_crossed_votes(shape, seed):
    values, rows, columns = ratings(*shape, seed)
    votes = (values > 0.5).astype(float)
    (error, degrees), rate = two_way(votes, rows, columns), votes.mean()
    size = min(len(votes), rate * (1 - rate) / error**2)
    interval, p_value = proportions.crossed_rate(votes, rows, columns)
    assert interval == pytest.approx(wilson(rate, size, degrees))
    assert p_value == pytest.approx(2 * scipy.t.sf(abs(rate - 0.5) / np.sqrt(0.25 / size), degrees))


@pytest.mark.parametrize("vote", [0.0, 1.0])
def test_few_unanimous_raters_leave_what_so_many_votes_would(vote):
    _, rows, columns = ratings(4, 50)
    surest = 0.05 ** (1 / 4)
    interval, p_value = proportions.crossed_rate(np.full(200, vote), rows, columns)
    assert (interval, p_value) == (pytest.approx((surest, 1) if vote else (0, 1 - surest)), None)


def test_the_jackknife_of_means_gives_their_standard_errors():
    samples = [np.array([1.0, 2, 4, 9]), np.array([3.0, 5, 6, 7, 7, 20])]
    left_out = [(own.sum() - own) / (len(own) - 1) for own in samples]
    error = np.hypot(*map(scipy.sem, samples))
    found = jackknife.standard_error([*left_out, np.empty(0)])
    assert found.interval(-4) == pytest.approx(scipy.t.interval(0.95, 3, -4, error))
    assert found.p_value(-4) == pytest.approx(2 * scipy.t.sf(4 / error, 3))
    assert list(map(jackknife.StandardError(0, 3).p_value, (0, 1))) == [1, 0]
    assert jackknife.standard_error([np.array([1, np.nan])]) is None


@pytest.mark.parametrize(("sources", "groups"), [(4, 0), (5, 5), (50, 20)])
def test_the_jackknife_deals_whole_sources_into_groups(sources, groups):
    found = jackknife.groups_of([str(n) for n in range(sources)] * 2).tolist()
    assert (set(found), found[:sources]) == (set(range(groups)), found[sources:])


def test_the_bootstrap_t_of_sources_of_unequal_size():
    sources = np.repeat(np.arange(8), [1, 2, 3, 1, 4, 2, 1, 2])
    values = np.random.default_rng(0).exponential(size=len(sources))
    statistics = []
    for counts in np.vstack(list(bootstrap.resample_counts(8, 199))).astype(int):
        drawn = [values[sources == own] for own in np.repeat(np.arange(8), counts)]
        joined, codes = np.concatenate(drawn), np.repeat(np.arange(8), list(map(len, drawn)))
        statistics.append(
            abs(joined.mean() - values.mean()) / clustered_variance(joined, codes) ** 0.5
        )
    width = sorted(statistics)[189] * clustered_variance(values, sources) ** 0.5
    (found,) = bootstrap.mean_intervals(values[:, None], sources, draws=199)
    assert (found.low, found.high) == pytest.approx((values.mean() - width, values.mean() + width))
    assert found.method == "bootstrap_t"


def test_hesterbergs_widened_percentiles():
    values = np.sort(np.random.default_rng(0).uniform(-1, 1, 5))
    means = np.vstack(list(bootstrap.resample_counts(5))) @ values / 5
    tail = scipy.norm.cdf(scipy.t.ppf(0.025, 4) * np.sqrt(5 / 4))
    table = np.column_stack([[np.nan, *values], [np.nan, np.nan, *values[1:]]])
    expected = pytest.approx(tuple(np.quantile(means, [tail, 1 - tail])))
    assert bootstrap.bounded_mean_intervals(table) == [expected, None]


@pytest.mark.parametrize("sources", [5, 6, 13])
def test_few_sources_are_tested_on_every_pattern_of_signs(sources):
    deltas = np.random.default_rng(sources).normal(0.5, 1, sources)
    sums = np.abs(np.array(list(itertools.product((1, -1), repeat=sources))) @ deltas)
    exact = np.mean(sums >= abs(deltas.sum()) - 1e-12)
    ((found,),) = sign_flip_tests([(np.arange(sources), deltas[:, None])])
    assert (found.p_value, found.p_adjusted) == pytest.approx((exact, exact))
    assert found.reachable is (sources > 5)


@pytest.mark.parametrize("degrees", [1, 2, 3, 4, 5, 30])
def test_students_distribution(degrees):
    assert central_probability(1.3, degrees) == pytest.approx(1 - 2 * scipy.t.sf(1.3, degrees))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_only_values_that_differ_by_rounding_alone_are_constant(unit):
    same = bootstrap.mean_interval(unit * np.array([0.1 + 0.2, *[0.3] * 5]), "abcdef")
    assert (same.low, same.high, same.method) == (pytest.approx(0.3 * unit), same.low, "constant")
    values = unit * (1 + 1e-9 * np.arange(1000))
    found = bootstrap.mean_interval(values, range(1000))
    assert found.method == "t"
    assert (found.high - found.low) / unit * 1e9 == pytest.approx(
        2 * scipy.t.ppf(0.975, 999) * scipy.sem(range(1000)), rel=1e-5
    )


def test_two_values_have_a_rank_correlation():
    assert [spearman([1, 2], [5, 3]), kendall_tau_b([1, 2], [5, 3])] == [-1, -1]


def test_ranges_are_spread_into_pairs():
    items, places = spread_ranges(np.array([2, 0, 7]), np.array([4, 0, 8]))
    assert (items.tolist(), places.tolist()) == ([0, 0, 2], [2, 3, 7])


def test_a_clustered_rate_counts_alike_observations_for_less():
    clusters = np.repeat(np.arange(6), 4)
    values = np.array([[1] * hits + [0] * (4 - hits) for hits in (4, 4, 3, 0, 1, 4)], float).ravel()
    size = 2 / 9 / (clustered_variance(values, clusters) * 5 / 6)
    assert 6 < size < 24
    found = proportions.clustered_rate_interval(values, clusters)
    assert found == pytest.approx(wilson(2 / 3, size, 5))


def test_a_columns_interval_does_not_depend_on_the_others():
    table, sources = np.random.default_rng(0).normal(size=(9, 3)), np.arange(9)
    table[0, 1] = table[:3, 2] = np.nan
    together = bootstrap.mean_intervals(table, sources)
    alone = [bootstrap.mean_intervals(column[:, None], sources)[0] for column in table.T]
    assert together == alone


def test_crossed_means_are_seeded():
    assert crossed_mean(*ratings(6, 6)) == crossed_mean(*ratings(6, 6))


def test_a_tiny_groups_lucky_signs_do_not_hide_a_large_effect():
    deltas = np.random.default_rng(0).normal(0.7, 1, (60, 1))
    tiny = [(np.arange(n, n + 3), np.ones((3, 1))) for n in range(0, 60, 3)]
    (found,), *_ = sign_flip_tests([(np.arange(60), deltas), *tiny])
    assert found.p_adjusted < 0.01
