"""The table with which a run of several systems opens: one row for each."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from music_eval.core.gates import SYSTEM, systems_of
from music_eval.core.wording import counted, joined, plural
from music_eval.reports.default_columns import asked_paths, group_paths
from music_eval.reports.overview import column_titles, shown_interval
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import CellValue, DataTable, Rounded, Section, rounded
from music_eval.reports.survey import FindingKind
from music_eval.reports.wording import finding_words

_MOST_FINDINGS, _LEAST_MEASURES, _MOST_MEASURES = 8, 3, 8

Systems = Mapping[str, Sequence[int]]


def _percent(share: float) -> Rounded:
    """Return a share as a cell, in which 0 % means none and 100 % means all."""
    cell = Rounded(share)
    cell.text = f"{100 * share:.0f} %"
    if 0 < share < 0.01 or 0.99 < share < 1:
        cell.text = "<1 %" if share < 0.5 else ">99 %"
    return cell


def _finding_name(kind: FindingKind, kinds: Sequence[FindingKind]) -> str:
    words = finding_words(kind.code)
    if kind.code.startswith("gate") or len({k.source for k in kinds if k.code == kind.code}) > 1:
        words += f" in {kind.source}"
    return f"{words} ({kind.severity})"


def _shares(report: ReportRecord, systems: Systems) -> dict[str, list[float]]:
    """Return each system's share of cases with each finding: the gravest, most uneven first."""
    kinds, ranked = report.survey.kinds, []
    sizes = list(map(len, systems.values()))
    for kind in kinds:
        shares = [float(np.isin(rows, kind.rows).mean()) for rows in systems.values()]
        # Weighted by size, or a system of one clip would decide which findings lead.
        usual = np.average(shares, weights=sizes)
        spread = np.average(np.square(np.subtract(shares, usual)), weights=sizes)
        ranked.append((kind.severity == "notice", -spread, kind, shares))
    ranked.sort(key=lambda entry: entry[:2])
    return {_finding_name(kind, kinds): shares for _, _, kind, shares in ranked}


def _mean(report: ReportRecord, system: str, rows: Sequence[int], path: str) -> CellValue:
    values = report.columns.values(path)[list(rows)]
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    if path in report.columns.booleans:
        return _percent(float(known.mean()))
    group = report.groups[SYSTEM].get(system)
    summary = group["measures"].get(path) if group else None
    interval = shown_interval(report.declarations[path], summary) if summary else None
    return rounded(float(known.mean()), interval)


def system_sections(report: ReportRecord) -> list[Section]:
    """Return the table of systems, unless there is one system or a workflow has its own table."""
    systems = dict(sorted(systems_of(report.columns.groups, len(report.columns)).items()))
    if not systems or "table.csv" in report.attachments:
        return []
    noun, shares = plural(report.case_noun), _shares(report, systems)
    alike = {name: row[0] for name, row in shares.items() if min(row) == max(row)}
    uneven = [name for name in shares if name not in alike]
    findings, rest = uneven[:_MOST_FINDINGS], uneven[_MOST_FINDINGS:]
    paths, asked = group_paths(report, systems.values()), asked_paths(report)
    paths = paths[: min(_MOST_MEASURES, max(_LEAST_MEASURES, sum(p in asked for p in paths)))]
    spellings = report.head.get("label_spellings", {}).get(SYSTEM, {})
    table = [
        [
            spellings.get(system, system),
            len(rows),
            *(_percent(shares[name][at]) for name in findings),
            *(_mean(report, system, rows, path) for path in paths),
        ]
        for at, (system, rows) in enumerate(systems.items())
    ]
    caption = f"Findings are shares of a system's {noun}, and measures are means."
    if alike:
        same = [
            f"{name.removesuffix(')')}, {_percent(share).text})" for name, share in alike.items()
        ]
        caption += f" The systems do not differ in {joined(same)}."
    heads = ["System", noun.capitalize(), *(name[0].upper() + name[1:] for name in findings)]
    first = DataTable([*heads, *column_titles(report, paths)], table, caption)
    others: list[list[CellValue]] = [[name, *map(_percent, shares[name])] for name in rest]
    more = DataTable(["Finding", *(spellings.get(system, system) for system in systems)], others)
    folded = [Section(f"{counted(len(rest), 'more finding')} by system", [more], collapsed=True)]
    return [Section("Systems", [first]), *(folded if rest else [])]
