"""What a QA report shows: both readings side by side, and where they part."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from music_eval.core.views import Estimate, Estimates, Lanes, Spans
from music_eval.core.wording import counted
from music_eval.kinds.questions.official_results import Scored
from music_eval.kinds.questions.question import (
    ANSWERED_IN_WORDS,
    LETTERS,
    TASKS,
    parse_question,
    question_key,
)
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Section, format_interval
from music_eval.stats.bootstrap import mean_interval

_SHOWN = {
    "choice": ("accuracy",),
    "time": ("hit",),
    "text": ("meteor",),
    "intervals": ("iou", "f1"),
}
_BREAKDOWNS = (
    *("dimension", "knowledge", "reasoning", "genre", "qa_type", "domain", "difficulty"),
    *("category", "sub_category", "model"),
)
_CHOOSERS = {
    "reference": "right answer",
    "reading": "chosen",
    "official_reading": "chosen, officially",
}
_MOST_PLOTTED = 40
_MOST_SHOWN_OPEN = 20


def _score_rows(measures: Mapping[str, Any], *extra: str) -> Iterator[list[Any]]:
    for task, kind in TASKS.items():
        for score in (*_SHOWN[kind], *extra):
            if ours := measures.get(f"qa.{task.lower()}.{score}"):
                theirs = measures[f"qa.official.{task.lower()}.{score}"]
                chance = measures.get(f"qa.{task.lower()}.chance") if score == "accuracy" else None
                figures = [
                    f for s in (ours, theirs) for f in (s["mean"], format_interval(s["ci95"]))
                ]
                yield [task, score, ours["n"], *figures, chance and chance["mean"]]


def _score_table(
    first: Sequence[str], rows: Sequence[Sequence[Any]], caption: str = ""
) -> DataTable:
    heads = ["Task", "Score", "n", "Ours", "95 % interval", "Official", "95 % interval", "Chance"]
    return DataTable([*first, *heads], rows, caption)


def _breakdowns(report: ReportRecord) -> Iterator[Section]:
    for label in (label for label in _BREAKDOWNS if len(report.groups.get(label, ())) > 1):
        groups = report.groups[label]
        rows: list[list[Any]] = [
            [value, *row]
            for value, group in groups.items()
            for row in _score_rows(group["measures"])
        ]
        estimates = []
        for value, task, score, count, mean, *_ in rows[:_MOST_PLOTTED]:
            summary = groups[value]["measures"][f"qa.{task.lower()}.{score}"]
            low, high = summary["ci95"] or (None, None)
            estimates.append(Estimate(value, mean, low, high, note=f"{task} {score}, n = {count}"))
        chances = {row[-1] for row in rows}
        plot = Estimates(
            "Our reading; a dashed line is chance",
            estimates,
            reference=chances.pop() if len(chances) == 1 else None,
        )
        yield Section(f"Scores by {label}", [plot, _score_table([label], rows)])


def letter_counts(rows: Sequence[Scored]) -> dict[str, dict[str, dict[str, int]]]:
    """Return task → who → letter → count, for the right answers and for both readings."""
    counts: dict[str, dict[str, dict[str, int]]] = {}
    for task in (task for task, kind in TASKS.items() if kind == "choice"):
        if own := [row.qa for row in rows if row.qa["task"] == task]:
            counts[task] = {
                key: dict(sorted(Counter(qa[key] or "none" for qa in own).items()))
                for key in _CHOOSERS
            }
    return counts


def _chosen_text(row: Scored) -> str | None:
    letter = row.qa["reading"]
    return letter and parse_question(row.case["question"]).options[LETTERS.index(letter)]


def order_consistency(rows: Sequence[Scored]) -> dict[str, Any] | None:
    """Return how often a question asked in several option orders gets one answer in all."""
    groups: dict[tuple[Any, ...], list[Scored]] = {}
    for row in (row for row in rows if row.qa["task"] == "MCQ"):
        key = (row.case.source, row.case.labels.get("model"), *question_key(row.case["question"]))
        groups.setdefault(key, []).append(row)
    turned = [
        own
        for own in groups.values()
        if len(own) > 1 and len({str(row.case["question"].get("order")) for row in own}) > 1
    ]
    if not turned:
        return None
    chosen = [set(map(_chosen_text, own)) for own in turned]
    shares = {
        "same_answer": [len(texts) == 1 and None not in texts for texts in chosen],
        "always_right": [all(row.qa["mcq"]["accuracy"] for row in own) for own in turned],
    }
    found: dict[str, Any] = {"questions": len(turned)}
    for name, values in shares.items():
        interval = mean_interval(values, (own[0].case.source for own in turned))
        found[name] = {
            "mean": sum(values) / len(values),
            "ci95": interval and [interval.low, interval.high],
        }
    return found


def _interval_plot(rows: Sequence[Scored]) -> Iterator[Section]:
    shown = [row for row in rows if row.qa["task"] == "MTR"][:_MOST_PLOTTED]

    def spans(name: str, key: str, lift: float, tone: Any) -> Spans:
        found = [
            (*span, lane + lift)
            for lane, row in enumerate(shown)
            for span in (row.qa[key] or ())[:50]
        ]
        starts, ends, lanes = zip(*found, strict=True) if found else ((), (), ())
        return Spans(name, starts, ends, lanes, tone)

    if shown:
        marks = [
            spans("true", "reference", -0.12, "good"),
            spans("predicted", "reading", 0.12, "plain"),
        ]
        plot = Lanes(
            f"The first {counted(len(shown), 'row')}", marks, [row.case.id for row in shown]
        )
        yield Section("Predicted against true intervals", [plot])


def _short(value: Any) -> str | None:
    text = value if isinstance(value, str) else json.dumps(value)
    return None if value is None else text if len(text) <= 200 else f"{text[:99]}…{text[-100:]}"


def _scores(report: ReportRecord, summary: Mapping[str, Any], rows: Sequence[Scored]) -> Section:
    states = ", ".join(f"{count} {state}" for state, count in summary["states"].items())
    caption = f"Rows: {states}. All stay in our denominator. Intervals resample tracks."
    if ambiguous := len(summary["ambiguous"]):
        caption += f" Of the unanswered, {ambiguous} could be either a letter or an option."
    if summary["states"]["missing"] and rows[0].qa["task"] in ANSWERED_IN_WORDS:
        caption += " The official score leaves out the missing rows."
    table = _score_table([], list(_score_rows(report.measures, "answered")), caption)
    return Section("Scores", [table], printed=True)


def _consistency(found: Mapping[str, Any] | None) -> Iterator[Section]:
    if found:
        shares = {name.replace("_", " "): found[name] for name in ("same_answer", "always_right")}
        cells = [
            [name, found["questions"], share["mean"], format_interval(share["ci95"])]
            for name, share in shares.items()
        ]
        table = DataTable(["In every order", "Questions", "Share", "95 % interval"], cells)
        yield Section("Consistency across option orders", [table])


def _differences(rows: Sequence[Scored]) -> Iterator[Section]:
    keys = ("response", "official_reading", "reading", "rule", "reference")
    misread = (row for row in rows if row.qa["misread"])
    if cells := [[row.case.id, *(_short(row.qa[key]) for key in keys)] for row in misread]:
        table = DataTable(["Row", "Reply", "Official", "Ours", "Our rule", "Right"], cells)
        title = f"Where the readings differ ({len(cells)})"
        yield Section(title, [table], collapsed=len(cells) > _MOST_SHOWN_OPEN)


def _letter_bias(counts: Mapping[str, Mapping[str, Mapping[str, int]]]) -> Iterator[Section]:
    letters = sorted({letter for own in counts.values() for who in own.values() for letter in who})
    cells: list[list[Any]] = [
        [task, _CHOOSERS[key], *(who.get(letter, 0) for letter in letters)]
        for task, own in counts.items()
        for key, who in own.items()
    ]
    if cells:
        yield Section("Letter bias", [DataTable(["Task", "Rows", *letters], cells)])


def qa_sections(
    report: ReportRecord, summary: Mapping[str, Any], rows: Sequence[Scored]
) -> Iterator[Section]:
    """Yield the sections for a report and its ``qa`` entry."""
    yield _scores(report, summary, rows)
    yield from _consistency(summary["order_consistency"])
    yield from _differences(rows)
    yield from _letter_bias(summary["letters"])
    yield from _breakdowns(report)
    yield from _interval_plot(rows)
