"""Decibels, with the floor that keeps silence a number."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from music_eval.core.arrays import FloatArray

EPSILON = 1e-12
FLOOR_DB = -120.0


def decibels(amplitude: float) -> float:
    """Return 20·log10(amplitude), at least -120."""
    return max(FLOOR_DB, 20 * math.log10(amplitude)) if amplitude > 0 else FLOOR_DB


def power_decibels(mean_square: ArrayLike) -> FloatArray:
    """Return 10·log10(mean square), at least -120."""
    power = np.maximum(np.asarray(mean_square, np.float64), 10 ** (FLOOR_DB / 10))
    return np.maximum(10 * np.log10(power), FLOOR_DB)


def amplitude_of(level_db: float) -> float:
    """Return the amplitude that has this level."""
    return float(10 ** (min(level_db, 3000.0) / 20))


def spectral_decibels(power: ArrayLike) -> FloatArray:
    """Return 10·log10(power), at least -200: one bin of a quiet sound lies far under -120."""
    return 10 * np.log10(np.maximum(np.asarray(power, np.float64), 1e-20))
