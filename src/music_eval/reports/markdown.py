"""Markdown in which users' text stays text, within the size of a pull-request comment."""

from __future__ import annotations

import contextlib
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from music_eval.core.text import printable
from music_eval.core.wording import counted, first_few
from music_eval.reports.sections import (
    CellValue,
    DataTable,
    Notice,
    Point,
    Section,
    Verdict,
    format_cell,
)
from music_eval.reports.wording import MOST_POINTS, shortened

COMMENT_BYTES = 60_000
_RESERVED_BYTES = 400
_LONGEST_TEXT = 500
_MOST_EXAMPLES = 3
_MOST_FOLDED_ROWS = 6
_FOLD_END = "</details>\n"
_ISSUE_SIGN = re.compile(r"(?<!&)#(?=\d)")
_SPECIAL = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=]|^-(?!\d)|(?<=://)|(?<=www)(?=\.)"
)
# A zero-width space after @ and # keeps GitHub from notifying a user or linking an issue.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})
_TAG_ENTITIES = {**_ENTITIES, **str.maketrans({"[": "&#91;", "`": "&#96;"})}


def escape_whole(text: str) -> str:
    """Return one line of text that no Markdown renderer will act on."""
    safe = _ISSUE_SIGN.sub("#&#8203;", printable(text).translate(_ENTITIES))
    return _SPECIAL.sub(lambda match: f"\\{match.group()}" if match.group() else "&#8203;", safe)


def escape(text: str) -> str:
    """Return `escape_whole` of a text that is cut short if it is long."""
    return escape_whole(text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…")


def _cell(value: CellValue) -> str:
    text = format_cell(value)
    return text if type(value) in (int, float) else escape(text)


def table_row(cells: Iterable[CellValue]) -> str:
    return "| " + " | ".join(map(_cell, cells)) + " |\n"


def _is_number(cell: CellValue) -> bool:
    return isinstance(cell, int | float) and not isinstance(cell, bool)


def table_head(columns: Sequence[str], first_rows: Sequence[Sequence[CellValue]] = ()) -> str:
    """Return the heading and rule; columns of numbers are right-aligned."""
    numeric = [any(_is_number(row[i]) for row in first_rows) for i in range(len(columns))]
    return (
        table_row(columns) + "|" + "".join("--:|" if right else "---|" for right in numeric) + "\n"
    )


def _fold_start(title: str) -> str:
    """Markdown is not read inside the tag, so only HTML's own signs need escaping there."""
    text = _ISSUE_SIGN.sub("#&#8203;", printable(title[:_LONGEST_TEXT]).translate(_TAG_ENTITIES))
    return f"<details><summary>{text}</summary>\n\n"


def _point_item(point: Point) -> str:
    """Return a list item: the sentence, a few examples, and its details in a fold."""
    text = f"- **{point.tag}** {escape(point.text)}"
    if point.examples:
        names = list(dict.fromkeys(case_id for case_id, _ in point.examples))
        shown = [f"{escape(names[0])} ({escape(point.examples[0][1])})"]
        shown += map(escape, names[1:])
        text += f": {first_few(shown, _MOST_EXAMPLES)}"
    if not point.details:
        return text + "\n"
    rows = point.details.rows
    table = table_head(point.details.columns, rows[:_MOST_FOLDED_ROWS])
    table += "".join(map(table_row, rows[:_MOST_FOLDED_ROWS]))
    if len(rows) > _MOST_FOLDED_ROWS:
        table += f"\n*The page has {counted(len(rows) - _MOST_FOLDED_ROWS, 'more row')}.*\n"
    fold = f"{_fold_start(point.details_title)}{table}\n{_FOLD_END}"
    return f"{text}\n{textwrap.indent(fold, '  ')}"


class MarkdownPage:
    """A page that cuts long lists at whole items and says how many it left out."""

    def __init__(self, budget_bytes: int = COMMENT_BYTES) -> None:
        self._parts: list[str] = []
        self._room = budget_bytes - _RESERVED_BYTES
        self._parts_left_out = 0
        self._is_after_fold = False

    def add(self, markdown: str) -> bool:
        """Add Markdown that is already escaped, if it fits."""
        # HTML runs on to the next blank line. Folds follow one another without one.
        gap = "\n" if self._is_after_fold else ""
        fits = self._take(gap + markdown + "\n\n", self._room)
        self._parts_left_out += not fits
        return fits

    def _take(self, markdown: str, room: int) -> bool:
        size = len(markdown.encode(errors="backslashreplace"))
        if size <= room:
            self._parts.append(markdown)
            self._room -= size
            self._is_after_fold = markdown == _FOLD_END
        return size <= room

    def add_items(
        self, items: Iterable[str], count: int, noun: str, *, head: str = "", share: float = 0.5
    ) -> None:
        """Add as many of `count` items as fit into `share` of the room that is left."""
        floor = int(self._room * (1 - share)) + 100
        shown = 0
        for item in items:
            if not self._take(item if shown else head + item, self._room - floor):
                break
            shown += 1
        self._take("\n", self._room)
        if shown < count:
            self.add(f"*{counted(count - shown, f'more {noun}')} left out; report.json has all.*")

    def add_table(self, table: DataTable, *, share: float = 0.5) -> None:
        head = table_head(table.columns, table.rows[:20])
        self.add_items(map(table_row, table.rows), len(table.rows), "row", head=head, share=share)
        if table.caption:
            self.add(escape_whole(table.caption))

    def add_verdict(self, verdict: Verdict) -> None:
        self.add(f"**{verdict.word}:** {escape(verdict.reason)}")
        points = shortened(verdict.points, MOST_POINTS, "point")
        if points:
            self.add_items(map(_point_item, points), len(points), "point")

    @contextlib.contextmanager
    def fold(self, title: str) -> Iterator[None]:
        """Put what the block adds under a line that opens."""
        is_open = self._take(_fold_start(title), self._room)
        yield
        if is_open:
            self._take(_FOLD_END, self._room + _RESERVED_BYTES // 2)

    def add_section(self, section: Section, *, share: float = 0.5) -> None:
        blocks = [block for block in section.blocks if isinstance(block, str | Notice | DataTable)]
        if not blocks or not (section.collapsed or self.add(f"## {escape(section.title)}")):
            return
        with self.fold(section.title) if section.collapsed else contextlib.nullcontext():
            for block in blocks:
                if isinstance(block, DataTable):
                    self.add_table(block, share=share)
                elif isinstance(block, Notice):
                    self.add(f"> **{escape(block.severity.title())}:** {escape(block.text)}")
                else:
                    self.add(escape(block))

    def text(self) -> str:
        rest = (
            f"\n*{counted(self._parts_left_out, 'more part')} left out; report.json has all.*"
            if self._parts_left_out
            else ""
        )
        return ("".join(self._parts) + rest).rstrip() + "\n"
