"""Markdown in which users' text stays text, within the size of a pull-request comment."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from music_eval.core.text import printable
from music_eval.reports.sections import CellValue, DataTable, Notice, Section, format_cell

COMMENT_BYTES = 60_000
_RESERVED_BYTES = 400
_LONGEST_TEXT = 500
_SPECIAL = re.compile(
    r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=]|^-(?!\d)|(?<=://)|(?<=www)(?=\.)"
)
# A zero-width space after @ and # keeps GitHub from notifying a user or linking an issue.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;"})


def escape(text: str) -> str:
    """Return one line of text that no Markdown renderer will act on."""
    text = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    safe = re.sub(r"(?<!&)#(?=\d)", "#&#8203;", printable(text).translate(_ENTITIES))
    return _SPECIAL.sub(lambda match: f"\\{match.group()}" if match.group() else "&#8203;", safe)


def table_row(cells: Iterable[CellValue]) -> str:
    return "| " + " | ".join(escape(format_cell(cell)) for cell in cells) + " |\n"


def table_head(columns: Sequence[str], first_rows: Sequence[Sequence[CellValue]] = ()) -> str:
    """Return the heading and rule; columns of numbers are right-aligned."""
    numeric = [any(type(row[i]) in (int, float) for row in first_rows) for i in range(len(columns))]
    return (
        table_row(columns) + "|" + "".join("--:|" if right else "---|" for right in numeric) + "\n"
    )


class MarkdownPage:
    """A page that cuts long lists at whole items and says how many it left out."""

    def __init__(self, budget_bytes: int = COMMENT_BYTES) -> None:
        self._parts: list[str] = []
        self._room = budget_bytes - _RESERVED_BYTES
        self._parts_left_out = 0

    def add(self, markdown: str) -> bool:
        """Add Markdown that is already escaped, if it fits."""
        fits = self._take(markdown + "\n\n", self._room)
        self._parts_left_out += not fits
        return fits

    def _take(self, markdown: str, room: int) -> bool:
        size = len(markdown.encode(errors="backslashreplace"))
        if size <= room:
            self._parts.append(markdown)
            self._room -= size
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
            self.add(f"*{count - shown} more {noun} left out; report.json has all.*")

    def add_table(self, table: DataTable, *, share: float = 0.5) -> None:
        head = table_head(table.columns, table.rows[:20])
        self.add_items(
            map(table_row, table.rows), len(table.rows), "row(s)", head=head, share=share
        )
        if table.caption:
            self.add(escape(table.caption))

    def add_section(self, section: Section) -> None:
        blocks = [block for block in section.blocks if isinstance(block, str | Notice | DataTable)]
        title = escape(section.title)
        if not blocks or not self.add(f"## {title}"):
            return
        folded = section.collapsed and self.add("<details><summary>Show</summary>")
        for block in blocks:
            if isinstance(block, DataTable):
                self.add_table(block)
            elif isinstance(block, Notice):
                self.add(f"> **{escape(block.severity.title())}:** {escape(block.text)}")
            else:
                self.add(escape(block))
        if folded:
            self._take("</details>\n\n", self._room + _RESERVED_BYTES // 2)

    def text(self) -> str:
        rest = (
            f"*{self._parts_left_out} more part(s) left out; report.json has all.*"
            if self._parts_left_out
            else ""
        )
        return ("".join(self._parts) + rest).rstrip() + "\n"
