"""How far a chart lies from human charts, in a space of 32 descriptors."""

from __future__ import annotations

from typing import TypedDict

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.kinds.charts.features import Figures, distinct_share, entropy_bits, ngram_codes
from music_eval.kinds.charts.placement import EDGE_SECONDS, Placed

PHI_KEYS = tuple(f"phi_{at:02d}" for at in range(32))
_NEIGHBOURS = 20
# Common gaps sit exactly on the octave edges; this moves them clear.
_OCTAVE_NUDGE = 0.02
_MOST_BEATS = 1_000_000


def descriptors(chart: Placed) -> FloatArray | None:
    """Return phi; None under 4 hits, without a tempo, or when all hits coincide."""
    beats, late = chart.beats(chart.times), chart.beats(chart.times + EDGE_SECONDS)
    if len(chart) < 4 or beats is None or late is None or not 0 < beats[-1] < _MOST_BEATS:
        return None
    gaps, codes = np.diff(beats), chart.codes
    octaves = np.floor(np.log2(gaps[gaps > 1e-6]) + _OCTAVE_NUDGE).clip(-5, 2).astype(np.intp) + 5
    bigrams = ngram_codes(codes, 2, 4)
    last_beat = max(0, int(np.ceil(2 * beats[-1] - late[-1])) - 1)
    per_beat = np.bincount(np.minimum(late, last_beat).astype(np.intp))
    classes = np.concatenate([[0], 1 + np.searchsorted([0.4, 0.9, 1.9], gaps, "right")])
    return np.concatenate(
        [
            np.bincount(octaves, minlength=8) / chart.times[-1],
            np.bincount(bigrams, minlength=16) / len(bigrams),
            np.percentile(per_beat, [10, 50, 90]) if len(per_beat) > 1 else np.zeros(3),
            [distinct_share(ngram_codes(4 * classes + codes, 4)) or 0.0, (codes >= 2).mean()],
            [entropy_bits(codes), entropy_bits(bigrams), (np.diff(codes & 1) != 0).mean()],
        ]
    )


def _mean_nearest(distances: FloatArray, count: int) -> float:
    return float(np.partition(distances, count - 1)[:count].mean())


class GapData(TypedDict):
    """One course's reference, as a calibration stores it."""

    mean: list[float]  # of each descriptor
    std: list[float]
    feats: list[list[float]]  # each chart's descriptors, standardised
    k: int  # how many neighbours a gap is the mean of
    scale: float  # the gap that 90 % of these charts keep within
    n_ref: int


def fit_reference(rows: FloatArray) -> GapData:
    """Return the reference of one course from at least two charts' descriptors."""
    mean, spread = rows.mean(axis=0), rows.std(axis=0)
    spread = np.where(spread > 1e-9, spread, 1.0)
    scaled, count = (rows - mean) / spread, min(_NEIGHBOURS, len(rows) - 1)
    # Each row's nearest is itself, at 0, so one more is taken and the mean is rescaled.
    gaps = [
        _mean_nearest(np.linalg.norm(scaled - row, axis=1), count + 1) * (count + 1) / count
        for row in scaled
    ]
    return {
        "mean": mean.tolist(),
        "std": spread.tolist(),
        "feats": scaled.round(9).tolist(),
        "k": _NEIGHBOURS,
        "scale": float(np.percentile(gaps, 90)) or 1.0,
        "n_ref": len(rows),
    }


class GapReference:
    """A stored reference, ready to measure against."""

    def __init__(self, data: GapData) -> None:
        self.mean, self.spread, self.rows = (
            np.array(own, np.float64) for own in (data["mean"], data["std"], data["feats"])
        )
        self.neighbours, self.scale = min(data["k"], len(self.rows)), float(data["scale"])
        covariance = np.cov(self.rows, rowvar=False)
        shrunk = 0.9 * covariance + 0.1 * (np.trace(covariance) / 32 or 1.0) * np.eye(32)
        self.precision = np.linalg.inv(shrunk)

    def figures(self, phi: FloatArray) -> Figures:
        point = ((phi - self.mean) / self.spread).clip(-50, 50)
        gap = _mean_nearest(np.linalg.norm(self.rows - point, axis=1), self.neighbours)
        return {
            "manifold_gap_raw": gap,
            "manifold_score": float(np.exp(-gap / self.scale)),
            "manifold_gap_mahal": float(np.sqrt(point @ self.precision @ point)),
            "manifold_n_ref": len(self.rows),
        }
