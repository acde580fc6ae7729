"""The results that webMUSHRA writes as ``mushra.csv``."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from music_eval.core.errors import InputError, InputErrors, located, quoted, suggestion
from music_eval.core.text import StrPath
from music_eval.io.tables import TextTable, column_key, parse_number, read_table
from music_eval.listening.analysis.panel import Clip, Panel, Rating
from music_eval.listening.criteria import DEFAULTS
from music_eval.listening.study import CONTROLS, MUSHRA_SCALE

_REQUIRED = ("trial_id", "rating_stimulus", "rating_score")
_NOT_A_RATER = (*_REQUIRED, "session_test_id", "rating_time", "rating_comment")
(_CRITERION,) = DEFAULTS["mushra"]


def is_table(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", ".txt") and not Path(path).is_dir()


def _rater_column(table: TextTable, named: str | None, path: StrPath) -> str:
    column = "session_uuid" if named is None else column_key(named)
    if column in table.columns:
        return column
    others = [table.headings[name] for name in table.columns if name not in _NOT_A_RATER]
    choice = f"one of: {', '.join(others)}" if others else "a column that you add"
    if named is None:
        cause = f"has no session_uuid to tell raters apart; give --rater-column with {choice}"
    else:
        cause = f"has no column {quoted(named)}{suggestion(named, others) or f'; use {choice}'}"
    raise InputError(cause, path)


def _rating(row: dict[str, str], rater_column: str) -> Rating:
    for column in (rater_column, "trial_id", "rating_stimulus"):
        if not row[column]:
            raise InputError(f"{quoted(column)} is empty; fill it in, or remove the row")
    score = parse_number(row["rating_score"])
    if score is None or not MUSHRA_SCALE["low"] <= score <= MUSHRA_SCALE["high"]:
        found = quoted(row["rating_score"])
        raise InputError(f'"rating_score" must be a number from 0 to 100; found {found}')
    trial, stimulus = row["trial_id"], row["rating_stimulus"]
    system = stimulus.lower() if stimulus.lower() in CONTROLS else stimulus
    clip, note = Clip(system, trial, trial), row.get("rating_comment", "")
    return Rating(row[rater_column], trial, "test", clip, _CRITERION, score, note)


def _rows(path: StrPath, rater_column: str | None) -> Iterator[tuple[int, str, Rating]]:
    """Yield each rating with its line and the name of its test."""
    table = read_table(path, required=_REQUIRED)
    column, errors = _rater_column(table, rater_column, path), []
    if not table.rows:
        raise InputError("has a header but no ratings", path)
    for line, row in table.rows:
        try:
            with located(path, line):
                rating = _rating(row, column)
        except InputError as error:
            errors.append(error)
        else:
            yield line, row.get("session_test_id", ""), rating
    if errors:
        raise InputErrors(errors)


def read_webmushra(paths: Sequence[StrPath], rater_column: str | None) -> Panel:
    """Return the panel in one or more files. Questionnaire columns are not carried over."""
    ratings: dict[tuple[str, Clip], Rating] = {}
    tests: dict[str, None] = {}
    for path in paths:
        for line, test, rating in _rows(path, rater_column):
            if (rating.rater, rating.clip) in ratings:
                raise InputError(
                    f"{quoted(rating.rater)} rates {quoted(rating.clip.system)} in "
                    f"{quoted(rating.trial)} a second time; if these are two people, give a "
                    "--rater-column that tells them apart, and otherwise remove the rows of the "
                    "training page or of the repeated session",
                    path,
                    line,
                )
            ratings[rating.rater, rating.clip] = rating
            tests[test] = None
    title = ", ".join(filter(None, tests))
    return Panel(
        method="mushra",
        study_id=title,
        title=title or "MUSHRA study",
        criteria=[_CRITERION],
        scale=MUSHRA_SCALE,
        ratings=list(ratings.values()),
        # webMUSHRA writes a session only when it is over.
        finished={rater: True for rater, _ in ratings},
        warnings=[f"the ratings come from {len(tests)} tests, which are pooled: {title}"]
        if len(tests) > 1
        else [],
    )
