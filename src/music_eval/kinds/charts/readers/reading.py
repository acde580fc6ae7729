"""Opening a chart, whatever its format."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from music_eval.core import limits
from music_eval.core.errors import InputError, located
from music_eval.core.json_input import parse_json
from music_eval.core.text import StrPath, decode_text, is_path, read_bytes
from music_eval.kinds.charts.readers.chart import COURSES, Chart, parse_course, warning
from music_eval.kinds.charts.readers.native import chart_from_data

_JSON_CHART = re.compile(r'"(hits|gen)"\s*:\s*\[\s*[\[\]{]|"type"\s*:\s*"(don|ka)', re.IGNORECASE)
_JSON_OF_OURS = re.compile(r'"(schema_version|downbeats|chart|audio)"\s*:')
_COURSE_TAG = re.compile(
    rf"(\s*\[[^\[\]]*\]|[-_. ](inner[-_. ])?({'|'.join(COURSES)}|edit|kantan|futsuu|muzukashii))$"
)


@dataclass(frozen=True)
class Part:
    """One course of a file, and the audio that its header names. `chart` reads its hits."""

    course: str | None
    audio: str
    chart: Callable[[], Chart]


def is_chart_file(path: Path, *, among_charts: bool = False) -> bool:
    """Return whether a file is a chart. Among charts, JSON of no other known kind counts too."""
    suffix = path.suffix.lower()
    if suffix != ".json":
        return suffix in (".tja", ".osu")
    if not path.is_file():  # opening a pipe would wait for ever
        return False
    try:
        with open(path, "rb") as file:
            head = file.read(1 << 16).replace(b"\0", b"").decode(errors="replace")
    except OSError:
        return among_charts
    if _JSON_CHART.search(head):
        return not re.match(r'\W*\[\s*\{[^{}]*"chart"\s*:', head)
    return among_charts and not _JSON_OF_OURS.search(head)


def song_name(name: str) -> str:
    """Return a file's name without its extension or a trailing course, in lower case."""
    stem = name.removesuffix(Path(name).suffix).casefold()
    return _COURSE_TAG.sub("", stem) or stem


def chart_parts(path: StrPath, branch: str = "M") -> list[Part]:
    """Return a part per course: in TJA, its first block without a player, else its first."""
    # Every run asks this module whether a file is a chart, and few go on to read one.
    from music_eval.kinds.charts.readers.osu import is_osu, parse_osu
    from music_eval.kinds.charts.readers.tja import TjaPart, tja_parts, tja_text

    data = read_bytes(path, max_bytes=limits.CHART_FILE_BYTES)
    text = decode_text(data, path, errors="replace")
    suffix = Path(path).suffix.lower()
    with located(path):
        if is_osu(text) or suffix == ".osu":
            chart = parse_osu(text)
            return [Part(chart.course, chart.audio, lambda: chart)]
        if suffix == ".json" or (suffix != ".tja" and text.lstrip()[:1] in ("[", "{")):
            chart = chart_from_data(parse_json(text))
            return [Part(chart.course, chart.audio, lambda: chart)]
        text = tja_text(data)
        blocks = sorted(tja_parts(text), key=lambda own: own.block.player)
    doubts = []
    if "\ufffd" in text:
        doubts.append(warning("unknown_encoding", "some bytes are neither UTF-8 nor Shift-JIS"))

    def part(own: TjaPart) -> Part:
        def chart() -> Chart:
            with located(path):
                played = own.chart(branch)
            return replace(played, findings=(*played.findings, *doubts))

        return Part(own.course, own.block.header("WAVE")[1], chart)

    firsts = {own.course: own for own in reversed(blocks)}
    return [part(firsts[course]) for course in COURSES if course in firsts]


def open_chart(
    source: StrPath | Chart | Any, *, course: str | None = None, branch: str = "M"
) -> Chart:
    """Return a chart from a file (TJA, osu!taiko or JSON) or from a list of hits.

    Parameters
    ----------
    source : a path, a `Chart`, or the data of a JSON chart
    course : chooses among a TJA file's courses, and names the course of any other chart
    branch : the route to follow in TJA: N, E or M

    Returns
    -------
    The `Chart` of one course.

    Raises
    ------
    InputError : the chart cannot be read, or `course` does not choose one of its courses
    """
    wanted = parse_course(course) if course else None
    if not is_path(source):
        chart = source if isinstance(source, Chart) else chart_from_data(source)
        return replace(chart, course=wanted or chart.course)
    parts = {part.course: part.chart for part in chart_parts(source, branch)}
    if wanted in parts:
        return parts[wanted]()
    if len(parts) == 1 and not (wanted and Path(source).suffix.lower() == ".tja"):
        chart = next(iter(parts.values()))()
        return replace(chart, course=wanted or chart.course)
    fault = f"has no {wanted} course" if wanted else 'needs a "course" to choose by'
    raise InputError(f"{fault}; it holds {', '.join(map(str, parts))}", source)
