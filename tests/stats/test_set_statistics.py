"""The shortcuts behind FAD, KAD and PRDC, against doing the whole work the slow way."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval.stats import frechet, kernel_distance, neighbours, squared_distances
from music_eval.stats.bootstrap import SEED
from music_eval.stats.frechet import Gaussian
from music_eval.stats.squared_distances import Directions, Points, sweep

linalg, scipy = pytest.importorskip("scipy.linalg"), pytest.importorskip("scipy.stats")
BANDWIDTH = 7.0


@pytest.fixture(autouse=True)
def several_tiles(monkeypatch):
    monkeypatch.setattr(squared_distances, "_TILE_ROWS", 16)


def cloud(rows, seed, columns=3):
    return np.random.default_rng(seed).normal(5 + seed, np.arange(1, columns + 1), (rows, columns))


def squares(first, second):
    return np.square(first[:, None] - second).sum(axis=2)


def fad(first, second):
    a, b = np.cov(first.T), np.cov(second.T)
    shift = np.square(first.mean(axis=0) - second.mean(axis=0)).sum()
    return shift + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)


def kernels(first, second=None):
    found = np.exp(-squares(first, first if second is None else second) / (2 * BANDWIDTH**2))
    return (found.sum(axis=1) - 1) / (len(first) - 1) if second is None else found.mean(axis=1)


def kad(first, second):
    return 100 * (
        kernels(first).mean() + kernels(second).mean() - 2 * kernels(first, second).mean()
    )


@pytest.mark.parametrize("distance", [frechet.frechet_distance, frechet.quick_distance])
@pytest.mark.parametrize(("ours", "theirs"), [(30, 20), (4, 20), (5, 3), (6, 6)])
def test_the_frechet_distance_with_more_or_fewer_rows_than_columns(distance, ours, theirs):
    first, second = cloud(ours, 0, 5), cloud(theirs, 1, 5)
    found = distance(Gaussian.of(first), Gaussian.of(second))
    assert found == pytest.approx(fad(first, second), rel=1e-5)
    assert distance(*[Gaussian.of(first)] * 2) == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize("columns", [3, 20])
def test_fits_without_a_group_equal_fits_of_the_rest(columns):
    vectors, groups = cloud(12, 0, columns), np.arange(12) % 5
    fits = frechet.fits_without(vectors, Gaussian.of(vectors), groups)
    assert len(fits) == 5
    for group, fit in enumerate(fits):
        assert fit.mean == pytest.approx(vectors[groups != group].mean(axis=0))
        assert fit.root.T @ fit.root == pytest.approx(np.cov(vectors[groups != group].T))


def test_fad_infinity_is_the_intercept_over_inverse_sizes():
    vectors, reference, generator = cloud(900, 0), cloud(50, 1), np.random.default_rng(SEED)
    sizes = np.linspace(500, 900, 25).astype(int)
    distances = [fad(vectors[generator.integers(0, 900, size)], reference) for size in sizes]
    line = scipy.linregress(1 / sizes, distances)
    found = frechet.extrapolated_distance(vectors, Gaussian.of(reference))
    assert found == pytest.approx((line.intercept, line.rvalue**2))


@pytest.mark.parametrize(("rows", "most_kept"), [(2, 10**6), (39, 10**6), (40, 10**6), (120, 300)])
def test_the_median_distance(rows, most_kept, monkeypatch):
    monkeypatch.setattr(kernel_distance, "_MOST_KEPT", most_kept)
    vectors = cloud(rows, 0)
    median = np.median(np.sqrt(squares(vectors, vectors)[np.triu_indices(rows, 1)]))
    assert kernel_distance.median_distance(Points(vectors, vectors)) == pytest.approx(median)


@pytest.mark.parametrize("counts", [(5, 7), (9, 4)])
def test_kad_and_its_interval_from_each_sources_influence(counts):
    first, second = cloud(40, 0), cloud(23, 1)
    within = [kernel_distance.kernel_means(own, None, BANDWIDTH)[0] for own in (first, second)]
    between = kernel_distance.kernel_means(first, second, BANDWIDTH)
    sources = np.arange(40) % counts[0], np.arange(23) % counts[1]
    variance = 0
    for own, other, codes in ((first, second, sources[0]), (second, first, sources[1])):
        influence = 200 * (kernels(own) - kernels(own, other)) / len(own)
        totals = [np.sum(influence[codes == code] - influence.mean()) for code in set(codes)]
        variance += len(totals) * np.var(totals, ddof=1)
    expected = scipy.t.interval(0.95, min(counts) - 1, kad(first, second), variance**0.5)
    value, interval = kernel_distance.kernel_distance(*within, between, sources)
    assert value == pytest.approx(kad(first, second))
    assert interval == (pytest.approx(expected) if min(counts) >= 5 else None)


def test_kad_without_a_group_equals_kad_of_the_rest():
    first, second = cloud(6, 0), cloud(19, 1)
    groups = np.array([0, 1, 1, 2, 2, 2]), np.arange(19) % 4
    theirs = kernel_distance.within_means_without(second, kernels(second), groups[1], BANDWIDTH)
    ours, others = kernel_distance.kernel_distances_without(
        first, second, (kernels(second).mean(), theirs), BANDWIDTH, groups
    )
    assert ours == pytest.approx([kad(first[groups[0] != n], second) for n in range(3)])
    assert others == pytest.approx([kad(first, second[groups[1] != n]) for n in range(4)])


def sets_of(kind):
    """Return two sets as points, and the vectors between which their distances are Euclidean."""
    first, second = cloud(37, 0), cloud(41, 1)
    if kind == "ties":
        first, second = first.round(), second.round()
    plain = Points(first, second), Points(second, second)
    if kind != "cosine":
        return plain, plain, (first, second)
    frame = Directions(plain[1])
    units = [own / np.linalg.norm(own, axis=1)[:, None] for own in (first, second)]
    return plain, (Directions(plain[0], frame), frame), units


@pytest.mark.parametrize("kind", ["plain", "ties", "cosine"])
@pytest.mark.parametrize(("k", "inclusive"), [(1, True), (3, False), (3, True), (20, False)])
def test_neighbours_and_overlaps_equal_those_of_the_full_matrix(kind, k, inclusive):
    swept, points, vectors = sets_of(kind)
    balls, radii = [], []
    for plain, own, rows in zip(swept, points, vectors, strict=True):
        sweep(plain, None, [found := neighbours.Neighbours(own, k)])
        balls.append(found.balls())
        nearest = np.sort(squares(rows, rows))[:, 1 : k + 1]
        assert balls[-1].neighbour_squares == pytest.approx(nearest)
        radii.append(nearest[:, -1])
    sweep(*swept, [overlaps := neighbours.Overlaps(*balls, inclusive=inclusive)])
    is_inside = np.less_equal if inclusive else np.less
    for side, found in enumerate(overlaps.sides()):
        across = squares(vectors[side], vectors[1 - side])
        assert found.held_by.tolist() == is_inside(across, radii[1 - side]).sum(axis=1).tolist()
        assert found.ball_is_visited.tolist() == is_inside(across.min(axis=1), radii[side]).tolist()
        assert found.nearest_squares == pytest.approx(across.min(axis=1))
