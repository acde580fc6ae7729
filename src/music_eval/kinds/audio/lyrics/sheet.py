"""A lyric sheet as the lines that are sung, in order, with its repeats written out."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from music_eval.core import limits
from music_eval.core.errors import Unmeasurable
from music_eval.io.timed_text import Row, timed_rows
from music_eval.kinds.audio.lyrics.language import language_by_script
from music_eval.kinds.audio.lyrics.markup import Mark, Words, read_row
from music_eval.kinds.audio.lyrics.vocabulary import NO_SINGING
from music_eval.kinds.audio.lyrics.words import UNSPACED, Line, Phrase

_SLASH = r"\s[/|]+\s"
_SENTENCE = r"(?<!\b[A-Za-z])(?<!\b[MmDd][rs])(?<!\b[Mm]rs)(?<!\b[Ss]t)[.!?]+(?!\d)|[;；。！？/|]"
_CLAUSE = rf"[,，、](?!\d)|(?<=[{UNSPACED}])(?<![가-힣])\s(?=[{UNSPACED}])"
_LONGEST_LINE_WORDS = 16
_OPENS = re.compile(r"[\[(（][^\[\]()（）]*$")
_CLOSES = re.compile(r"[^\[(（]*[\])）]")
_MOST_BRACKETED_ROWS = 4


@dataclass
class _Section:
    mark: Mark
    lines: list[Line] = field(default_factory=list)
    # How many of the lines came before each blank row.
    breaks: list[int] = field(default_factory=list)


def _cut(stretches: Sequence[Words], pattern: str) -> list[list[Words]]:
    """Return the stretches of a row as several lines. An aside is never cut."""
    lines: list[list[Words]] = [[]]
    for stretch in stretches:
        whole = stretch.phrase.optional or stretch.text.startswith(("(", "（"))
        first, *others = [stretch.text] if whole else re.split(pattern, stretch.text)
        if not others:
            lines[-1].append(stretch)
            continue
        lines[-1].append(Words.of(first))
        lines += [[Words.of(text)] for text in others]
    return lines


def _lines(row: Row, stretches: Sequence[Words], *, run_on: bool) -> Iterator[Line]:
    """Yield a row's lines. One that runs on is cut at sentences and, if still long, at commas."""

    def is_long(part: Sequence[Words]) -> bool:
        return sum(len(stretch.phrase.words) for stretch in part) > _LONGEST_LINE_WORDS

    for part in _cut(stretches, _SENTENCE if run_on or is_long(stretches) else _SLASH):
        for line in _cut(part, _CLAUSE) if is_long(part) else [part]:
            if phrases := [stretch.phrase for stretch in line if stretch.phrase.words]:
                text = " ".join("".join(stretch.text for stretch in line).split())
                yield Line(row.number, text, phrases, row.start_seconds, row.end_seconds)


def _is_sung(line: Line) -> bool:
    return not all(phrase.optional for phrase in line.phrases)


def _again(lines: Sequence[Line], *, optional: bool = False) -> list[Line]:
    """Return lines to be sung once more, at a time that is not known."""
    return [
        Line(line.number, line.text, [Phrase(line.words, True)] if optional else line.phrases)
        for line in lines
        if _is_sung(line)
    ]


def _check_length(characters: int) -> None:
    if characters > limits.LYRICS_CHARACTERS:
        raise Unmeasurable(
            "with their repeats written out, lyrics and transcripts have a limit of "
            f"{limits.LYRICS_CHARACTERS:,} characters"
        )


def _checked(lines: list[Line]) -> list[Line]:
    _check_length(sum(len(line.text) for line in lines))
    return lines


def _repeat(section: _Section, times: int, on_this_row: int) -> None:
    """Apply a sign such as ``(x2)`` to what it follows."""
    if on_this_row:
        repeated = _again(section.lines[-on_this_row:])
    else:
        # On a row of its own it means the last line, and perhaps the whole stanza.
        begun = max((at for at in section.breaks if at < len(section.lines)), default=0)
        repeated = _again(section.lines[begun:-1], optional=True) + _again(section.lines[-1:])
    if repeated:
        section.lines = _checked(section.lines + repeated * (times - 1))
    else:
        section.mark = replace(section.mark, times=times, recalls=True)


def _brackets_joined(rows: Sequence[Row]) -> Iterator[Row]:
    """Yield a tag or an aside that runs over several rows as one row."""
    at = 0
    while at < len(rows):
        row, at = rows[at], at + 1
        if row.start_seconds is None and _OPENS.search(row.text):
            ahead = rows[at : at + _MOST_BRACKETED_ROWS - 1]
            texts = list(itertools.takewhile(str.strip, (other.text for other in ahead)))
            for count in range(1, len(texts) + 1):
                if _CLOSES.match(rest := " ".join(texts[:count])):
                    row, at = replace(row, text=f"{row.text} {rest}"), at + count
                    break
        yield row


def _sections(rows: Sequence[Row]) -> list[_Section]:
    sections = [_Section(Mark("other"))]
    one_row = sum(bool(row.text.strip()) for row in rows) == 1
    for row in rows:
        if not row.text.strip():
            sections[-1].breaks.append(len(sections[-1].lines))
        run_on, latest = one_row, 0
        for is_mark, items in itertools.groupby(read_row(row.text), lambda x: isinstance(x, Mark)):
            group = list(items)
            if not is_mark:
                stretches = [item for item in group if isinstance(item, Words)]
                lines = list(_lines(row, stretches, run_on=run_on))
                sections[-1].lines += lines
                latest = min(len(lines), 1) if run_on else len(lines)
            for mark in (item for item in group if isinstance(item, Mark)):
                if mark.section is None:
                    _repeat(sections[-1], mark.times or 2, latest)
                else:
                    sections.append(_Section(mark))
                    run_on, latest = True, 0
    return sections


def _written_out(sections: Sequence[_Section]) -> Iterator[Line]:
    # A section's first stanza, and its later ones, which may be a section without a heading.
    known: dict[tuple[str | None, str], tuple[list[Line], list[Line]]] = {}
    for section in sections:
        mark, lines = section.mark, section.lines
        times = mark.times or 1
        sung = [at for at, line in enumerate(lines) if _is_sung(line)]
        # A heading with a blank row under it may stand for the section, and not head what follows.
        detached = not sung or any(at <= sung[0] for at in section.breaks)
        earlier = known.get((mark.section, mark.number))
        if earlier and (detached or (mark.recalls and not mark.times)):
            certain = mark.recalls and not (sung and mark.times)
            for _ in range(times):
                yield from _again(earlier[0], optional=not certain)
                yield from _again(earlier[1], optional=True)
            if not sung or certain:
                yield from lines
                continue
        end = min((at for at in section.breaks if sung and at > sung[0]), default=len(lines))
        yield from lines[:end]
        for _ in range(times - 1):
            yield from _again(lines[end:], optional=True)
            yield from _again(lines[:end])
        yield from lines[end:]
        if sung and mark.section != "other":
            known[mark.section, mark.number] = known[mark.section, ""] = lines[:end], lines[end:]


def _captions_optional(lines: Sequence[Line]) -> Iterator[Line]:
    """Make optional what LRC files only display: the title, and a translation under each line."""
    for before, line in zip([None, *lines], lines, strict=False):
        is_title = line.start_seconds == 0 and " - " in line.text
        is_translation = (
            before is not None
            and before.number != line.number
            and before.start_seconds == line.start_seconds is not None
            and language_by_script(before.words) != language_by_script(line.words)
        )
        yield (
            replace(line, phrases=[Phrase(line.words, True)])
            if is_title or is_translation
            else line
        )


def read_sheet(text: str) -> list[Line]:
    """Return the lines of lyrics or of a transcript.

    Raises
    ------
    Unmeasurable : the repeats make it longer than the limit
    """
    _check_length(max(map(len, text.splitlines()), default=0))
    written = timed_rows(text)
    _check_length(sum(len(row.text) for row in written))
    rows = list(_brackets_joined(written))
    most = limits.LYRICS_CHARACTERS + 1  # every line has a character at least
    lines = _checked(list(itertools.islice(_written_out(_sections(rows)), most)))
    return list(_captions_optional(lines))


def is_instrumental(lyrics: str, lines: Sequence[Line]) -> bool:
    """Return whether lyrics say that nobody sings, and hold nothing to sing."""
    sung = [line for line in lines if _is_sung(line) and not NO_SINGING.search(line.text)]
    return not sung and bool(NO_SINGING.search(lyrics))
