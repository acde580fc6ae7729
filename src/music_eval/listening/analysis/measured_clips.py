"""The automatic measures of the clips that raters heard, from their systems' reports."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.metric import signature_differences
from music_eval.listening.analysis.panel import Clip
from music_eval.reports.report import Report


def _shared_paths(reports: Mapping[str, Report]) -> list[str]:
    first, *others = reports.values()
    for other in others:
        for name in first.head["metrics"].keys() & other.head["metrics"].keys():
            if why := signature_differences(
                *(r.head["metrics"][name]["signature"] for r in (first, other))
            ):
                raise UsageError(f"the reports ran {name} differently: {why}")
    return [
        p
        for p in first.measured_paths
        if not first.declarations[p].alias_of and all(p in o.columns.paths for o in others)
    ]


class _Rows:
    """Finds a clip in a report: by the audio's hash or, where that is not known, by the id."""

    def __init__(self, report: Report, paths: Sequence[str]) -> None:
        inputs = (result["inputs"].get("audio") for result in report.results)
        self.hashes = [own["sha256"] if own else None for own in inputs]
        self.by_hash, self.by_id = (
            {name: row for row, name in enumerate(names) if name}
            for names in (self.hashes, report.columns.ids)
        )
        columns = [report.columns.values(path) for path in paths]
        self.table = np.array(columns).reshape(len(paths), len(self.hashes)).T

    def find(self, clip: Clip) -> int | None:
        named = self.by_id.get(clip.case_id)
        if not clip.sha256 or (named is not None and self.hashes[named] == clip.sha256):
            return named
        return self.by_hash.get(clip.sha256)


class MeasuredClips:
    """`paths` are the measures that every report has."""

    def __init__(self, reports: Mapping[str, Report], heard: Collection[Clip]) -> None:
        systems = sorted({clip.system for clip in heard})
        if unknown := sorted(reports.keys() - set(systems)):
            hint = suggestion(unknown[0], systems)
            raise UsageError(f"the study has no system {quoted(unknown[0])}{hint}")
        self.reports, self.paths = reports, _shared_paths(reports)
        self.declarations = next(iter(reports.values())).declarations
        self._rows = {system: _Rows(report, self.paths) for system, report in reports.items()}
        for system, rows in self._rows.items():
            if all(rows.find(clip) is None for clip in heard if clip.system == system):
                raise UsageError(
                    f"the report for {quoted(system)} holds none of the audio that the study "
                    "played for it"
                )

    def values(self, clips: Sequence[Clip]) -> FloatArray:
        """Return shape (clips, measures), with NaN where a clip has no value."""
        values = np.full((len(clips), len(self.paths)), np.nan)
        for at, clip in enumerate(clips):
            rows = self._rows.get(clip.system)
            if rows and (row := rows.find(clip)) is not None:
                values[at] = rows.table[row]
        return values
