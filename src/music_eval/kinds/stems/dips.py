"""Where each stem's SDR is at its worst, for a page to mark and to embed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from music_eval.core.views import Mark, Series
from music_eval.dsp.windows import true_runs

_LEAST_DIP_DB = 6.0


def deepest_dips(curves: Sequence[Series]) -> list[Mark]:
    """Return each curve's worst run of seconds far below its median, the deepest first."""
    dips = []
    for curve in curves:
        values = np.asarray(curve.y, np.float64)
        if not (is_known := np.isfinite(values)).any():
            continue
        depths = np.where(is_known, np.median(values[is_known]) - values, 0.0)
        if runs := np.column_stack(true_runs(depths >= _LEAST_DIP_DB)).tolist():
            start, end = max(runs, key=lambda run: depths[run[0] : run[1]].sum())
            depth = float(depths[start:end].mean())
            text = f"{curve.name} is {depth:.0f} dB below its median"
            dips.append((depth, Mark(start, end, text, "muted", curve.file)))
    return [mark for _, mark in sorted(dips, key=lambda dip: -dip[0])]
