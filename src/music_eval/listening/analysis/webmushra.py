"""The results that webMUSHRA writes as ``mushra.csv``, and that pymushra exports."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError, UsageError, quoted, read_each, suggestion
from music_eval.core.rules import folded
from music_eval.core.text import StrPath
from music_eval.core.wording import joined
from music_eval.io.tables import TextTable, column_key, parse_number, read_table
from music_eval.listening.analysis.panel import Clip, Panel, Rating
from music_eval.listening.criteria import DEFAULTS
from music_eval.listening.study import CONTROLS, MUSHRA_SCALE, REFERENCE, Scale

_REQUIRED = ("trial_id", "rating_stimulus", "rating_score")
_NOT_A_RATER = (*_REQUIRED, "session_test_id", "rating_time", "rating_comment")
_PYMUSHRA = {
    "wm_id": "trial_id",
    "wm_testid": "session_test_id",
    "questionaire_uuid": "session_uuid",
    **{f"responses_{name}": f"rating_{name}" for name in ("stimulus", "score", "time", "comment")},
}
(_CRITERION,) = DEFAULTS["mushra"]
_NONE = "none"
# Only the test's configuration says what a page or a signal is, so these names are asked about.
_LIKE_TRAINING = re.compile(r"training|practi[cs]e|warm.?up|familiari[sz]|^train[\W\d_]*$")
_LIKE_REFERENCE = re.compile(r"hidden|^(ref|reference|orig|original|gt|ground.?truth)$")
# No panel that had 100 points keeps to the lowest ten.
_SHORT_SCALES = (5, 7, 10)


@dataclass(frozen=True)
class TableLayout:
    """What the organiser says of a table; `analyze_listening_study` describes each field."""

    rater_column: str | None = None
    training_pages: Sequence[str] | None = None
    hidden_reference: str | None = None


@dataclass(frozen=True)
class _Row:
    path: StrPath
    line: int
    test: str
    rater: str
    page: str
    signal: str
    score: float
    note: str


def is_table(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (".csv", ".tsv", ".txt") and not Path(path).is_dir()


def _rater_column(table: TextTable, named: str | None, path: StrPath) -> str:
    column = "session_uuid" if named is None else column_key(named)
    # Some builds of webMUSHRA write the heading session_uuid, and nothing under it.
    filled = [n for n in table.columns if any(row.get(n) for _, row in table.rows)]
    for name in (column, _PYMUSHRA.get(column, column)):
        if name in (filled if named is None and filled else table.columns):
            return name
    others = [table.headings[name] for name in filled if name not in _NOT_A_RATER]
    choice = f"one of: {', '.join(others)}" if others else "a column that you add"
    if named is None:
        cause = f"has no session_uuid to tell raters apart; give --rater-column with {choice}"
    else:
        cause = f"has no column {quoted(named)}{suggestion(named, others) or f'; use {choice}'}"
    raise InputError(cause, path)


def _row(path: StrPath, line: int, cells: dict[str, str], table: TextTable, rater: str) -> _Row:
    columns = (rater, "trial_id", "rating_stimulus")
    for column in columns:
        if not cells[column]:
            heading = quoted(table.headings[column])
            raise InputError(f"{heading} is empty; fill it in, or remove the row")
    score = parse_number(cells["rating_score"])
    if score is None or not MUSHRA_SCALE["low"] <= score <= MUSHRA_SCALE["high"]:
        heading, found = quoted(table.headings["rating_score"]), quoted(cells["rating_score"])
        raise InputError(f"{heading} must be a number from 0 to 100; found {found}")
    who, page, signal = (cells[column] for column in columns)
    test, note = cells.get("session_test_id", ""), cells.get("rating_comment", "")
    return _Row(path, line, test, who, page, signal, score, note)


def _rows(path: StrPath, rater_column: str | None) -> list[_Row]:
    table = read_table(path, required=_REQUIRED, aliases=_PYMUSHRA)
    column = _rater_column(table, rater_column, path)
    # pymushra exports the pages of every type together.
    rated = [(line, row) for line, row in table.rows if row.get("wm_type", "mushra") == "mushra"]
    if not rated:
        raise InputError("has a header but no MUSHRA ratings", path)
    numbered = ((line, (line, cells)) for line, cells in rated)
    return read_each(numbered, lambda row: _row(path, *row, table, column), path)


def _spellings(names: Sequence[str]) -> dict[str, str]:
    """Return each name as it is compared → as it is first written."""
    return {folded(name): name for name in reversed(names)}


def _declared(given: Sequence[str], known: Collection[str], flag: str) -> set[str]:
    names = {folded(name) for name in given} - {_NONE, ""}
    for name in sorted(names.difference(known)):
        hint = suggestion(name, known)
        raise UsageError(f"{flag} names {quoted(name)}, which is not in the file{hint}")
    return names


def _training_pages(pages: dict[str, str], given: Sequence[str] | None, path: StrPath) -> set[str]:
    if given is not None:
        return _declared(given, pages, "--training-pages")
    if alike := sorted(page for name, page in pages.items() if _LIKE_TRAINING.search(name)):
        raise InputError(
            f"{joined(list(map(quoted, alike)))} may be for training, which must not count; pass "
            f"--training-pages {quoted(','.join(alike), 1000)} if so, or --training-pages "
            f"{_NONE} to count every page",
            path,
        )
    return set()


def _hidden_reference(signals: dict[str, str], given: str | None, path: StrPath) -> str | None:
    if given is not None:
        return next((signals[n] for n in _declared([given], signals, "--hidden-reference")), None)
    alike = (own for name, own in signals.items() if _LIKE_REFERENCE.search(name))
    for name in sorted(set(alike) - {REFERENCE}):
        if "anchor" not in folded(name):
            raise InputError(
                f"{quoted(name)} may be the hidden reference, which must not compete; pass "
                f"--hidden-reference {quoted(name)} if so, and otherwise --hidden-reference "
                f"{REFERENCE if REFERENCE in signals else _NONE}",
                path,
            )
    return signals.get(REFERENCE)


def _scale(scores: Collection[float]) -> Scale:
    """Return MUSHRA's scale, or the shortest usual one that holds scores which fit one."""
    high = next((top for top in _SHORT_SCALES if max(scores) <= top), None)
    return MUSHRA_SCALE if high is None else Scale(low=int(min(scores) >= 1), high=high, labels=[])


def read_webmushra(paths: Sequence[StrPath], layout: TableLayout) -> Panel:
    """Return the panel in one or more files. Questionnaire columns are not carried over."""
    rows = [row for path in paths for row in _rows(path, layout.rater_column)]
    raters, pages = _spellings([r.rater for r in rows]), _spellings([r.page for r in rows])
    signals = _spellings([row.signal for row in rows])
    signals.update({name: name for name in CONTROLS if name in signals})
    training = _training_pages(pages, layout.training_pages, paths[0])
    ratings, seen = [], set()
    for row in rows:
        rater, page = raters[folded(row.rater)], pages[folded(row.page)]
        clip = Clip(signals[folded(row.signal)], page, page)
        role = "practice" if folded(page) in training else "test"
        if role == "test" and (rater, clip) in seen:
            raise InputError(
                f"{quoted(row.rater)} rates {quoted(row.signal)} in {quoted(row.page)} a second "
                "time; if these are two people, give a --rater-column that tells them apart, and "
                "otherwise remove the rows of the repeated page or session",
                row.path,
                row.line,
            )
        seen.add((rater, clip))
        ratings.append(Rating(rater, page, role, clip, _CRITERION, row.score, row.note))
    tests = list(dict.fromkeys(row.test for row in rows))
    title = ", ".join(filter(None, tests))
    rated = {folded(r.clip.system): r.clip.system for r in ratings if r.role == "test"}
    reference = _hidden_reference(rated, layout.hidden_reference, paths[0])
    others = (own for name, own in rated.items() if name == REFERENCE or "anchor" in name)
    pooled = f"the ratings come from {len(tests)} tests, which are pooled: {title}"
    return Panel(
        method="mushra",
        study_id=title,
        title=title or "MUSHRA study",
        criteria=[_CRITERION],
        scale=_scale([row.score for row in rows]),
        ratings=ratings,
        # webMUSHRA writes a session only when it is over.
        finished={rating.rater: True for rating in ratings},
        hidden_reference=reference,
        controls=sorted(filter(None, {reference, *others})),
        warnings=[pooled] if len(tests) > 1 else [],
    )
