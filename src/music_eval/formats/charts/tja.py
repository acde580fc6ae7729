"""TJA, the text format of Taiko simulators."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from music_eval.core import limits
from music_eval.core.errors import InputError, located, quoted
from music_eval.core.text import decode_text
from music_eval.formats.charts.chart import Chart, make_chart, parse_course, warning
from music_eval.formats.charts.grid import check_bar_count, make_grid
from music_eval.formats.tables import parse_number

_HIT_CODES = {"1": 0, "2": 1, "3": 2, "A": 2, "4": 3, "B": 3}
_SKIPPED_COURSES = ("tower", "dan", "5", "6")
_COMMAND = re.compile(r"#\s*([A-Z]*)\s*(.*)", re.IGNORECASE)
_HEADER = re.compile(r"([A-Z][A-Z0-9_]*)\s*:(.*)", re.IGNORECASE)
_NOTES = re.compile(r"[0-9A-Z,]*")
_DEFAULT_BPM = 120.0

Line = tuple[int, str]


@dataclass
class _Block:
    headers: dict[str, Line]
    player: int
    lines: list[Line] = field(default_factory=list)


def tja_text(data: bytes) -> str:
    """Return a TJA file's text. By the format's rule, what is not Unicode is Shift-JIS."""
    try:
        return decode_text(data)
    except InputError:
        return decode_text(data.decode("cp932", "replace").encode())


def _command(text: str) -> tuple[str, str]:
    match = _COMMAND.fullmatch(text)
    return (match[1].upper(), match[2]) if match else ("", "")


def _number(text: str, what: str, line: int, *, positive: bool = True) -> float:
    value = parse_number(text.rstrip(",;"))
    if value is None or not math.isfinite(value) or (positive and not 1e-6 <= value <= 1e9):
        raise InputError(
            f"{what} must be a number{' above 0' * positive}, found {quoted(text)}", line=line
        )
    return value


def _blocks(text: str) -> Iterator[_Block]:
    headers: dict[str, Line] = {}
    block = None
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("//")[0].strip()
        name, value = _command(line)
        if name in ("START", "STARTP", "END"):
            if block:
                yield block
            player = int(value[-1]) if value.endswith(("1", "2")) else 0
            block = None if name == "END" else _Block(dict(headers), player)
        elif header := _HEADER.fullmatch(line):
            headers[header[1].upper()] = (number, header[2].strip())
        elif block and line:
            block.lines.append((number, line))
    if block:
        yield block


def _one_route(lines: list[Line], branch: str) -> Iterator[Line]:
    """Yield the lines that a player meets on one branch, or on the nearest that exists."""
    routes: dict[str, list[Line]] | None = None
    current = None
    for line in [*lines, (0, "#BRANCHEND")]:
        name = _command(line[1])[0]
        if name in ("BRANCHSTART", "BRANCHEND"):
            yield from next(
                (routes[key] for key in (branch, *"MEN") if routes and key in routes), []
            )
            routes, current = ({} if name == "BRANCHSTART" else None), None
        elif routes is not None and name in ("N", "E", "M"):
            current = routes.setdefault(name, [])
        elif current is None:
            yield line
        else:
            current.append(line)


class _Player:
    """Walks a block bar by bar. A slot's length is known only at its bar's comma."""

    def __init__(self, start_seconds: float, bpm: float) -> None:
        self.time, self.bpm, self.meter = start_seconds, bpm, (4.0, 4.0)
        self.pending: list[str | tuple[str, float, float]] = []
        self.times: list[float] = []
        self.codes: list[int] = []
        self.note_tempos: list[float] = []
        self.pieces: dict[float, tuple[float, float, float]] = {}
        self.tempos = [(start_seconds, bpm)]
        self.meters: list[tuple[float, float]] = []
        self.ends: list[float] = []

    def read(self, number: int, line: str) -> None:
        name, value = _command(line)
        if name in ("BPMCHANGE", "DELAY"):
            self.pending.append(
                (name, _number(value, f"#{name}", number, positive=name != "DELAY"), 0)
            )
        elif name == "MEASURE":
            above, _, below = value.partition("/")
            what = "each side of #MEASURE a/b"
            self.pending.append((name, _number(above, what, number), _number(below, what, number)))
        elif not line.startswith("#"):
            notes = "".join(line.split()).upper()
            if not _NOTES.fullmatch(notes):
                raise InputError(
                    f"expected notes or a # command, found {quoted(line)}", line=number
                )
            *bars, rest = notes.split(",")
            for bar in bars:
                self.pending.append(bar)
                self.close_bar()
            self.pending.append(rest)

    def _obey(self, name: str, value: float, below: float) -> None:
        if name == "DELAY":
            self.time += value
        elif name == "MEASURE":
            self.meter = (value, below)
        else:
            self.bpm = value
            self.tempos.append((self.time, value))

    def slots(self) -> int:
        return sum(len(item) for item in self.pending if isinstance(item, str))

    def close_bar(self) -> None:
        if not self.slots():
            self.pending.append("0")
        slots, done, bar = self.slots(), 0, len(self.meters)
        meter, pace, end = self.meter, None, self.time
        for item in self.pending:
            if not isinstance(item, str):
                self._obey(*item)
                pace = None
            elif item:
                meter = meter if done else self.meter
                length = 240 / self.bpm * self.meter[0] / self.meter[1]
                if pace is None:
                    pace = self.pieces[bar + done / slots] = (bar + done / slots, self.time, length)
                for match in re.finditer("[^0]", item):
                    self.note_tempos.append(self.bpm)
                    if match[0] in _HIT_CODES:
                        self.times.append(self.time + match.start() * length / slots)
                        self.codes.append(_HIT_CODES[match[0]])
                self.time += len(item) * length / slots
                done, end = done + len(item), max(end, self.time)
        self.meters.append(meter)
        self.ends.append(end)
        self.pending.clear()
        check_bar_count(len(self.meters))
        if len(self.note_tempos) > limits.CHART_EVENTS:
            raise InputError(f"has more than {limits.CHART_EVENTS:,} notes, which is the limit")


def _play(block: _Block, course: str, branch: str) -> Chart:
    def header(key: str) -> Line:
        return block.headers.get(key, (0, ""))

    line, text = header("BPM")
    bpm = _number(text, "BPM", line) if text else _DEFAULT_BPM
    findings = (
        () if text else (warning("no_bpm", "the chart has no BPM header, so 120 is assumed"),)
    )
    line, text = header("OFFSET")
    player = _Player(0.0 - _number(text or "0", "OFFSET", line, positive=False), bpm)
    for number, content in _one_route(block.lines, branch):
        player.read(number, content)
    if player.slots():
        player.close_bar()
    pieces = list(player.pieces.values())
    return make_chart(
        player.times,
        player.codes,
        bpm=float(np.median(player.note_tempos or [bpm])),
        course=course,
        grid=make_grid(pieces, player.meters, player.ends, player.tempos) if pieces else None,
        player=block.player,
        title=header("TITLE")[1],
        audio=header("WAVE")[1],
        ignored=len(player.note_tempos) - len(player.times),
        findings=findings,
    )


@dataclass(frozen=True)
class TjaPart:
    """One ``#START`` block, not yet played, so that a fault in it costs no other course."""

    course: str
    block: _Block

    def chart(self, branch: str = "M") -> Chart:
        return _play(self.block, self.course, branch)


def tja_parts(text: str) -> list[TjaPart]:
    """Return a file's blocks in order, without Tower and Dan courses."""
    parts = []
    for block in _blocks(text):
        line, name = block.headers.get("COURSE", (0, ""))
        if name.casefold() not in _SKIPPED_COURSES:
            with located(line=line):
                parts.append(TjaPart(parse_course(name or "oni"), block))
    if not parts:
        raise InputError("has no #START block for easy, normal, hard, oni or ura")
    return parts
