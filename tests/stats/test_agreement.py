"""Strengths, agreement, corrections and edit distances, against their definitions."""

from __future__ import annotations

import itertools
import math
import random
from functools import cache

import numpy as np
import pytest

from music_eval.stats import bradley_terry, edit_distance, proportions
from music_eval.stats.holm import holm
from music_eval.stats.krippendorff import interval_alpha, nominal_alpha

WINS = np.array([[0, 7, 1, 30], [3, 0, 4.5, 2], [2, 1.5, 0, 0], [1, 5, 0, 0]])


def test_strengths_expect_as_many_wins_as_there_were():
    tables = np.stack([WINS, WINS.T])
    strengths = bradley_terry.log_strengths(tables)
    chances = 1 / (1 + np.exp(strengths[:, None, :] - strengths[:, :, None]))
    assert bradley_terry.win_chances(strengths) == pytest.approx(chances)
    assert (chances * (WINS + WINS.T)).sum(axis=2) == pytest.approx(tables.sum(axis=2), abs=1e-5)
    assert strengths.sum(axis=1) == pytest.approx([0, 0], abs=1e-8)


def test_the_curvature_is_the_likelihoods():
    strengths, steps = np.array([0.5, -1, 0.2, 0.3]), 1e-3 * np.eye(4)

    def loss(at):
        return (WINS * np.log1p(np.exp(at - at[:, None]))).sum()

    hessian = [
        sum(i * j * loss(strengths + i * a + j * b) for i in (1, -1) for j in (1, -1)) / 4e-6
        for a, b in itertools.product(steps, steps)
    ]
    found = bradley_terry.curvature(WINS, strengths, np.ones((4, 4), bool))
    assert (found - 1).ravel() == pytest.approx(hessian, abs=1e-4)


def test_a_chain_of_wins_is_linked_and_separated_and_a_ring_is_not_separated():
    wins = np.zeros((10, 10))
    wins[range(5), range(1, 6)] = wins[[6, 7, 8], [7, 8, 6]] = 0.5
    parts = np.repeat([0, 1, 2], [6, 3, 1])
    assert (bradley_terry.same_component(wins) == (parts[:, None] == parts)).all()
    assert bradley_terry.is_separated(wins).tolist() == [True] * 6 + [False] * 4
    strengths = bradley_terry.log_strengths(wins)
    assert (np.diff(strengths[:6]) < -5).all()
    assert strengths[6:] == pytest.approx([0] * 4)


def alpha(units, difference):
    units = [unit for unit in units if len(unit) > 1]
    values = [value for unit in units for value in unit]

    def disagreement(among):
        return sum(difference(*pair) for pair in itertools.permutations(among, 2)) / (
            len(among) - 1
        )

    return 1 - sum(map(disagreement, units)) / disagreement(values)


def test_krippendorffs_alpha():
    units = [[0, 0, 1], [2, 2], [1], [0, 2, 2, 2], [1, 1, 1]]
    counts = [np.bincount(unit, minlength=3) for unit in units]
    assert nominal_alpha(counts) == pytest.approx(alpha(units, lambda a, b: a != b))
    codes = np.repeat(range(5), list(map(len, units)))
    found = interval_alpha(np.concatenate(units) / 3, codes)
    assert found == pytest.approx(alpha(units, lambda a, b: (a - b) ** 2))
    assert nominal_alpha([[2, 0], [0, 1]]) is None
    assert interval_alpha([1, 1, 2], [0, 0, 1]) is interval_alpha([1, 2], [0, 1]) is None


def test_holms_correction():
    found = holm([0.01, None, 0.04, 0.035, 0.6, 0.9])
    assert found == pytest.approx([0.05, None, 0.14, 0.14, 1, 1])


@pytest.mark.parametrize("chance", [0, 0.3, 1])
def test_binomial_sums(chance):
    terms = [math.comb(6, k) * chance**k * (1 - chance) ** (6 - k) for k in range(7)]
    found = [proportions.binomial_at_most(k, 6, chance) for k in range(7)]
    assert found == pytest.approx(np.cumsum(terms))


def test_a_fair_coin():
    tosses = [(0, 0), (1, 0), (3, 3), (5, 1), (0, 6)]
    found = [proportions.fair_coin_p_value(*own) for own in tosses]
    assert found == pytest.approx([None, 1, 1, 14 / 64, 2 / 64])


@cache
def levenshtein(a, b):
    if not (a and b):
        return len(a + b)
    paired = levenshtein(a[1:], b[1:]) + (a[0] != b[0])
    return min(paired, levenshtein(a[1:], b) + 1, levenshtein(a, b[1:]) + 1)


def test_edit_distances_and_alignments():
    generator = random.Random(0)
    for _ in range(200):
        a, b = ("".join(generator.choices("abc", k=generator.randrange(8))) for _ in "ab")
        assert edit_distance.distance(a, b) == levenshtein(a, b)
        prefixes = [levenshtein(a[:n], b) for n in range(len(a) + 1)]
        assert edit_distance.prefix_distances(a, b) == prefixes
        pairs = edit_distance.align(a, b)
        assert sum(None in (i, j) or a[i] != b[j] for i, j in pairs) == levenshtein(a, b)
        for side, text in enumerate((a, b)):
            assert [pair[side] for pair in pairs if pair[side] is not None] == [*range(len(text))]
    assert edit_distance.align("aa", "a") == [(0, 0), (1, None)]
