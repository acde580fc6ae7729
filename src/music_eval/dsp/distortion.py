"""Signal-to-distortion ratios, from sums that can be gathered block by block."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from music_eval.core.arrays import FloatArray
from music_eval.io.pcm import Samples

# Rounding to single precision leaves about 152 dB, so only equal signals reach this.
CEILING_DB = 160.0
# What is left of an energy after a subtraction in double precision is noise below this share.
_ROUNDING = 1e-14


def pair_sums(candidate: Samples, reference: Samples) -> FloatArray:
    """Return the sums of both, of their squares, of their product and of the squared error."""
    c, r = candidate.ravel(), reference.ravel()
    error = c - r
    return np.array([c.sum(), r.sum(), c @ c, r @ r, c @ r, error @ error])


def ratio_db(signal: ArrayLike, error: ArrayLike) -> FloatArray:
    """Return a ratio of energies in dB, within ±160; NaN where both are 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.clip(10 * (np.log10(signal) - np.log10(error)), -CEILING_DB, CEILING_DB)


def sdr_db(sums: FloatArray) -> float | None:
    """Return the reference's energy over the error's, from `pair_sums`; None if it is silent."""
    *_, energy, _, error = sums
    return float(ratio_db(energy, error)) if energy else None


def si_sdr_db(sums: FloatArray, count: int) -> float | None:
    """Return the scale-invariant SDR of `count` samples, each side without its mean.

    None if a side is silent or constant.
    """
    c, r, cc, rr, cr, _ = sums.tolist()
    ours, theirs, shared = cc - c * (c / count), rr - r * (r / count), cr - c * (r / count)
    if ours <= 100 * _ROUNDING * cc or theirs <= 100 * _ROUNDING * rr:
        return None
    explained = (shared / ours) * (shared / theirs)
    rest = 1 - explained
    return float(ratio_db(explained, rest if rest > _ROUNDING else 0.0))
