"""Bradley-Terry strengths from tables of wins, for many tables at once.

``wins[..., i, j]`` counts how often i beat j; a tie is half a win for each. The model is
P(i beats j) = logistic(θi − θj).
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core.arrays import FloatArray

# Keeps strengths finite where the likelihood has no maximum; too small to move any other fit.
RIDGE = 1e-6
_LARGEST_DIFFERENCE = 30.0
_LARGEST_STEP = 2.0
_MOST_STEPS = 100
_TOLERANCE = 1e-9


def logistic(value: ArrayLike) -> FloatArray:
    return 1 / (1 + np.exp(-np.clip(value, -_LARGEST_DIFFERENCE, _LARGEST_DIFFERENCE)))


def _reachable(edges: NDArray[np.bool_]) -> NDArray[np.bool_]:
    size = edges.shape[-1]
    reach = (edges | np.eye(size, dtype=bool)).astype(np.float32)
    for _ in range((size - 1).bit_length()):
        reach = np.minimum(reach @ reach, 1)
    return reach > 0


def same_component(wins: FloatArray) -> NDArray[np.bool_]:
    """Return, for each i and j, whether a chain of comparisons links them."""
    return _reachable(wins + wins.swapaxes(-1, -2) > 0)


def is_separated(wins: FloatArray) -> NDArray[np.bool_]:
    """Return, per item, whether its component has a part that never lost to the rest.

    No maximum-likelihood strength exists then, and its size reflects only `RIDGE`.
    """
    linked = same_component(wins)
    cannot_reach_all: Any = (linked & ~_reachable(wins > 0)).any(axis=-1, keepdims=True)
    return np.asarray((linked & cannot_reach_all.swapaxes(-1, -2)).any(axis=-1))


def win_chances(strengths: FloatArray) -> FloatArray:
    """Return P(i beats j) for each i and j."""
    return logistic(strengths[..., :, None] - strengths[..., None, :])


def curvature(wins: FloatArray, strengths: FloatArray, linked: NDArray[np.bool_]) -> FloatArray:
    """Return minus the objective's Hessian, made invertible along each component's mean."""
    chances = win_chances(strengths)
    weights = (wins + wins.swapaxes(-1, -2)) * chances * chances.swapaxes(-1, -2)
    diagonal = (weights.sum(axis=-1) + RIDGE)[..., None] * np.eye(wins.shape[-1])
    return diagonal - weights + linked


def log_strengths(wins: ArrayLike) -> FloatArray:
    """Return θ of shape (..., items), with mean zero within each component.

    Examples
    --------
    >>> log_strengths([[0, 3], [1, 0]]).round(6).tolist()
    [0.549306, -0.549306]
    """
    given = np.asarray(wins, dtype=np.float64)
    tables = given.reshape(-1, *given.shape[-2:])
    linked = same_component(tables)
    strengths = np.zeros(tables.shape[:2])
    moving = np.arange(len(tables))
    for _ in range(_MOST_STEPS):
        table, current = tables[moving], strengths[moving]
        upsets = table * win_chances(current).swapaxes(-1, -2)
        gradient = upsets.sum(axis=-1) - upsets.sum(axis=-2) - RIDGE * current
        step = np.linalg.solve(curvature(table, current, linked[moving]), gradient[..., None])
        size = np.abs(step).max(axis=(1, 2))
        strengths[moving] += step[..., 0] / np.maximum(1, size / _LARGEST_STEP)[:, None]
        moving = moving[size >= _TOLERANCE]
        if not len(moving):
            break
    return strengths.reshape(given.shape[:-1])
