"""The Fréchet distance between two Gaussians fitted to sets of vectors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from music_eval.stats.bootstrap import MINIMUM_SOURCES, SEED, FloatArray, IntArray
from music_eval.stats.student import critical_t

EXTRAPOLATION_START = 500
_JACKKNIFE_GROUPS = 10


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A mean and a covariance. With few vectors, centred and scaled `rows` stand for it."""

    mean: FloatArray
    covariance: FloatArray | None = None
    rows: FloatArray | None = None

    @classmethod
    def of(cls, vectors: FloatArray) -> Gaussian:
        mean = vectors.mean(axis=0)
        rows = vectors - mean
        rows /= np.sqrt(len(vectors) - 1)
        return cls(mean, rows=rows) if len(rows) <= len(mean) else cls(mean, rows.T @ rows)

    @cached_property
    def root(self) -> FloatArray:
        """A matrix R with RᵀR equal to the covariance."""
        if self.covariance is None:
            return np.asarray(self.rows)
        values, vectors = np.linalg.eigh(self.covariance)
        kept = values > 1e-15 * len(values) * values.max()
        return (vectors[:, kept] * np.sqrt(values[kept])).T


def frechet_distance(first: Gaussian, second: Gaussian) -> float:
    """Return ‖μ₁ − μ₂‖² + tr Σ₁ + tr Σ₂ − 2 tr √(Σ₁Σ₂), with no root of the total.

    The last trace is a sum of singular values, which stays exact for singular covariances.
    """
    product = first.root @ second.root.T
    shared = np.linalg.svd(product, compute_uv=False).sum() if product.size else 0.0
    spread = float(np.square(first.root).sum() + np.square(second.root).sum())
    distance = float(np.square(first.mean - second.mean).sum() + spread - 2 * shared)
    return distance if distance > 1e-12 * max(1.0, spread) else 0.0


def _replicates(vectors: FloatArray, sources: IntArray, other: Gaussian) -> FloatArray:
    groups = np.random.default_rng(SEED).permutation(sources.max() + 1)[sources] % _JACKKNIFE_GROUPS
    return np.array(
        [frechet_distance(Gaussian.of(vectors[groups != g]), other) for g in np.unique(groups)]
    )


def frechet_interval(
    distance: float, sides: list[tuple[FloatArray, IntArray, Gaussian]]
) -> list[float] | None:
    """Return a 95 % interval from a grouped jackknife over each side's sources.

    Each side is (its vectors, their sources, the other side's fit). The interval shows sampling
    noise; it does not remove the upward bias of small samples.
    """
    if min(sources.max() + 1 for _, sources, _ in sides) < MINIMUM_SOURCES:
        return None
    replicates = [_replicates(*side) for side in sides]
    error = np.sqrt(sum((len(own) - 1) * own.var() for own in replicates))
    width = critical_t(min(map(len, replicates)) - 1) * float(error)
    return [max(0.0, distance - width), distance + width]


def extrapolated_distance(vectors: FloatArray, reference: Gaussian) -> tuple[float, float]:
    """Return FAD∞ (Gui et al., 2024) and its fit's R², for more than 500 vectors."""
    generator = np.random.default_rng(SEED)
    sizes = np.linspace(EXTRAPOLATION_START, len(vectors), 25).astype(int)
    draws = (Gaussian.of(vectors[generator.integers(0, len(vectors), size)]) for size in sizes)
    distances = np.array([frechet_distance(draw, reference) for draw in draws])
    slope, intercept = np.polyfit(1 / sizes, distances, 1)
    unexplained = np.var(distances - slope / sizes - intercept)
    return float(intercept), float(1 - unexplained / distances.var()) if distances.var() else 1.0
