"""Means and maxima over a window that moves one place at a time."""

from __future__ import annotations

import numpy as np

from music_eval.io.pcm import Samples


def moving_mean(values: Samples, reach: int) -> Samples:
    """Return the mean within `reach` places along the last axis, of those places that exist."""
    count = values.shape[-1]
    sums = np.zeros((*values.shape[:-1], count + 1))
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    places = np.arange(count)
    low, high = np.maximum(places - reach, 0), np.minimum(places + reach + 1, count)
    means: Samples = (sums[..., high] - sums[..., low]) / (high - low)
    return means


def window_maxima(values: Samples, length: int) -> Samples:
    """Return the largest of each `length` values in a row."""
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        values, covered = np.maximum(values[step:], values[:-step]), covered + step
    return values


def moving_maximum(values: Samples, reach: int) -> Samples:
    """Return the largest value within `reach` places."""
    return window_maxima(np.pad(values, reach, "edge"), 2 * reach + 1)
