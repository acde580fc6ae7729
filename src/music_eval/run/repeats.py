"""Telling each case which earlier one it repeats, once all of a run's cases are known."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from music_eval.core.errors import quoted
from music_eval.core.evidence import Finding
from music_eval.core.outcome import finding_data
from music_eval.core.repeats import OF, REPEAT_CODE, RepeatMetric
from music_eval.reports.columns import Columns
from music_eval.reports.set_features import SetFeatures
from music_eval.reports.shapes import CaseResult
from music_eval.reports.spool import Spool
from music_eval.run.levels import Levels


def _marked(result: CaseResult, name: str, original: str | None, levels: Levels) -> CaseResult:
    result["metrics"].setdefault(name, {})[OF.path] = original
    if original is not None:
        result["repeats"] = original
        notice = Finding(REPEAT_CODE, "notice", f"it repeats {quoted(original)}", name)
        found = levels.applied(finding_data(notice))
        if found["severity"] == "notice":
            result["notices"].append(found)
        else:
            result["findings"].append(found)
            result["status"] = "fail" if result["status"] == "fail" else "warning"
    return result


def mark_repeats(
    sets: Mapping[str, SetFeatures], results: Spool, columns: Columns, levels: Levels
) -> None:
    """Mark the repeats in a whole run, and leave each case only its original's row as features."""
    for name, own in sets.items():
        if not isinstance(own.metric, RepeatMetric):
            continue
        known = {row: part for row, part in sorted(own.cases.items()) if part is not None}
        rows = list(known)
        for row, at in zip(rows, own.metric.originals(list(known.values())), strict=True):
            original = None if rows[at] == row else columns.ids[rows[at]]
            results[row] = result = _marked(results[row], name, original, levels)
            columns.set_status(row, result)
            own.cases[row] = np.array([[rows[at]]], np.float64)
