"""Text whose rows hold numbers, with or without titles and a header: notes, beats, chords."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.wording import with_verb
from music_eval.io.cells import (
    Line,
    SplitOnDemand,
    filled_lines,
    is_comment,
    is_number,
    number_separators,
    split_cells,
    split_rows,
)
from music_eval.io.headings import (
    INDEX,
    Heading,
    Schema,
    parse_heading,
    roles_by_place,
    roles_by_word,
)
from music_eval.io.row_index import counts_rows, has_bare_index, has_numbered_columns
from music_eval.io.rows import NO_VALUE, Layout, Rows
from music_eval.io.separators import BLANK, MARKS
from music_eval.io.tables import MOST_TITLE_ROWS, column_key

_FEWEST_LINES_OF_A_GRID = 20
_OF_A_GRID = b"0123456789.eE+-, \t\n"
_CLOCK = re.compile(r'\s*"?\d+:\d\d')
_AUDACITY_FREQUENCIES = "\\\t"


@dataclass(frozen=True)
class _Header:
    line: int
    cells: list[str]
    separator: str
    is_table: bool

    @property
    def headings(self) -> list[Heading]:
        return [parse_heading(cell) for cell in self.cells]

    @property
    def known(self) -> int:
        return sum(heading.is_known for heading in self.headings)

    @property
    def leaves_no_doubt(self) -> bool:
        """Whether it wins over the user's names, which may be meant for other files of a run."""
        words = {heading.word for heading in self.headings}
        return self.known == len(self.cells) > 2 and bool(words & {"midi", "hz"})


def _as_header(number: int, line: str) -> _Header:
    """Return a line split in the way that gives the most headings we know."""
    text = line.lstrip().lstrip("#") if is_comment(line) else line
    if parse_heading(text).is_known and not re.search("[,;|\t]", text):  # such as "Beat times"
        return _Header(number, [text.strip()], BLANK, is_table=False)
    ways = [
        _Header(number, split_cells(text, mark), mark, text == line)
        for mark in (*MARKS, "\t")
        if mark in text
    ]
    words = split_cells(re.sub(r" +(?=[(\[])", "", text), BLANK)
    return max([*ways, _Header(number, words, BLANK, is_table=False)], key=lambda way: way.known)


def _is_header(header: _Header, schema: Schema, separator: str, width: int) -> bool:
    """Return whether a line names columns. Prose may mention a time too, so it must fit."""
    cells, headings = header.cells, header.headings
    own_separator = header.separator.replace("\t", BLANK) == separator
    # pandas heads its index with nothing, and unnamed columns with their numbers.
    is_indexed = len(cells) == width > 1 and headings[0].word in INDEX and own_separator
    if is_indexed and (
        cells[1:] == [str(at) for at in range(width - 1)] or not any(map(is_number, cells))
    ):
        return header.is_table or header.known > 0
    if any(map(is_number, cells)) or schema.order[0] not in roles_by_word(headings, schema):
        return False
    if header.known == sum(map(bool, cells)):
        return True
    if header.is_table:
        return header.known > 1 or (own_separator and len(cells) == width)
    return len(cells) == width and headings[0].is_known and 2 * header.known >= width


def _is_row(cells: Sequence[str], headings: Sequence[Heading], schema: Schema) -> bool:
    columns = roles_by_place(headings, schema)
    needed = schema.order[:1] if headings else schema.order[: schema.numbers]
    places = [columns.get(role, 0) for role in needed]
    return all(at < len(cells) and is_number(cells[at]) for at in places)


def _is_damaged_row(title: str, separator: str, first_row: Sequence[str]) -> bool:
    """Return whether a would-be title is rather a row that has lost a number."""
    cells = split_cells(title, separator, keep_empty=True)
    if cells[0].startswith("#") or cells[0].lstrip("-+.")[:1].isdigit():
        return True
    here, there = ([is_number(cell) for cell in row[1:3]] for row in (cells, first_row))
    is_lost = cells[0].casefold() in NO_VALUE
    return (any(here) and (is_lost or here == there)) or (is_lost and bool(cells[0]))


def _separator(lines: Sequence[Line], schema: Schema) -> tuple[str, int]:
    """Return the separator and a row's usual width. A header settles whether "6,1" is a pair."""
    content = [line for _, line in lines if "#" not in line or not is_comment(line)]
    likely = number_separators(content, schema.numbers)
    is_in_doubt = len(likely) > 1 or not any(likely.values())
    for line in content[:MOST_TITLE_ROWS] if is_in_doubt else ():
        header = _as_header(0, line)
        width = likely.get(header.separator, -1) or len(header.cells)  # 0: no row has numbers
        if len(header.cells) == width and _is_header(header, schema, header.separator, width):
            return header.separator, width
    return next(iter(likely.items()))


def _preamble(
    lines: Sequence[Line], schema: Schema, layout: Layout, separator: str, width: int
) -> tuple[_Header | None, list[Line], int]:
    """Return the header, the titles, and how many lines stand before the first row."""
    header: _Header | None = None
    titles: list[Line] = []
    for at, (number, line) in enumerate(lines):
        headings = layout.headings() or (header.headings if header else [])
        cells = split_cells(line, separator, keep_empty=bool(headings))
        if is_comment(line):
            if _is_named_row(cells, headings, schema):
                return header, titles, at
        elif (line[0] != "\t" or header) and _is_row(cells, headings, schema):
            return header, titles, at
        elif header and header.is_table and sum(map(is_number, cells)) >= schema.numbers:
            return header, titles, at  # a row that has lost its time
        candidate = _as_header(number, line)
        if _is_header(candidate, schema, separator, width) and (
            header is None or candidate.is_table > header.is_table or candidate.known > header.known
        ):
            header = candidate
        elif not is_comment(line):
            if line[0] == "\t" and _is_row(split_cells(line, separator), headings, schema):
                return header, titles, at
            titles.append((number, line))
        if len(titles) > MOST_TITLE_ROWS:
            break
    return header, titles, len(lines)


def _is_named_row(cells: Sequence[str], headings: Sequence[Heading], schema: Schema) -> bool:
    """Return whether a line that starts with # is a row, whose first column holds a name."""
    first = roles_by_word(headings, schema).get(schema.order[0], 0)
    return first > 0 and len(cells) == len(headings) and is_number(cells[first])


def _header_over(header: _Header, cells: Sequence[Sequence[str]], schema: Schema) -> list[Heading]:
    """Return the headings. R and a printed DataFrame give row numbers no cell in the header."""
    keys = [key for key in map(column_key, header.cells) if parse_heading(key).is_known]
    if twice := next((key for key in keys if keys.count(key) > 1 and key != "hz"), None):
        raise InputError(f"two columns mean {quoted(twice)}; keep one", line=header.line)
    spare = {width - len(header.cells) for width in set(map(len, cells))}
    is_from_r = len(cells) > 1 and spare == {1} and cells[0][0] == "1" and counts_rows(cells, 1)
    is_numbered = is_from_r or (min(spare, default=0) > 0 and has_bare_index(cells, schema))
    return [Heading(""), *header.headings] if is_numbered else header.headings


def _pass_over_numbering(rows: Rows) -> None:
    """Leave out the numbers of columns and rows in a table that has no headings."""
    if has_numbered_columns(rows.cells, rows.schema):
        rows.remark("titles", f"line {rows.lines[0]} numbers the columns, and is passed over")
        rows.lines, rows.cells = rows.lines[1:], rows.cells[1:]
    if not rows.layout.columns and has_bare_index(rows.cells, rows.schema):
        rows.cells = [cells[1:] for cells in rows.cells]
        rows.remark(
            "columns",
            "the first column counts the rows, and is passed over; if it holds the times, name "
            f"the columns in {rows.layout.option_prefix}columns",
        )


def _plain_rows(text: str, schema: Schema, layout: Layout) -> Rows | None:
    """Return a long grid of nothing but numbers, as programs write it, without making its cells."""
    if layout.columns or not text.isascii() or text.encode().translate(None, _OF_A_GRID):
        return None
    lines = text.rstrip("\n").split("\n")
    separator = "," if "," in text else BLANK
    # With no point, a comma may be a decimal mark. Tabs in a row may enclose an empty cell.
    if len(lines) < _FEWEST_LINES_OF_A_GRID or "." not in text or "\t\t" in text or "\n\t" in text:
        return None
    try:
        grid = np.loadtxt(lines, delimiter=separator.strip() or None, ndmin=2)
    except ValueError:
        return None
    is_indexed = grid[1, 0] - grid[0, 0] == 1 or lines[0].startswith(("0,1", "0 1", "0\t1", "\t"))
    if len(grid) < len(lines) or grid.shape[1] < schema.numbers or is_indexed:
        return None
    cells, columns = SplitOnDemand(lines, separator), roles_by_place([], schema)
    return Rows(schema, layout, range(1, len(lines) + 1), cells, columns, grid=grid)


def _is_content(line: str, separator: str, headings: Sequence[Heading], schema: Schema) -> bool:
    return not is_comment(line) or _is_named_row(split_cells(line, separator), headings, schema)


def _body_cells(lines: Sequence[str], header: _Header | None, separator: str) -> list[list[str]]:
    """Return each row's cells. Under a header with tabs, only tabs separate, if the rows fit."""
    has_tabs = header is not None and header.is_table and header.separator == "\t"
    if header and has_tabs and all("\t" in line for line in lines):
        cells = [split_cells(line, "\t") for line in lines]
        if not any(any(row[len(header.cells) :]) for row in cells):
            return cells
    return split_rows(lines, separator)


def _not_a_row(title: Line, schema: Schema, layout: Layout, *, may_be_title: bool) -> InputError:
    number, line = title
    if _CLOCK.match(line):
        remedy = "write each time as a number of seconds"
    elif may_be_title:
        remedy = "if it is a title, start it with #"
    else:
        remedy = f"if the columns stand otherwise, name them in {layout.option_prefix}columns"
    return InputError(f"expected {schema.description}, found {quoted(line)}; {remedy}", line=number)


def read_rows(text: str, schema: Schema, layout: Layout) -> Rows:
    """Return the rows of a text, with its columns told by the user, a header, or their places."""
    if plain := _plain_rows(text, schema, layout):
        return plain
    lines = filled_lines(text)
    if _AUDACITY_FREQUENCIES in text:
        lines = [line for line in lines if not line[1].startswith(_AUDACITY_FREQUENCIES)]
    separator, width = _separator(lines, schema)
    header, titles, first = _preamble(lines, schema, layout, separator, width)
    if header and header.leaves_no_doubt:
        layout = replace(layout, columns="")
    headings = layout.headings() or (header.headings if header else [])
    header_text = dict(lines[:first])[header.line] if header else None
    body = [
        line
        for line in lines[first:]
        if line[1] != header_text  # files that were joined repeat it
        and ("#" not in line[1] or _is_content(line[1], separator, headings, schema))
    ]
    cells = _body_cells([line for _, line in body], header, separator)
    first_row = cells[0] if cells else ["", "0", "0"]
    for title in (title for title in titles if header is None or title[0] > header.line):
        if not (body or header) or _is_damaged_row(title[1], separator, first_row):
            raise _not_a_row(title, schema, layout, may_be_title=bool(body) or len(titles) == 1)
    if header and not layout.columns:
        headings = _header_over(header, cells, schema)
    columns = (roles_by_word if layout.columns else roles_by_place)(headings, schema)
    if schema.order[0] not in columns:
        raise InputError(
            f"no column is headed {quoted(schema.roles[schema.order[0]][0])}; name the columns "
            f"in {layout.option_prefix}columns"
        )
    is_table = header is not None and header.is_table
    rows = Rows(schema, layout, [number for number, _ in body], cells, columns, headings, is_table)
    rows.titles = [line for _, line in titles]
    if titles:
        number, line = titles[0]
        count = with_verb(len(titles), "line", "is read as a title", "are read as titles")
        rows.remark("titles", f"{count}, first line {number}: {quoted(line)}")
    if header is None:
        _pass_over_numbering(rows)
    return rows
