"""A comparison as a reviewer reads it: what got worse, for which label, in which cases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from music_eval.core.views import Estimate, Estimates, Tone
from music_eval.reports.document import Document
from music_eval.reports.overview import gate_name, gate_table
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Notice, Section, format_interval
from music_eval.workflows.compare.deltas import SIGNIFICANT, UNCHANGED

Row = dict[str, Any]

_TONES: dict[str, Tone] = {"worse": "bad", "better": "good", "lower": "warn", "higher": "warn"}
_MOST_PLOTTED = 40
_MOST_LABEL_PLOTS = 8
_METHOD = (
    "Deltas are candidate minus baseline, with 95 % intervals that resample sources. A verdict "
    "needs an adjusted p of at most 0.05, over all measures and labels together. The test assumes "
    "that the two systems are exchangeable; the intervals are not adjusted."
)


def _rows(data: Mapping[str, Any]) -> Iterator[Row]:
    scopes = [(None, None, data["measures"])] + [
        (label, value, group["measures"])
        for label, values in data["groups"].items()
        for value, group in values.items()
    ]
    for label, value, measures in scopes:
        for path, entry in measures.items():
            low, high = entry["ci95"] or (None, None)
            unit = data["measures"][path]["unit"]
            figures = {key: item for key, item in entry.items() if key != "ci95"}
            place = {"measure": path, "label": label, "value": value, "unit": unit}
            yield {**place, **figures, "ci95_low": low, "ci95_high": high}


def _scope(row: Row) -> str:
    return "all" if row["label"] is None else f"{row['label']}={row['value']}"


def _table(rows: Sequence[Row]) -> DataTable:
    cells = [
        [
            row["measure"],
            _scope(row),
            *(row[key] for key in ("pairs", "baseline_mean", "candidate_mean", "mean_delta")),
            row["verdict"] + (f"; {row['lost']} lost" if row["lost"] else ""),
            row["ci95_method"]
            and str(format_interval((row["ci95_low"], row["ci95_high"])))
            + " (t)" * (row["ci95_method"] == "t"),
            *(row[key] for key in ("unit", "effect_size", "p_adjusted")),
        ]
        for row in rows
    ]
    heads = ["Measure", "Cases", "Pairs", "Baseline", "Candidate", "Delta", "Verdict"]
    return DataTable([*heads, "95 % interval", "Unit", "Effect size", "Adjusted p"], cells)


def _estimate(row: Row, label: str) -> Estimate:
    tone = _TONES.get(row["verdict"], "muted")
    note = f"{row['unit']} {row['verdict']}"
    return Estimate(
        label, row["mean_delta"], row["ci95_low"], row["ci95_high"], tone=tone, note=note
    )


def _plots(rows: Sequence[Row], paths: Sequence[str]) -> Iterator[Section]:
    overall = {row["measure"]: row for row in rows if row["label"] is None}
    moved = [path for path in paths if overall[path]["verdict"] != UNCHANGED]
    if not moved:
        return
    estimates = [_estimate(overall[path], path) for path in moved[:_MOST_PLOTTED]]
    title = "Candidate minus baseline, each measure on its own scale"
    yield Section("Deltas", [Estimates(title, estimates, reference=0, shared_axis=False)])
    if len(rows) > len(overall):
        by_label = [
            Estimates(
                path,
                [_estimate(row, _scope(row)) for row in rows if row["measure"] == path][
                    :_MOST_PLOTTED
                ],
                reference=0,
            )
            for path in moved[:_MOST_LABEL_PLOTS]
        ]
        yield Section("Deltas by label", by_label)


def _case_sections(cases: Mapping[str, Any], candidate: ReportRecord) -> Iterator[Section]:
    codes = dict(zip(candidate.columns.ids, candidate.columns.finding_codes, strict=True))
    added_failing = set(cases["added_failing"])
    changed = [
        [
            case_id,
            "added, failing"
            if kind == "added" and case_id in added_failing
            else kind.replace("_", " "),
            "" if kind == "removed" else ", ".join(dict.fromkeys(codes[case_id])),
        ]
        for kind in ("newly_failing", "removed", "added", "fixed")
        for case_id in cases[kind]
    ]
    if changed:
        yield Section("Changed cases", [DataTable(["Case", "Change", "Findings now"], changed)])
    if moved := [list(entry.values()) for entry in cases["moved_most"]]:
        heads = ["Case", "Measure", "Baseline", "Candidate", "Delta", "In standard deviations"]
        yield Section("Cases that moved most", [DataTable(heads, moved)])


def _lead(data: Mapping[str, Any], clear: Sequence[Row]) -> str:
    counts = data["summary"]
    worse, better = (
        len({row["measure"] for row in clear if row["verdict"] == verdict})
        for verdict in ("worse", "better")
    )
    moved = len({row["measure"] for row in clear if row["verdict"] in ("lower", "higher")})
    return (
        f"compared {counts['pairs']} pair(s): {worse} measure(s) worse, {better} better"
        f"{f', {moved} lower or higher' if moved else ''}; "
        f"{counts['newly_failing']} case(s) newly failing, {counts['fixed']} fixed, "
        f"{counts['added']} added, {counts['removed']} removed"
    )


def comparison_document(data: dict[str, Any], candidate: ReportRecord) -> Document:
    """Return the report of a comparison."""
    rows = list(_rows(data))
    headlines = candidate.headline_paths
    clear = sorted(
        (row for row in rows if row["verdict"] in SIGNIFICANT),
        key=lambda row: (SIGNIFICANT.index(row["verdict"]), row["measure"] not in headlines),
    )
    directed = [row["measure"] for row in clear if row["verdict"] in ("worse", "better")]
    leading = [*directed, *headlines, *(row["measure"] for row in clear), *data["measures"]]
    paths = [path for path in dict.fromkeys(leading) if path in data["measures"]]
    overall = {row["measure"]: row for row in rows if row["label"] is None}
    changed = [
        overall[p] for p in paths if overall[p]["verdict"] != UNCHANGED or overall[p]["lost"]
    ]
    sections = []
    if data["gates"]:
        failed = [gate for gate in data["gates"] if not gate["passed"]][:10]
        notices = [Notice(f"gate {gate_name(g)}: {g['message']}", "failure") for g in failed]
        notices += map(Notice, data["warnings"])
        rest = [gate for gate in data["gates"] if gate not in failed]
        sections.append(Section("Gates", [*notices, gate_table(rest)] if rest else notices))
    if data["not_compared"]:
        reasons = [
            Notice(f"{name} was not compared: {why}") for name, why in data["not_compared"].items()
        ]
        sections.append(Section("Not compared", reasons))
    chief = [row for row in clear if row["measure"] in {*directed, *headlines}] or clear
    nothing = "No measure changed significantly."
    sections.append(Section("Significant changes", [_table(chief) if chief else nothing, _METHOD]))
    sections += [*_case_sections(data["cases"], candidate), *_plots(rows, paths)]
    if len(chief) < len(clear):
        sections.append(Section("All significant changes", [_table(clear)], collapsed=True))
    same = f"{len(overall) - len(changed)} measure(s) are the same in every pair."
    sections.append(
        Section("All measures that moved", [_table(changed), same] if changed else [same])
    )
    passed = all(gate["passed"] for gate in data["gates"])
    return Document("music-eval comparison", _lead(data, clear), data, sections, rows, passed)
