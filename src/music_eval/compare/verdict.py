"""A comparison in plain sentences: which gates fail, what changed, and in which cases."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from music_eval.compare.changes import Change
from music_eval.compare.deltas import SIGNIFICANT, TOO_FEW, UNCHANGED
from music_eval.compare.review import Review
from music_eval.compare.sections import Row, change_table, spans_zero, with_interval
from music_eval.core.arrays import FloatArray
from music_eval.core.measure import Measure
from music_eval.core.wording import counted, joined, with_article, with_verb
from music_eval.reports.sections import Point, Verdict, format_estimate, format_interval
from music_eval.reports.shapes import GateVerdict
from music_eval.reports.verdict import failed_gate_points
from music_eval.reports.wording import change_unit, finding_words, shortened

_MOST_GATES, _MOST_CHANGES, _MOST_KINDS = 4, 5, 4
_MOST_EXAMPLES, _MOST_NAMED, _MOST_STEPS = 10, 3, 2
# A case stands out if it moved by this share of the spread between cases, with at least this
# score, which is also this many times a typical case's.
_OUTLIER_SIZE, _OUTLIER_SCORE, _OUTLIER_RATIO = 0.5, 0.3, 3.0


def _title(path: str, measure: Measure) -> str:
    return measure.title or path


def _amount(value: float, interval: Sequence[float] | None, measure: Measure) -> str:
    if interval and interval[1] > interval[0]:  # a sentence needs no more than two or three digits
        interval = (0.0, max(interval[1] - interval[0], value / 10))
    if measure.type is bool:
        scaled = interval and [100 * end for end in interval]
        return f"{format_estimate(100 * value, scaled)} percentage points"
    return f"{format_estimate(value, interval)} {change_unit(measure.unit)}".rstrip()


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


def _sentence(review: Review, change: Change) -> str:
    entry, measure = change.entry, change.measure
    amount = _amount(abs(entry["mean_delta"]), entry["ci95"], measure)
    is_more = entry["mean_delta"] > 0
    scope = change.label and _scope_name(review, change.label, str(change.value))
    if measure.comparatives:
        text = f"{scope or review.candidate.name} is {amount} {measure.comparatives[is_more]}"
    else:
        text = f"{_title(change.path, measure)} is {amount} {'higher' if is_more else 'lower'}"
        text += f" for {scope}" if scope else ""
    text += f" ({counted(entry['pairs'], review.noun)})"
    if change.mostly:
        label, value, own = change.mostly
        amount = _amount(abs(own["mean_delta"]), own["ci95"], measure)
        way = (measure.comparatives or ("lower", "higher"))[is_more]
        scope, count = _scope_name(review, label, value), counted(own["pairs"], review.noun)
        return f"{text}, mostly in {scope}: {amount} {way} ({count})"
    return text + ("; the direction is clear, but not the size" if spans_zero(entry) else "")


def _some_titles(review: Review, paths: Iterable[str]) -> str:
    titles = list(dict.fromkeys(_title(path, review.declared[path]) for path in paths))
    # A title may hold a comma of its own, as "SDR, vocals" does.
    return "; ".join(titles[:_MOST_NAMED] + (["…"] if len(titles) > _MOST_NAMED else []))


def _change_point(review: Review, change: Change) -> Point:
    address = {"label": ": ".join(change.place)} if change.place else {}
    if change.deltas is not None:
        address["sort"] = change.path
        address.update({"order": "descending"} if change.entry["mean_delta"] > 0 else {})
    title = "Means and interval"
    if followers := change.followers:
        title = f"{with_verb(len(followers), 'measure', 'moves', 'move')} with it: "
        title += _some_titles(review, (own.path for own in followers))
    tag = change.verdict if change.verdict in ("worse", "better") else "changed"
    table = change_table([change, *followers], review.declared)
    return Point(tag, _sentence(review, change), table, title, address)


def _slight_points(review: Review) -> Iterator[Point]:
    if slight := [c for own in review.changes if own.is_slight for c in (own, *own.followers)]:
        count = len({change.path for change in slight})
        text = (
            f"{counted(count, 'measure')} changed slightly, by far less than {review.noun}s differ"
        )
        titles = _some_titles(review, (change.path for change in slight))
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
        title, interval = _title(path, review.declared[path]), entry["ci95"]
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


def _finding_points(review: Review, change: str) -> Iterator[Point]:
    for kind in (k for k in review.findings if k.change == change and k.severity != "notice"):
        what, count = f"{finding_words(kind.code)} {kind.severity}", len(kind.messages)
        if change == "appeared":
            tag, text = "new", f"{with_verb(count, review.noun, 'has', 'have')} a new {what}"
        else:
            subject = with_verb(count, review.noun, "no longer has", "no longer have")
            tag, text = "gone", f"{subject} {with_article(what)}"
        first = list(kind.messages.items())[:_MOST_EXAMPLES]
        examples = [(review.case_id(row), message) for row, message in first]
        yield Point(tag, text, address={"finding": kind.name}, examples=examples)


def _finding_notes(review: Review) -> Iterator[Point]:
    parts = [
        f"{finding_words(kind.code)} {kind.change} in {counted(len(kind.messages), review.noun)}"
        for kind in review.findings
        if kind.severity == "notice"
    ]
    if parts:
        yield Point("note", f"notices, which change no status: {joined(parts)}")
    old, new = (run["version"] for run in review.data["runs"].values())
    if review.findings and old != new:
        releases = f"the runs were measured by releases {old} and {new}"
        yield Point("note", f"{releases}, which can give the same input different findings")


def _step(review: Review, row: int, column: int) -> str:
    paired, path = review.moves.paired, review.moves.paths[column]
    measure, delta = paired.measures[path], abs(review.moves.deltas[row, column])
    ends = paired.before[row, column], paired.after[row, column]
    old, new = (format_estimate(end, (0.0, delta / 25)) for end in ends)
    return f"{_title(path, measure)} went from {old} to {new} {measure.unit}".rstrip()


def _example(review: Review, row: int, scores: FloatArray) -> tuple[str, str]:
    """Return a case's id and its largest steps, one for each of a few units."""
    by_unit: dict[str, int] = {}
    for column in np.argsort(-scores, kind="stable").tolist():
        if scores[column] >= scores.max() / 2:
            by_unit.setdefault(review.declared[review.moves.paths[column]].unit, column)
    columns = list(by_unit.values())[:_MOST_STEPS]
    return review.case_id(row), "; ".join(_step(review, row, column) for column in columns)


def _untold_scores(review: Review) -> tuple[FloatArray, FloatArray]:
    """Return the cases' scores without what another point says, and their peers' usual largest."""
    moves, groups = review.moves, review.pairing.groups
    scores = np.where(moves.sizes >= _OUTLIER_SIZE, moves.scores, 0.0)
    is_told = np.zeros(len(scores), bool)
    for kind in (kind for kind in review.findings if kind.severity != "notice"):
        scores[list(kind.messages)] = 0
    rest = moves.scores.copy()
    columns = {path: column for column, path in enumerate(moves.paths)}
    for change in (c for own in review.changes for c in (own, *own.followers)):
        if change.path in columns and not change.is_slight:
            rows = groups[change.label][str(change.value)] if change.label else slice(None)
            scores[rows, columns[change.path]] = rest[rows, columns[change.path]] = 0
            is_told[rows] = True
    # Cases with a told change have had their scores cleared, and would make the others stand out.
    others = rest if is_told.all() else rest[~is_told]
    typical = np.full(len(scores), np.median(others.max(axis=1, initial=0.0)))
    # A change of one genre has side effects in all its cases, which makes none of them an outlier.
    for label, value in {own.place for own in review.changes if own.place and not own.is_slight}:
        rows = groups[label][value]
        typical[rows] = np.maximum(typical[rows], np.median(rest[rows].max(axis=1, initial=0.0)))
    return scores, typical


def _outlier_points(review: Review) -> Iterator[Point]:
    """Yield the cases that moved far more than most, for a reason that no other point gives."""
    scores, typical = _untold_scores(review)
    largest = scores.max(axis=1, initial=0.0)
    stands_out = largest >= np.maximum(_OUTLIER_SCORE, _OUTLIER_RATIO * typical)
    order = np.argsort(-largest, kind="stable")
    rows = order[stands_out[order]].tolist()
    if rows:
        yield Point(
            "moved",
            f"{counted(len(rows), review.noun)} moved far more than the others",
            address={"status": "moved"},
            examples=[_example(review, row, scores[row]) for row in rows[:_MOST_EXAMPLES]],
        )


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
    examples = [_example(review, row, review.moves.scores[row]) for row in rows[:_MOST_NAMED]]
    return Point("note", text, examples=examples)


def _named(ids: Sequence[str]) -> str:
    return ", ".join(ids[:_MOST_NAMED]) + (", …" if len(ids) > _MOST_NAMED else "")


def _lost_titles(review: Review, row: int) -> str:
    paths = [review.moves.paths[column] for column in review.moves.lost(row)]
    return _some_titles(review, sorted(paths, key=lambda path: path not in review.chief))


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
        text = f"{subject} only in the baseline: {_named(cases['removed'])}"
        yield Point("warn", text, address={"status": "removed"})
    if cases["added"]:
        text = f"{with_verb(len(cases['added']), noun, 'is', 'are')} only in the candidate"
        text += f", of which {len(cases['added_failing'])} failed" if cases["added_failing"] else ""
        yield Point(
            "new" if cases["added_failing"] else "note", f"{text}: {_named(cases['added'])}"
        )


def _reason(review: Review, gates: Sequence[GateVerdict]) -> str:
    old, new = review.baseline.name, review.candidate.name
    if failed := sum(not gate["passed"] for gate in gates):
        return f"{new} fails {failed} of {counted(len(gates), 'gate')} against {old}."
    if gates:
        return f"{new} holds every gate against {old}."
    return f"no gate was set, so {new} was compared with {old} but not judged."


def comparison_verdict(review: Review, rows: Sequence[Row]) -> Verdict:
    """Return passed or failed, then the changes from the gravest to the mildest."""
    gates = review.data["gates"]
    told = [_change_point(review, change) for change in review.changes if not change.is_slight]
    outliers = list(_outlier_points(review))
    points = [
        *shortened(list(_gate_points(review)), _MOST_GATES, "failed gate"),
        *shortened([point for point in told if point.tag != "better"], _MOST_CHANGES, "change"),
        *shortened(list(_finding_points(review, "appeared")), _MOST_KINDS, "new finding"),
        *outliers,
        *_coverage_points(review),
        *shortened(list(_set_points(review, rows)), _MOST_CHANGES, "set measure"),
        *shortened([point for point in told if point.tag == "better"], _MOST_CHANGES, "gain"),
        *shortened(list(_finding_points(review, "vanished")), _MOST_KINDS, "vanished finding"),
        *_slight_points(review),
        *_finding_notes(review),
    ]
    is_told = review.changes or outliers or any(k.severity != "notice" for k in review.findings)
    if review.moves.paths and not is_told:
        points.append(_no_change_point(review))
    passed = all(gate["passed"] for gate in gates)
    return Verdict(passed, bool(gates), _reason(review, gates), points)
