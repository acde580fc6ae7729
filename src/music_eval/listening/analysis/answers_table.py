"""Everything that raters entered: the long table of answers, and their notes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from music_eval.listening.analysis.panel import SHARE_OF_A, Panel, Rating
from music_eval.listening.study import Data
from music_eval.reports.csv_table import csv_text
from music_eval.reports.sections import CellValue, DataTable

_CHOICES: dict[float | None, str] = {share: choice for choice, share in SHARE_OF_A.items()}


def _rated(rating: Rating) -> list[CellValue]:
    if rating.other is None:
        return [rating.clip.system, rating.value]
    choice = _CHOICES.get(rating.value)
    preferred = {"A": rating.clip.system, "B": rating.other.system}.get(choice or "")
    return [rating.clip.system, rating.other.system, choice, preferred]


def answers_csv(panel: Panel, excluded: Mapping[str, Sequence[str]]) -> str:
    """Return a row for each rating, including those that results leave out."""
    labels = sorted({name for rating in panel.ratings for name, _ in rating.clip.labels})
    rated = ("system_a", "system_b", "rating", "preferred")
    columns = [
        *("rater_id", "trial_id", "role", "item", "criterion"),
        *(rated if panel.method == "ab" else ("system", "rating")),
        *("listened_seconds", "note", "counted", "excluded_because"),
        *(f"labels.{name}" for name in labels),
    ]
    rows: list[list[CellValue]] = [
        [
            *(rating.rater, rating.trial, rating.role, rating.clip.case_id, rating.criterion),
            *_rated(rating),
            rating.listened_seconds,
            rating.note,
            rating.role == "test" and rating.rater not in excluded,
            "; ".join(excluded.get(rating.rater, ())),
            *map(dict(rating.clip.labels).get, labels),
        ]
        for rating in panel.ratings
    ]
    return csv_text(DataTable(columns, rows))


def notes(panel: Panel) -> list[Data]:
    """Return each note once, with the systems that it may be about."""
    found: dict[tuple[str, str, str], Data] = {}
    for rating in (rating for rating in panel.ratings if rating.note):
        entry = {"rater_id": rating.rater, "item": rating.clip.case_id, "note": rating.note}
        own = found.setdefault((rating.rater, rating.trial, rating.note), {**entry, "systems": []})
        for clip in filter(None, (rating.clip, rating.other)):
            if clip.system and clip.system not in own["systems"]:
                own["systems"].append(clip.system)
    return list(found.values())
