"""The Fréchet distance between two Gaussians fitted to sets of vectors."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import SEED

EXTRAPOLATION_START = 500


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
        if len(rows) <= len(mean):
            return cls(mean, rows=rows / np.sqrt(len(rows) - 1))
        return cls(mean, rows.T @ rows / (len(rows) - 1))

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


def quick_distance(first: Gaussian, second: Gaussian) -> float:
    """Return the Fréchet distance from one set of eigenvalues, with no root of `first`.

    It costs a fifth as much, and is good to about a millionth of the covariances' traces.
    """
    root = second.root
    if first.covariance is None:
        product = first.root @ root.T
        inner = product @ product.T if len(product) < len(root) else product.T @ product
        spread = np.square(first.root).sum()
    else:
        inner, spread = root @ first.covariance @ root.T, np.trace(first.covariance)
    shared = np.sqrt(np.maximum(np.linalg.eigvalsh(inner), 0)).sum()
    shift = np.square(first.mean - second.mean).sum()
    return max(0.0, float(shift + spread + np.square(root).sum() - 2 * shared))


def fits_without(vectors: FloatArray, whole: Gaussian, groups: IntArray) -> list[Gaussian]:
    """Return the fit with each group of rows left out in turn. `whole` is the fit of all."""
    fits = []
    for group in np.unique(groups):
        if whole.covariance is None:
            fits.append(Gaussian.of(vectors[groups != group]))
            continue
        gone = vectors[groups == group] - whole.mean
        left = len(vectors) - len(gone)
        shift = -gone.sum(axis=0) / left
        scatter = whole.covariance * (len(vectors) - 1) - gone.T @ gone
        scatter -= left * np.outer(shift, shift)
        fits.append(Gaussian(whole.mean + shift, scatter / (left - 1)))
    return fits


def _of_draw(centred: FloatArray, centre: FloatArray, draw: Any) -> Gaussian:
    """Return the fit of rows drawn with replacement, multiplying each distinct one only once."""
    if len(draw) <= len(centre):
        return Gaussian.of(centred[draw] + centre)
    distinct, repeats = np.unique(draw, return_counts=True)
    rows, weights = centred[distinct], np.sqrt(repeats)
    rows[repeats > 1] *= weights[repeats > 1, None]
    shift = weights @ rows / len(draw)
    scatter = rows.T @ rows - len(draw) * np.outer(shift, shift)
    return Gaussian(centre + shift, scatter / (len(draw) - 1))


def extrapolated_distance(vectors: FloatArray, reference: Gaussian) -> tuple[float, float]:
    """Return FAD∞ (Gui et al., 2024) and its fit's R², for more than 500 vectors."""
    generator = np.random.default_rng(SEED)
    sizes = np.linspace(EXTRAPOLATION_START, len(vectors), 25).astype(int)
    centre = vectors.mean(axis=0)
    centred = vectors - centre
    draws = (_of_draw(centred, centre, generator.integers(0, len(vectors), n)) for n in sizes)
    distances = np.array([quick_distance(draw, reference) for draw in draws])
    slope, intercept = np.polyfit(1 / sizes, distances, 1)
    unexplained = np.var(distances - slope / sizes - intercept)
    return float(intercept), float(1 - unexplained / distances.var()) if distances.var() else 1.0
