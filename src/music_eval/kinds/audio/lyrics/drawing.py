"""The lyrics beside what was heard, for the report's page."""

from __future__ import annotations

from collections.abc import Sequence

from music_eval.core.views import AlignedLine, Alignment
from music_eval.kinds.audio.lyrics.comparison import Pair
from music_eval.kinds.audio.lyrics.matching import Heard
from music_eval.kinds.audio.lyrics.words import Line


def alignment_view(
    lines: Sequence[Line], heard: Sequence[Heard], pairs: Sequence[Pair]
) -> Alignment:
    """Return a row for each line of the lyrics, and for each extra line that was heard.

    A row's times are those of its heard words or, failing that, those written in the lyrics.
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
    return Alignment("Lyrics and what was heard", drawn, "lyrics", "heard")
