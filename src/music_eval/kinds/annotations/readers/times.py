"""The checks that every column of times in an annotation gets."""

from __future__ import annotations

import numpy as np

from music_eval.core import limits
from music_eval.core.errors import InputError
from music_eval.io.rows import Column, Rows


def checked_seconds(rows: Rows, role: str, usual_gap: float = 0) -> Column:
    """Return a column in seconds; refuse a time that is not finite, or past the limit.

    The usual seconds from one row to the next tell the unit better than a piece's length does.
    """
    times = rows.seconds(role)
    if not (finite := np.isfinite(times)).all():
        raise rows.fault(int(finite.argmin()))
    if (late := times > limits.ANNOTATION_SECONDS).any():
        has_gaps = usual_gap and len(times) > 1
        found = np.median(np.diff(np.sort(times))) if has_gaps else times.max()
        advice = rows.layout.unit_advice(float(found), usual_gap if has_gaps else 200)
        raise InputError(
            f"a time is past the limit of {limits.ANNOTATION_SECONDS:,} s, so {advice}",
            line=rows.lines[int(late.argmax())],
        )
    return times


def doubt_unit(rows: Rows, spans: Column, what: str, *, usual: float, longest: float) -> None:
    """Warn if the median of `spans` is over `longest` seconds and no unit was stated.

    `what` is a sentence about them, with ``{}`` for that median.
    """
    if len(spans) > 1 and not rows.unit_is_stated and (median := np.median(spans)) > longest:
        advice = rows.layout.unit_advice(float(median), usual)
        message = f"{what.format(f'{median:g}')}, so {advice}, or to s if they are"
        rows.remark("time_unit", message, "warning")
