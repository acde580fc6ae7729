"""TJA, the text format of Taiko simulators."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from music_eval.core import limits
from music_eval.core.errors import InputError, located, quoted
from music_eval.core.evidence import Finding
from music_eval.core.text import decode_text
from music_eval.core.wording import with_verb
from music_eval.io.tables import parse_number
from music_eval.kinds.charts.readers.chart import (
    Chart,
    course_in,
    make_chart,
    parse_course,
    warning,
)
from music_eval.kinds.charts.readers.grid import check_bar_count, make_grid

_HIT_CODES = {"1": 0, "2": 1, "3": 2, "A": 2, "4": 3, "B": 3}
_SKIPPED_COURSES = ("tower", "dan", "5", "6")
_COMMAND = re.compile(r"#\s*([A-Z]*)\s*(.*)", re.IGNORECASE)
_HEADER = re.compile(r"([A-Z][A-Z0-9_]*)\s*:(.*)", re.IGNORECASE)
_NOTES = re.compile(r"[0-9A-Z,]*")
_NOTE = re.compile("[^0]")
_DEFAULT_BPM = 120.0
_TIMING_COMMANDS = frozenset(
    {"START", "END", "BPMCHANGE", "MEASURE", "DELAY", "BRANCHSTART", "BRANCHEND", "N", "E", "M"}
)
# These change how a chart looks, sounds or scores in some simulator, but move no hit.
_OTHER_COMMANDS = re.compile(
    "(BM|HB|NM|JPOS)?SCROLL|GOGO(START|END)|BARLINE(ON|OFF|SCROLL)?|SECTION|LEVELHOLD|LYRIC|"
    "NEXTSONG|DIRECTION|SUDDEN|SENOTECHANGE|JUDGEDELAY|GAMETYPE|(SPLIT|MERGE)LANE|BGA(ON|OFF)|"
    "(ENABLE|DISABLE)DORON|(ADD|REMOVE)OBJECT|OBJ[A-Z]+|CAM[A-Z]+|BORDERCOLOR|"
    "(CHANGE|RESET)TEXTURE|SETCONFIG|BALLOON|DUMMY(START|END)|RESETCOMMAND"
)
# An argument that begins with a letter can touch these, as in "#BRANCHSTARTp,0,101".
_TOUCHING = re.compile(
    r"#\s*(BRANCHSTART|LYRIC|NEXTSONG|GAMETYPE|START(?=P\s*\d))(.*)", re.IGNORECASE
)
# Gimmick charts squeeze bars to almost nothing. Beyond these, a bar's length could overflow.
_SMALLEST, _LARGEST_BPM, _LARGEST_METER = 1e-60, 1e60, 1e9

Line = tuple[int, str]


@dataclass
class _Block:
    headers: dict[str, Line]
    player: int
    lines: list[Line] = field(default_factory=list)

    def header(self, key: str) -> Line:
        return self.headers.get(key, (0, ""))


def tja_text(data: bytes) -> str:
    """Return a TJA file's text. By the format's rule, what is not Unicode is Shift-JIS."""
    try:
        return decode_text(data)
    except InputError:
        return decode_text(data.decode("cp932", "replace").encode())


def _command(text: str) -> tuple[str, str]:
    match = text.startswith("#") and (_TOUCHING.fullmatch(text) or _COMMAND.fullmatch(text))
    return (match[1].upper(), match[2]) if match else ("", "")


def _seconds(text: str, what: str, line: int) -> float:
    value = parse_number(text.rstrip(",;"))
    if value is None or not math.isfinite(value):
        raise InputError(f"{what} must be a number, found {quoted(text)}", line=line)
    return value


def _factor(text: str, what: str, line: int, largest: float = _LARGEST_BPM) -> float:
    """Return a tempo or a side of a meter. A negative one makes the chart scroll backwards."""
    value = parse_number(text.rstrip(",;"))
    if value is None or not _SMALLEST <= abs(value) <= largest:
        cause = f"{what} must be a number other than 0, up to {largest:g}, found {quoted(text)}"
        raise InputError(cause, line=line)
    return value


def _blocks(text: str) -> Iterator[_Block]:
    headers: dict[str, Line] = {}
    block = None
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("//")[0].strip()
        name, value = _command(line)
        if name in ("START", "END"):
            if block:
                yield block
            player = int(value[-1]) if value.endswith(("1", "2")) else 0
            block = None if name == "END" else _Block(dict(headers), player)
        elif ":" in line and (header := _HEADER.fullmatch(line)):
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
            offered = (routes[key] for key in (branch, *"MEN") if routes and key in routes)
            yield from next(offered, [])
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
        self.tempos = [(start_seconds, abs(bpm))]
        self.meters: list[tuple[float, float]] = []
        self.ends: list[float] = []
        self.unknown: dict[str, int] = {}  # command → its first line
        self.two_colour_notes = 0

    def findings(self) -> Iterator[Finding]:
        if self.unknown:
            first = list(self.unknown.items())[:10]
            listed = ", ".join(f"#{name[:30]} (line {line})" for name, line in first)
            message = f"passes over {listed}; if that changes the timing, hits are misplaced"
            yield warning("unknown_command", message)
        if self.two_colour_notes:
            counted = with_verb(self.two_colour_notes, "G note", "has", "have")
            message = f"{counted} both colours, and no such note counts as a hit"
            yield Finding("two_colour_notes", "notice", message)
        if any(length < 0 for _, _, length in self.pieces.values()):
            yield Finding("time_runs_back", "notice", "a negative tempo or meter turns time back")

    def read(self, number: int, line: str) -> None:
        name, value = _command(line)
        if name == "BPMCHANGE":
            self.pending.append((name, _factor(value, "#BPMCHANGE", number), 0))
        elif name == "DELAY":
            self.pending.append((name, _seconds(value, "#DELAY", number), 0))
        elif name == "MEASURE":
            above, below = (
                _factor(side, "each side of #MEASURE a/b", number, _LARGEST_METER)
                for side in value.partition("/")[::2]
            )
            self.pending.append((name, above, below))
        elif line.startswith("#"):
            if name not in _TIMING_COMMANDS and not _OTHER_COMMANDS.fullmatch(name):
                self.unknown.setdefault(name, number)
        else:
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
            self.tempos.append((self.time, abs(value)))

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
                for match in _NOTE.finditer(item):
                    self.note_tempos.append(abs(self.bpm))
                    self.two_colour_notes += match[0] == "G"
                    if match[0] in _HIT_CODES:
                        self.times.append(self.time + match.start() * length / slots)
                        self.codes.append(_HIT_CODES[match[0]])
                self.time += len(item) * length / slots
                done, end = done + len(item), max(end, self.time)
        self.meters.append((abs(meter[0]), abs(meter[1])))
        self.ends.append(end)
        self.pending.clear()
        check_bar_count(len(self.meters))
        if len(self.note_tempos) > limits.CHART_EVENTS:
            raise InputError(f"has more than {limits.CHART_EVENTS:,} notes, which is the limit")


def _play(block: _Block, course: str, branch: str) -> Chart:
    line, text = block.header("BPM")
    bpm = _factor(text, "BPM", line) if text else _DEFAULT_BPM
    findings = [] if text else [warning("no_bpm", "the chart has no BPM header, so 120 is assumed")]
    line, text = block.header("OFFSET")
    player = _Player(0.0 - _seconds(text or "0", "OFFSET", line), bpm)
    for number, content in _one_route(block.lines, branch):
        player.read(number, content)
    if player.slots():
        player.close_bar()
    pieces = list(player.pieces.values())
    return make_chart(
        player.times,
        player.codes,
        bpm=float(np.median(player.note_tempos or [abs(bpm)])),
        course=course,
        grid=make_grid(pieces, player.meters, player.ends, player.tempos) if pieces else None,
        player=block.player,
        title=block.header("TITLE")[1],
        audio=block.header("WAVE")[1],
        ignored=len(player.note_tempos) - len(player.times),
        findings=(*findings, *player.findings()),
    )


@dataclass(frozen=True)
class TjaPart:
    """One ``#START`` block, not yet played, so that a fault in it costs no other course."""

    course: str
    block: _Block
    findings: tuple[Finding, ...] = ()

    def chart(self, branch: str = "M") -> Chart:
        chart = _play(self.block, self.course, branch)
        return replace(chart, findings=chart.findings + self.findings)


def tja_parts(text: str) -> list[TjaPart]:
    """Return a file's blocks in order, without Tower and Dan courses."""
    known, unknown = [], {}
    for block in _blocks(text):
        line, name = block.header("COURSE")
        if name.casefold() not in _SKIPPED_COURSES:
            if course := course_in(name or "oni"):
                known.append((course, block))
            else:
                unknown[line] = name
    if unknown and not known:
        with located(line=min(unknown)):
            parse_course(unknown[min(unknown)])
    if not known:
        raise InputError("has no #START block for easy, normal, hard, oni or ura")
    findings = tuple(
        Finding("unknown_course", "notice", f"the course {quoted(name)} on line {line} is not read")
        for line, name in list(unknown.items())[:10]
    )
    return [TjaPart(course, block, findings) for course, block in known]
