"""The tables and plots behind a comparison's verdict."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from music_eval.compare.changes import Change
from music_eval.compare.deltas import SIGNIFICANT, UNCHANGED
from music_eval.compare.review import Review
from music_eval.compare.shapes import ComparisonData, Delta
from music_eval.core.measure import Measure
from music_eval.core.views import Estimate, Estimates, Tone
from music_eval.core.wording import counted
from music_eval.reports.overview import gate_sections, is_never_negative
from music_eval.reports.sections import (
    CellValue,
    DataTable,
    Section,
    format_interval,
    meanings_section,
    measure_name,
    rounded,
)
from music_eval.reports.wording import change_unit

Row = Any  # a `Delta`, flattened, with its measure and label

_TONES: dict[str, Tone] = {"worse": "bad", "better": "good", "lower": "warn", "higher": "warn"}
_MOST_PLOTTED = 40
_MOST_BRIEF_ROWS = 10
_MOST_LABEL_PLOTS = 4
_METHOD = (
    "A change is candidate minus baseline, with a 95 % interval that resamples sources. A verdict "
    "needs an adjusted p of at most 0.05, over all measures and labels together. The test assumes "
    "that the two systems are exchangeable; the intervals are not adjusted. "
    '"Too few cases" means that too few moved for any test to tell a change from chance.'
)
_UNEVEN = (
    "* The test asks whether cases moved the same way, and they did. The interval is for the size "
    "of the mean change, and spans 0 because a few cases moved much more than the others."
)


def comparison_rows(data: ComparisonData, declared: Mapping[str, Measure]) -> Iterator[Row]:
    """Yield a flat dict for each measure, over all pairs and then for each label value."""
    scopes = [(None, None, data["measures"])] + [
        (label, value, group["measures"])
        for label, values in data["groups"].items()
        for value, group in values.items()
    ]
    for label, value, measures in scopes:
        for path, entry in measures.items():
            low, high = entry["ci95"] or (None, None)
            figures = {key: item for key, item in entry.items() if key != "ci95"}
            place = {"measure": path, "label": label, "value": value, "unit": declared[path].unit}
            yield {**place, **figures, "ci95_low": low, "ci95_high": high}


def spans_zero(entry: Delta) -> bool:
    """Return whether a significant change has an interval that includes no change."""
    interval = entry["ci95"]
    return bool(entry["verdict"] in SIGNIFICANT and interval and interval[0] <= 0 <= interval[1])


def with_interval(row: Row) -> Row:
    """Return a flat row with its interval in one piece again."""
    return {**row, "ci95": None if row["ci95_low"] is None else (row["ci95_low"], row["ci95_high"])}


def _interval(entry: Delta, measure: Measure) -> Sequence[float] | None:
    """Return a change's interval, cut where it would take a count or a share below 0."""
    interval, means = entry["ci95"], (entry["baseline_mean"] or 0, entry["candidate_mean"] or 0)
    if interval and is_never_negative(measure, min(means)):
        return max(interval[0], -means[0]), interval[1]
    return interval


def _scope(row: Row) -> str:
    return "all" if row["label"] is None else f"{row['label']}={row['value']}"


def _cells(entry: Row, measure: Measure) -> dict[str, CellValue]:
    interval = _interval(entry, measure)
    verdict = entry["verdict"] + (" *" if spans_zero(entry) else "")
    return {
        "Measure": measure_name(entry["measure"], measure),
        "Cases": _scope(entry),
        "Verdict": verdict + (f"; {entry['lost']} lost" if entry["lost"] else ""),
        "Change": rounded(entry["mean_delta"], interval),
        "95 % interval": format_interval(interval),
        "Unit": change_unit(measure.unit),
        "Baseline": rounded(entry["baseline_mean"], interval),
        "Candidate": rounded(entry["candidate_mean"], interval),
        "Pairs": entry["pairs"],
        "Adjusted p": None if entry["p_adjusted"] is None else float(f"{entry['p_adjusted']:.2g}"),
    }


def _table(entries: Sequence[Row], declared: Mapping[str, Measure], *without: str) -> DataTable:
    cells = [_cells(entry, declared[entry["measure"]]) for entry in entries]
    if all(entry["label"] is None for entry in entries):
        without = (*without, "Cases")
    heads = [head for head in cells[0] if head not in without]
    caption = _UNEVEN if any(map(spans_zero, entries)) else ""
    return DataTable(heads, [[row[head] for head in heads] for row in cells], caption)


def change_table(changes: Sequence[Change], declared: Mapping[str, Measure]) -> DataTable:
    """Return the figures of some changes, for the fold under a point of the verdict."""
    entries = [{**c.entry, "measure": c.path, "label": c.label, "value": c.value} for c in changes]
    is_one_scope = len({(change.label, change.value) for change in changes}) == 1
    return _table(entries, declared, "Pairs", *(["Cases"] if is_one_scope else []))


def _label_plots(review: Review, entries: Sequence[Row]) -> Iterator[Estimates]:
    """Yield each leading change for every label value, which shows where it is and is not."""
    paths = dict.fromkeys(change.path for change in review.changes if not change.is_slight)
    for path in list(paths)[:_MOST_LABEL_PLOTS]:
        measure, scopes = review.declared[path], [e for e in entries if e["measure"] == path]
        scopes.sort(key=lambda e: len(scopes) > _MOST_PLOTTED and e["verdict"] not in SIGNIFICANT)
        estimates = [
            Estimate(
                _scope(entry),
                entry["mean_delta"],
                low=interval[0] if (interval := _interval(entry, measure)) else None,
                high=interval[1] if interval else None,
                tone=_TONES.get(entry["verdict"], "muted"),
                note=entry["verdict"],
            )
            for entry in scopes[:_MOST_PLOTTED]
        ]
        unit = change_unit(measure.unit)
        label = f"change in {unit}" if unit else "change"
        yield Estimates(measure.title or path, estimates, x_label=label, reference=0)


def case_sections(review: Review) -> Iterator[Section]:
    """Yield the cases that changed status or moved most. The page has its own table of them."""
    cases, columns = review.data["cases"], review.candidate.report.columns
    codes = dict(zip(columns.ids, columns.finding_codes, strict=True))
    added_failing = set(cases["added_failing"])
    changed = []
    for kind in ("newly_failing", "removed", "added", "fixed"):
        for case_id in cases[kind]:
            fails = ", failing" if kind == "added" and case_id in added_failing else ""
            findings = "" if kind == "removed" else ", ".join(dict.fromkeys(codes[case_id]))
            changed.append([case_id, kind.replace("_", " ") + fails, findings])
    if changed:
        table = DataTable(["Case", "Change", "Findings now"], changed)
        yield Section("Changed cases", [table], collapsed=True)
    moved = [
        [
            entry["id"],
            measure_name(entry["measure"], review.declared[entry["measure"]]),
            *(entry[key] for key in ("baseline", "candidate", "delta")),
        ]
        for entry in cases["moved_most"][:_MOST_BRIEF_ROWS]
    ]
    if moved:
        table = DataTable(["Case", "Measure", "Baseline", "Candidate", "Change"], moved)
        yield Section("Cases that moved most", [table], collapsed=True)


def _runs_section(review: Review) -> Section:
    rows = [
        [
            role,
            *(run[key] for key in ("name", "cases", "started_at", "version")),
            shlex.join(run["command"] or ()),
        ]
        for role, run in review.data["runs"].items()
    ]
    table = DataTable(["Run", "Name", "Cases", "Started", "Release", "Command"], rows)
    return Section("The two runs", [table], collapsed=True)


def _unmoved(entries: Sequence[Row]) -> str:
    same = sum(entry["verdict"] == UNCHANGED for entry in entries)
    text = f"The same in every pair: {counted(same, 'measure')}."
    if absent := sum(not entry["pairs"] for entry in entries):
        text += f" With no value on one side or both: {counted(absent, 'measure')}."
    return text


def comparison_sections(
    review: Review, rows: Sequence[Row], *, is_brief: bool = False
) -> list[Section]:
    """Return the plots of the leading changes, and the folded tables of everything else.

    A brief one, for a pull request, has only the first measures.
    """
    entries, declared = list(map(with_interval, rows)), review.declared
    chief = set(review.chief)
    overall = [entry for entry in entries if entry["label"] is None]
    moved = [e for e in overall if e["lost"] or (e["pairs"] and e["verdict"] != UNCHANGED)]
    moved.sort(key=lambda e: (e["verdict"] not in SIGNIFICANT, e["measure"] not in chief))
    # A measure of a set has no figure for the whole run when that would pool systems.
    pooled = {entry["measure"] for entry in overall}
    by_label = [
        entry
        for entry in entries
        if entry["label"] is not None
        and (entry["verdict"] in SIGNIFICANT or entry["measure"] not in pooled)
    ]
    sections = []
    if plots := list(_label_plots(review, entries)):
        sections.append(Section("Where it changed", plots))
    sections += [Section(s.title, s.blocks, True) for s in gate_sections(review.data["gates"])]
    if is_brief:
        first = moved[:_MOST_BRIEF_ROWS]
        rest = f"The page and report.json have {counted(len(moved) - len(first), 'more measure')}."
        brief: list[str | DataTable] = [_table(first, declared, "Pairs")] if first else []
        brief += [rest] if len(first) < len(moved) else []
        title = f"Measures that moved ({len(moved)})"
        return [*sections, Section(title, brief, collapsed=True), _runs_section(review)]
    tables = [_table(moved, declared)] if moved else []
    blocks: list[str | DataTable] = [*tables, _unmoved(overall), _METHOD]
    sections.append(Section(f"Measures that moved ({len(moved)})", blocks, collapsed=True))
    if by_label:
        sections.append(Section("Changes by label", [_table(by_label, declared)], collapsed=True))
    if named := dict.fromkeys(entry["measure"] for entry in (*moved, *by_label)):
        sections.append(meanings_section({path: declared[path] for path in named}))
    return [*sections, _runs_section(review)]
