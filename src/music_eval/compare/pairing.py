"""Which case of one run stands for which case of the other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.rules import folded
from music_eval.io.folders import without_suffix
from music_eval.reports.record import ReportRecord

_FIELDS = ("id", "prompt", "seed", "source", "audio", "reference")


@dataclass(frozen=True)
class Pairing:
    """`partners` holds, per baseline row, the candidate's row or -1. `added` have no baseline."""

    partners: IntArray
    added: list[int]
    groups: dict[str, dict[str, list[int]]]


def file_stems(report: ReportRecord) -> dict[str, str]:
    """Return id → id without its extension, for cases named after their file.

    Cases that differ in nothing but the extension are left out.
    """
    stems = {}
    for result in report.results:
        case_id = result["id"]
        paths = (f"/{file['path']}".replace("\\", "/") for file in result["inputs"].values())
        if any(path.endswith("/" + case_id.lstrip("/")) for path in paths):
            stems[case_id] = without_suffix(case_id)
    counts = Counter(stems.values())
    return {case_id: stem for case_id, stem in stems.items() if counts[stem] == 1}


def _renamed_by_stem(baseline: ReportRecord, candidate: ReportRecord) -> dict[Hashable, str]:
    """Return the candidate's id → the baseline's, for files that differ only in extension."""
    old_ids, new_ids = set(baseline.columns.ids), set(candidate.columns.ids)
    if old_ids <= new_ids or new_ids <= old_ids:
        return {}
    old = {stem: name for name, stem in file_stems(baseline).items() if name not in new_ids}
    new = file_stems(candidate).items()
    return {name: old[stem] for name, stem in new if name not in old_ids and stem in old}


def _keys(report: ReportRecord, pair_by: Sequence[str], side: str) -> dict[Hashable, int]:
    columns = report.columns
    if list(pair_by) == ["id"]:
        return {case_id: row for row, case_id in enumerate(columns.ids)}
    labels = {name: folded(name).removeprefix("labels.") for name in pair_by}
    for name in pair_by:
        if name not in _FIELDS and labels[name] not in columns.groups:
            hint = suggestion(name, [*_FIELDS, *columns.groups])
            raise UsageError(f"cannot pair by {quoted(name)}: the {side} has no such label{hint}")
    keys: dict[Hashable, int] = {}
    for row, result in enumerate(report.results):
        key = tuple(
            result.get(name)
            if name in _FIELDS
            else tuple(sorted(result["labels"].get(labels[name], ())))
            for name in pair_by
        )
        if keys.setdefault(key, row) != row:
            raise UsageError(
                f"cases {quoted(columns.ids[keys[key]])} and {quoted(result['id'])} of the {side} "
                f"have the same {' and '.join(pair_by)}; add to --pair-by what tells them apart"
            )
    return keys


def pair_cases(baseline: ReportRecord, candidate: ReportRecord, pair_by: Sequence[str]) -> Pairing:
    """Pair by fields or labels. A pair has its baseline's labels, else its candidate's."""
    after = _keys(candidate, pair_by, "candidate")
    before = _keys(baseline, pair_by, "baseline")
    if list(pair_by) == ["id"]:
        renamed = _renamed_by_stem(baseline, candidate)
        after = {renamed.get(key, key): row for key, row in after.items()}
    partners = np.array([after.get(key, -1) for key in before], dtype=np.intp)
    if not (partners >= 0).any():
        raise UsageError(
            f"the runs share no case by {' and '.join(pair_by)}; "
            "name what they share, such as --pair-by prompt,seed"
        )
    home = {partner: row for row, partner in enumerate(partners.tolist())}
    groups = {
        dimension: {
            value: sorted(home[row] for row in rows if row in home)
            for value, rows in members.items()
        }
        for dimension, members in candidate.columns.groups.items()
    }
    groups.update(baseline.columns.groups)
    return Pairing(partners, [row for key, row in after.items() if key not in before], groups)
