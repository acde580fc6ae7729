"""The lyrics beside what was heard, for the report's page."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from music_eval.core.views import AlignedLine, Alignment
from music_eval.kinds.audio.lyrics.comparison import Pair
from music_eval.kinds.audio.lyrics.matching import Heard
from music_eval.kinds.audio.lyrics.words import Line

_LEAST_GAP_SECONDS = 2.0


def _with_gaps_filled(rows: Sequence[AlignedLine]) -> list[AlignedLine]:
    filled: list[AlignedLine] = []
    timed = [at for at, row in enumerate(rows) if row.start_seconds is not None]
    for before, after in itertools.pairwise([-1, *timed, len(rows)]) if timed else ():
        earlier = rows[before] if before >= 0 else AlignedLine((), 0.0, 0.0)
        start = earlier.end_seconds or earlier.start_seconds or 0.0
        end = rows[after].start_seconds if after < len(rows) else None
        if end is not None:  # a line that was left out leaves no gap, so the join is played
            start, end = min(start, end), max(end, start + _LEAST_GAP_SECONDS)
        filled += [AlignedLine(row.pairs, start, end) for row in rows[before + 1 : after]]
        filled += rows[after : after + 1]
    return filled or list(rows)


def alignment_view(
    lines: Sequence[Line], heard: Sequence[Heard], pairs: Sequence[Pair]
) -> Alignment:
    """Return a row for each line of the lyrics, and for each extra line that was heard.

    A row's times are those of its heard words or, failing that, those written in the lyrics.
    A skipped line without times gets the gap between its neighbours, where it belongs.
    """
    places = [(number, word) for number, line in enumerate(lines) for word in line.words]
    rows: list[tuple[Line | None, list[Pair]]] = []
    number = -1
    for here, there in pairs:
        if here is not None and places[here][0] != number:
            number = places[here][0]
            rows.append((lines[number], []))
        elif here is None and there is not None:
            last = (
                next((at for at, _ in reversed(rows[-1][1]) if at is not None), None) if rows else 0
            )
            line_is_over = last is None or last + 1 >= len(places) or places[last + 1][0] != number
            if not rows or (line_is_over and heard[there].first is not heard[there - 1].last):
                rows.append((None, []))
        rows[-1][1].append((here, there))
    drawn = []
    for line, row in rows:
        found = [heard[there] for _, there in row if there is not None]
        span = (line.start_seconds, line.end_seconds) if line else (None, None)
        if found and found[0].first.start_seconds is not None:
            span = found[0].first.start_seconds, found[-1].last.end_seconds
        words = [
            ("" if here is None else places[here][1], "" if there is None else heard[there].word)
            for here, there in row
        ]
        drawn.append(AlignedLine(words, *span))
    return Alignment("Lyrics and what was heard", _with_gaps_filled(drawn), "lyrics", "heard")


def line_span(view: Alignment, number: int) -> tuple[float | None, float | None]:
    """Return the times of a line of the lyrics, counted from 0, in their `alignment_view`."""
    row = [row for row in view.lines if any(asked for asked, _ in row.pairs)][number]
    return row.start_seconds, row.end_seconds
