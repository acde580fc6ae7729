"""The output of the benchmarks' own scorers, under their own keys."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from music_eval.core.case import Case
from music_eval.core.records import Fields, Record
from music_eval.kinds.questions.question import LETTERS
from music_eval.kinds.questions.scores import interval_scores

_TYPES = {"TSG": "type1", "LTR": "type2", "TAD": "type3", "GTO": "type4", "MTR": "type5"}


class Scored:
    """A case with the values of ``qa`` and, if it ran, of ``qa_clapscore``.

    `official` holds the official scores of its task, and `facts` the benchmark's other columns.
    """

    def __init__(self, case: Case, metrics: Fields) -> None:
        self.case = case
        self.qa: Fields = metrics["qa"]
        self.clap: Fields = metrics.get("qa_clapscore", {})
        self.official: Fields = self.qa["official"][self.qa["task"].lower()]
        self.facts: Fields = case["question"].get("row") or {}


def _counts(scores: Sequence[Fields]) -> Record:
    correct = sum(score["accuracy"] for score in scores)
    unanswered = sum(not score["answered"] for score in scores)
    return {
        "total_questions": len(scores),
        "correct": correct,
        "accuracy": correct / len(scores) if scores else None,
        "unanswered": unanswered,
        "unanswered_rate": unanswered / len(scores) if scores else None,
    }


def _tally(rows: Sequence[Scored]) -> Record:
    return _counts([row.official for row in rows])


def _tally_by(rows: Sequence[Scored], key: str) -> dict[str, Record]:
    groups: dict[str, list[Fields]] = {}
    for row in rows:
        values = row.facts.get(key) or row.case.labels.get(key, ())
        for value in set(map(str, values)) if isinstance(values, (list, tuple)) else [str(values)]:
            groups.setdefault(value, []).append(row.official)
    return {value: _counts(scores) for value, scores in sorted(groups.items())}


def muchomusic_results(rows: Sequence[Scored]) -> tuple[Record, list[Record]]:
    """Return what the official script prints, with the counts behind it, and each row's reading."""
    exact = {"overall": _tally(rows), "by_genre": _tally_by(rows, "genre")}
    printed: Record = {
        "accuracy": round(exact["overall"]["accuracy"], 2),
        "IFR": round(1 - exact["overall"]["unanswered_rate"], 2),
    }
    for key in ("knowledge", "reasoning"):
        exact[key] = _tally([row for row in rows if key in row.case.labels])
        exact[f"by_{key}"] = _tally_by(rows, key)
        printed[key] = {
            "overall": exact[key]["accuracy"] and round(exact[key]["accuracy"], 2),
            "finegrained": {
                name: round(group["accuracy"], 2) for name, group in exact[f"by_{key}"].items()
            },
        }
    readings = [
        {
            "row": number,
            "extracted_index": LETTERS.find(row.qa["official_reading"] or "?"),
            "correct_index": LETTERS.index(row.qa["reference"]),
            "correct": row.official["accuracy"],
        }
        for number, row in enumerate(rows)
    ]
    return {**printed, "unrounded": exact}, readings


def mmau_results(rows: Sequence[Scored]) -> tuple[Record, list[Record]]:
    """Return the accuracies that MMAU's and MMAR's scorers print, and each row's verdict."""
    counted = [row for row in rows if row.qa["state"] != "missing"]
    summary: Record = {"overall": _tally(counted), "rows_without_reply": len(rows) - len(counted)}
    for key in ("task", "modality", "difficulty", "category", "sub-category"):
        if any(key in row.facts for row in counted):
            summary[f"by_{key}"] = _tally_by([row for row in counted if key in row.facts], key)
    return summary, [{"id": r.case.id, "match": int(r.official["accuracy"])} for r in counted]


def _mustbench_row(row: Scored) -> Record:
    task, reading, truth = row.qa["task"], row.qa["official_reading"], row.qa["reference"]
    head = {
        "id": row.facts.get("id", row.case.id),
        "task": task,
        "type": _TYPES[task],
        "track_id": row.facts.get("track_id"),
    }
    if task == "TSG":
        error = row.official.get("error_seconds")
        return {
            **head,
            "reference_seconds": truth,
            "prediction_seconds": reading,
            "absolute_error_seconds": error,
            "hit_at_3s": row.official["hit"],
        }
    if task == "TAD":
        return {
            **head,
            "references": truth,
            "prediction": reading or "",
            "meteor": row.official["meteor"],
            "clapscore": row.clap.get("official_clapscore"),
            "clap_audio_path": row.case.written_path("audio") if row.clap else None,
            **{
                f"clap_clip_{end}_seconds": row.clap.get(f"clip_{end}_seconds")
                for end in ("start", "end")
            },
        }
    if task == "MTR":
        scores = interval_scores(reading or [], truth)
        return {
            **head,
            "reference_intervals_seconds": truth,
            "prediction_intervals_seconds": reading or [],
            **{f"temporal_{key}": scores[key] for key in ("iou", "precision", "recall", "f1")},
            "intersection_duration_seconds": scores["shared_seconds"],
            "reference_duration_seconds": scores["true_seconds"],
            "prediction_duration_seconds": scores["predicted_seconds"],
        }
    return {**head, "reference": truth, "prediction": reading, "correct": row.official["accuracy"]}


def _statistics(values: Sequence[float | None]) -> Record | None:
    known = [value for value in values if value is not None]
    figures: dict[str, Callable[[Any], Any]] = {
        "count": len,
        "mean": statistics.fmean,
        "median": statistics.median,
        "std": statistics.pstdev,
        "min": min,
        "max": max,
    }
    if not known or len(known) < len(values):
        return None
    return {name: figure(known) for name, figure in figures.items()}


def _task_summary(
    task: str, rows: Sequence[Record], tolerance: float, clap: Fields | None
) -> Record:
    def column(key: str) -> list[Any]:
        return [row[key] for row in rows]

    head = {"task": task, "total": len(rows)}
    if task == "TSG":
        errors = [error for error in column("absolute_error_seconds") if error is not None]
        spread = _statistics(errors) or {}
        return {
            **head,
            "metric": "Hit@3s",
            "parsed_predictions": len(errors),
            "hit_count": sum(column("hit_at_3s")),
            "hit_at_3s": statistics.fmean(column("hit_at_3s")),
            "tolerance_seconds": tolerance,
            **{f"{key}_absolute_error_seconds": spread.get(key) for key in ("mean", "median")},
        }
    if task == "TAD":
        return {
            **head,
            "metrics": {key: _statistics(column(key)) for key in ("meteor", "clapscore")},
            "meteor_backend": "exact-token METEOR without stemming or synonyms",
            "clap": {
                "skipped": clap is None,
                "model": clap and clap["checkpoint"],
                "device": clap and clap["device"],
                "window": clap and "10 s on either side of the queried time, with fixed crops",
            },
        }
    if task == "MTR":
        return {
            **head,
            "parsed_predictions": sum(map(bool, column("prediction_intervals_seconds"))),
            **{
                f"macro_temporal_{k}": statistics.fmean(column(f"temporal_{k}"))
                for k in ("iou", "f1", "precision", "recall")
            },
            "interval_definition": "[start, end), duration=end-start",
        }
    parsed, correct = sum(map(bool, column("prediction"))), sum(column("correct"))
    return {
        **head,
        "metric": "Accuracy",
        "parsed_predictions": parsed,
        "correct": correct,
        "accuracy": correct / len(rows),
    }


def mustbench_results(
    rows: Sequence[Scored],
    passed_over: int,
    tolerance: float,
    clap_options: Mapping[str, Any] | None,
) -> tuple[Record, list[Record]]:
    """Return the official summary, and its rows grouped by task."""
    listed = sorted(map(_mustbench_row, rows), key=lambda row: row["type"])
    counts = Counter(row["task"] for row in listed)
    return {
        "total_input_rows": len(rows) + passed_over,
        "total_rows": len(rows),
        "task_mapping": _TYPES,
        "selected_tasks": sorted(counts),
        "task_counts": dict(counts),
        "metrics": {
            _TYPES[task]: _task_summary(
                task, [r for r in listed if r["task"] == task], tolerance, clap_options
            )
            for task in counts
        },
    }, listed
