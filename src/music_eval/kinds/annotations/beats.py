"""McKinney's P-score, at a cost that does not grow with the square of a piece's length."""

from __future__ import annotations

import numpy as np

from music_eval.io.rows import Column

_FRAMES_PER_SECOND = 100
_WINDOW_SHARE = 0.2


def p_score(reference: Column, estimate: Column) -> float:
    """Return the cross-correlation of two beat trains within a fifth of a beat, per beat.

    Summing that correlation over a window of lags counts the pairs of beats within the window,
    so the trains themselves are never built.
    """
    if min(len(reference), len(estimate)) < 2:
        return 0.0
    origin = min(reference.min(), estimate.min())
    truth, guess = (
        np.unique(np.ceil((times - origin) * _FRAMES_PER_SECOND)) for times in (reference, estimate)
    )
    if len(truth) < 2:
        return float("nan")
    window = np.round(_WINDOW_SHARE * np.median(np.diff(truth)))
    pairs = guess.searchsorted(truth + window, "right") - guess.searchsorted(truth - window)
    return float(pairs.sum() / max(len(reference), len(estimate)))
