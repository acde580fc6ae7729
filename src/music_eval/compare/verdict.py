"""A comparison in plain sentences: which gates fail, what changed, and in which cases."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from music_eval.compare.amounts import MOST_NAMED, amount, some_titles, step, title_of
from music_eval.compare.case_changes import KindChange
from music_eval.compare.changes import Change
from music_eval.compare.deltas import SIGNIFICANT, TOO_FEW, UNCHANGED
from music_eval.compare.jump_points import jump_amount, jump_points
from music_eval.compare.jumps import Jump, find_jumps
from music_eval.compare.review import Review
from music_eval.compare.sections import Row, change_table, spans_zero, with_interval
from music_eval.core.arrays import FloatArray
from music_eval.core.wording import counted, first_few, joined, with_verb
from music_eval.reports.sections import Point, Verdict, format_estimate, format_interval
from music_eval.reports.shapes import GateVerdict
from music_eval.reports.verdict import failed_gate_points
from music_eval.reports.wording import (
    NOTICES,
    cases_with_finding,
    change_unit,
    finding_words,
    shortened,
)

_MOST_GATES, _MOST_CHANGES, _MOST_KINDS = 4, 5, 4
_MOST_EXAMPLES, _MOST_STEPS = 10, 2
_MOST_OF_A_CHANGE = 2 / 3


def _scope_name(review: Review, label: str, value: str) -> str:
    """Return a label's value alone where that is clear, as for folk, and not for a seed of 3."""
    is_shared = sum(value in values for values in review.pairing.groups.values()) > 1
    return f"{label}={value}" if is_shared or not re.match(r"[^\W\d]{3}", value) else value


def _gate_points(review: Review) -> Iterator[Point]:
    """Yield the failed gates. A breach is told in its unit, and not as ``delta(PATH)=…``."""
    for point in failed_gate_points(review.data["gates"]):
        found = re.search(r": delta\w*\(([^()]+)\)=(\S+)( .* (\S+))$", point.text)
        if found and found[1] in review.declared:
            unit = change_unit(review.declared[found[1]].unit)
            short = format_estimate(float(found[2]), None)
            value = found[2] if float(short) == float(found[4]) else short
            change = f"a change of {value} {unit}".rstrip()
            point = replace(point, text=f"{point.text[: found.start()]}: {change}{found[3]}")
        yield point


def _sentence(review: Review, change: Change, holding: Jump | None) -> str:
    entry, measure = change.entry, change.measure
    size = amount(abs(entry["mean_delta"]), entry["ci95"], measure)
    is_more = entry["mean_delta"] > 0
    way = (measure.comparatives or ("lower", "higher"))[is_more]
    scope = change.label and _scope_name(review, change.label, str(change.value))
    if measure.comparatives:
        text = f"{scope or review.candidate.name} is {size} {way}"
    else:
        text = f"{title_of(change.path, measure)} {'rose' if is_more else 'fell'} by {size}"
        text += f" for {scope}" if scope else ""
    text += f" ({counted(entry['pairs'], review.noun)})"
    if change.mostly:
        label, value, part = change.mostly
        size = amount(abs(part["mean_delta"]), part["ci95"], measure)
        scope, count = _scope_name(review, label, value), counted(part["pairs"], review.noun)
        return f"{text}, mostly in {scope}: {size} {way} ({count})"
    if holding and measure.type is not bool:
        return f"{text}, mostly in {len(holding.rows):,} of them: {jump_amount(holding)} {way}"
    return text + ("; the direction is clear, but not the size" if spans_zero(entry) else "")


def _change_point(review: Review, change: Change, holding: Jump | None) -> Point:
    address = {"label": ": ".join(change.place)} if change.place else {}
    if change.deltas is not None:
        address["sort"] = change.path
        address.update({"order": "descending"} if change.entry["mean_delta"] > 0 else {})
    title = "Means and interval"
    if followers := change.followers:
        title = f"{with_verb(len(followers), 'measure', 'moves', 'move')} with it: "
        title += some_titles((other.path for other in followers), review.declared)
    tag = change.verdict if change.verdict in ("worse", "better") else "changed"
    table = change_table([change, *followers], review.declared)
    return Point(tag, _sentence(review, change, holding), table, title, address)


def _slight_points(review: Review) -> Iterator[Point]:
    leaders = (change for change in review.changes if change.is_slight)
    if slight := [change for leader in leaders for change in (leader, *leader.followers)]:
        count = len({change.path for change in slight})
        text = (
            f"{counted(count, 'measure')} changed slightly, by far less than {review.noun}s differ"
        )
        titles = some_titles((change.path for change in slight), review.declared)
        yield Point("note", text, change_table(slight, review.declared), titles)


def _set_points(review: Review, rows: Sequence[Row]) -> Iterator[Point]:
    """Yield the chief measures of a whole set that moved without a verdict."""
    for row in rows:
        path, entry = row["measure"], with_interval(row)
        is_told = entry["verdict"] in (*SIGNIFICANT, UNCHANGED)
        if not entry.get("of_set") or path not in review.chief or is_told:
            continue
        if row["label"] and path in review.data["measures"]:
            continue
        title, interval = title_of(path, review.declared[path]), entry["ci95"]
        title += f" for {row['label']}={row['value']}" if row["label"] else ""
        if entry["mean_delta"] is None:
            yield Point("note", f"{title} was not compared: {entry['reason']}")
            continue
        old, new = (
            format_estimate(entry[f"{s}_mean"], interval) for s in ("baseline", "candidate")
        )
        why = f"the difference lies within {format_interval(interval)}" if interval else None
        text = f"{title} went from {old} to {new}: {entry['verdict']} ({why or entry['reason']})"
        yield Point("set", text)


def _amount_of(review: Review, kind: KindChange) -> Change | None:
    """Return the significant change that only puts a number on a kind of finding."""
    for change in review.changes:
        is_same_way = (change.verdict == "worse") == (kind.change == "appeared")
        if is_same_way and kind.is_measured_by(change.path, review.moves.paired):
            deltas = review.moves.deltas[:, review.moves.paths.index(change.path)]
            if abs(deltas[list(kind.messages)].sum()) >= _MOST_OF_A_CHANGE * abs(deltas.sum()):
                return change
    return None


def _finding_points(review: Review, change: str) -> Iterator[Point]:
    for kind in (k for k in review.findings if k.change == change and k.severity != "notice"):
        tag = "new" if change == "appeared" else "gone"
        text = cases_with_finding(len(kind.messages), review.noun, kind, change)
        first = list(kind.messages.items())[:_MOST_EXAMPLES]
        examples = [(review.case_id(row), message) for row, message in first]
        point = Point(tag, text, address={"finding": kind.name}, examples=examples)
        if measured := _amount_of(review, kind):
            table = change_table([measured, *measured.followers], review.declared)
            point = replace(point, details=table, details_title=_sentence(review, measured, None))
        yield point


def _finding_notes(review: Review) -> Iterator[Point]:
    parts = [
        f"{finding_words(kind.code)} {kind.change} in {counted(len(kind.messages), review.noun)}"
        for kind in review.findings
        if kind.severity == "notice"
    ]
    if parts:
        yield Point("note", f"{NOTICES}: {joined(parts)}")
    old, new = (run["version"] for run in review.data["runs"].values())
    if review.findings and old != new:
        releases = f"the runs were measured by releases {old} and {new}"
        yield Point("note", f"{releases}, which can give the same input different findings")


def _example(review: Review, row: int, scores: FloatArray) -> tuple[str, str]:
    """Return a case's id and its largest steps, one for each of a few units."""
    by_unit: dict[str, int] = {}
    for column in np.argsort(-scores, kind="stable").tolist():
        if scores[column] >= scores.max() / 2:
            by_unit.setdefault(review.declared[review.moves.paths[column]].unit, column)
    paired, paths = review.moves.paired, review.moves.paths
    steps = (
        step(paths[at], review.declared[paths[at]], paired.before[row, at], paired.after[row, at])
        for at in list(by_unit.values())[:_MOST_STEPS]
    )
    return review.case_id(row), "; ".join(steps)


def _no_change_point(review: Review) -> Point:
    rows, pairs = review.moves.rows(), review.data["summary"]["pairs"]
    if not rows:
        has_values = any(entry["pairs"] for entry in review.data["measures"].values())
        text = f"no {review.noun}'s values differ"
        text += (
            " by more than rounding" if np.nan_to_num(review.moves.paired.deltas()).any() else ""
        )
        return Point("note", text if has_values else "no value was compared")
    verdicts = Counter(entry["verdict"] for entry in review.data["measures"].values())
    why = "no measure changed by more than chance explains"
    if verdicts.keys() <= {TOO_FEW, UNCHANGED}:
        why = "that is too few to tell a change of the whole from chance"
    text = f"{len(rows):,} of {counted(pairs, review.noun)} moved; {why}"
    examples = [_example(review, row, review.moves.scores[row]) for row in rows[:MOST_NAMED]]
    return Point("note", text, examples=examples)


def _lost_titles(review: Review, row: int) -> str:
    paths = [review.moves.paths[column] for column in review.moves.lost(row)]
    return some_titles(sorted(paths, key=lambda path: path not in review.chief), review.declared)


def _coverage_points(review: Review) -> Iterator[Point]:
    """Yield what the comparison does not cover, unless a failed gate has said it."""
    data, cases, noun = review.data, review.data["cases"], review.noun
    failed = {gate["gate"] for gate in data["gates"] if not gate["passed"]}
    for name, why in data["not_compared"].items():
        if kept := [p for p in data["compared_across_versions"] if p.startswith(f"{name}.")]:
            which = f"the {counted(len(kept), 'measure')} that both versions compute alike"
            yield Point("warn", f"{name} was compared only on {which}: {why}")
        else:
            yield Point("warn", f"{name} was not compared: {why}")
    old, new = data["signatures"].values()
    if any(old[name] != new[name] for name in old.keys() & new.keys()):
        remedy = "evaluate the baseline again with the candidate's release and settings"
        yield Point("note", f"to compare every measure, {remedy}")
    yield from (Point("warn", text) for text in data["warnings"])
    partners = review.pairing.partners
    paired = review.moves.paired
    is_lost = np.isnan(paired.after) & ~np.isnan(paired.before) & (partners >= 0)[:, None]
    if lost := np.flatnonzero(is_lost.any(axis=1)).tolist():
        subject = with_verb(len(lost), noun, "lacks", "lack")
        examples = [
            (review.case_id(row), _lost_titles(review, row)) for row in lost[:_MOST_EXAMPLES]
        ]
        yield Point("warn", f"{subject} a value that the baseline has", examples=examples)
    if cases["removed"] and "no removed cases" not in failed:
        subject = with_verb(len(cases["removed"]), noun, "is", "are")
        text = f"{subject} only in the baseline: {first_few(cases['removed'], MOST_NAMED)}"
        yield Point("warn", text, address={"status": "removed"})
    if cases["added"]:
        text = f"{with_verb(len(cases['added']), noun, 'is', 'are')} only in the candidate"
        text += f", of which {len(cases['added_failing'])} failed" if cases["added_failing"] else ""
        yield Point(
            "new" if cases["added_failing"] else "note",
            f"{text}: {first_few(cases['added'], MOST_NAMED)}",
        )


def _rows_moved_for_the_worse(jumps: Sequence[Jump]) -> set[int]:
    return {
        row
        for jump in jumps
        if jump.is_chief and jump.measure.direction == ("lower" if jump.deltas[0] > 0 else "higher")
        for row in jump.rows
    }


def _what_got_worse(review: Review, jumps: Sequence[Jump]) -> list[str]:
    cases, noun = review.data["cases"], review.noun
    failing = len(cases["newly_failing"]) + len(cases["added_failing"])
    new = (k for k in review.findings if (k.change, k.severity) == ("appeared", "warning"))
    warned = len({row for kind in new for row in kind.messages})
    worse = len({change.path for change in review.changes if change.verdict == "worse"})
    named = (k for k in review.findings if k.change == "appeared" and k.severity != "notice")
    moved = _rows_moved_for_the_worse(jumps).difference(*(kind.messages for kind in named))
    told = (
        (failing, noun, "newly fails", "newly fail"),
        (warned, noun, "has a new warning", "have a new warning"),
        (worse, "measure", "is worse", "are worse"),
        (len(moved), noun, "has a worse score", "have a worse score"),
        (len(cases["removed"]), noun, "is gone", "are gone"),
    )
    return [with_verb(*words) for words in told if words[0]]


def _reason(review: Review, gates: Sequence[GateVerdict], jumps: Sequence[Jump]) -> str:
    old, new = review.baseline.name, review.candidate.name
    if failed := sum(not gate["passed"] for gate in gates):
        return f"{new} fails {failed} of {counted(len(gates), 'gate')} against {old}."
    if gates:
        return f"{new} holds every gate against {old}."
    if worse := _what_got_worse(review, jumps):
        return f"no gate was set, but from {old} to {new}, {joined(worse)}."
    return f"no gate was set, so {new} was only compared with {old}."


def comparison_verdict(review: Review, rows: Sequence[Row]) -> Verdict:
    """Return passed or failed, then the changes from the gravest to the mildest."""
    gates = review.data["gates"]
    jumps = find_jumps(review)
    in_findings = {id(_amount_of(review, k)) for k in review.findings if k.severity != "notice"}
    told = [
        _change_point(review, change, jumps.holding.get(id(change)))
        for change in review.changes
        if not change.is_slight and id(change) not in in_findings
    ]
    points = [
        *shortened(list(_gate_points(review)), _MOST_GATES, "failed gate"),
        *shortened([point for point in told if point.tag != "better"], _MOST_CHANGES, "change"),
        *shortened(list(_finding_points(review, "appeared")), _MOST_KINDS, "new finding"),
        *shortened(list(jump_points(review, jumps.untold)), _MOST_CHANGES, "large move"),
        *_coverage_points(review),
        *shortened(list(_set_points(review, rows)), _MOST_CHANGES, "set measure"),
        *shortened([point for point in told if point.tag == "better"], _MOST_CHANGES, "gain"),
        *shortened(list(_finding_points(review, "vanished")), _MOST_KINDS, "vanished finding"),
        *_slight_points(review),
        *_finding_notes(review),
    ]
    named = {row for kind in review.findings if kind.severity != "notice" for row in kind.messages}
    is_told = review.changes or jumps.untold or (named and named >= set(review.moves.rows()))
    if review.moves.paths and not is_told:
        points.append(_no_change_point(review))
    passed = all(gate["passed"] for gate in gates)
    return Verdict(passed, bool(gates), _reason(review, gates, jumps.untold), points, "Not judged")
