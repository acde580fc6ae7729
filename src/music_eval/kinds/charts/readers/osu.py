"""osu!taiko maps."""

from __future__ import annotations

import math
import re

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.wording import agreeing
from music_eval.kinds.charts.readers.chart import Chart, course_in, make_chart, warning
from music_eval.kinds.charts.readers.grid import Grid, check_bar_count, check_times, make_grid

Line = tuple[int, str]
_Tempo = tuple[float, float, float]  # (seconds, seconds a beat, beats a bar)

_VERSION = re.compile(r"\s*osu file format v(\d{1,4})")
_HIT, _KA_SOUNDS, _FINISH = 1, 2 | 8, 4


def is_osu(text: str) -> bool:
    return bool(_VERSION.match(text))


def _sections(text: str) -> dict[str, list[Line]]:
    sections: dict[str, list[Line]] = {}
    current: list[Line] = []
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.strip()
        if line.startswith("[") and line.endswith("]"):
            current = sections.setdefault(line[1:-1].casefold(), [])
        elif line and not line.startswith("//"):
            current.append((number, line))
    return sections


def _settings(lines: list[Line]) -> dict[str, str]:
    pairs = (line.partition(":") for _, line in lines)
    return {key.strip().casefold(): value.strip() for key, _, value in pairs}


def _tempo_points(lines: list[Line], lead: float) -> tuple[list[_Tempo], list[int]]:
    """Return the points that set a tempo, and the lines that could not be read."""
    points: dict[float, _Tempo] = {}
    skipped = []
    for number, line in lines:
        cells = [cell.strip() for cell in line.split(",")] + [""] * 7
        try:
            time, beat = float(cells[0]) / 1000 + lead, float(cells[1]) / 1000
            meter = int(cells[2] or 4)
        except ValueError:
            time = math.nan
        if not math.isfinite(time):
            skipped.append(number)
        elif 1e-9 < beat < 1e6 and cells[6] != "0":
            # Of two at one time, the game keeps the first.
            points.setdefault(time, (time, beat, meter if 0 < meter < 1 << 20 else 4))
    return sorted(points.values()), skipped


def _grid(points: list[_Tempo], first: float, last: float) -> Grid:
    rows: list[tuple[float, float, float, float]] = []
    for position, (time, beat, meter) in enumerate(points):
        bar = beat * meter
        following = points[position + 1][0] if position + 1 < len(points) else math.inf
        begin = min(0, math.floor((first - time) / bar)) if position == 0 else 0
        count = min((following - time - 1e-3) / bar, (last - time) / bar + 1e-6)
        check_bar_count(len(rows) + count - begin)
        for start in (time + bar * np.arange(begin, max(math.ceil(count), not rows))).tolist():
            rows.append((start, bar, min(start + bar, following), meter))
    starts, lengths, ends, meters = np.array(rows).T
    pieces = np.column_stack([np.arange(len(rows)), starts, lengths])
    tempos = [(time, 60 / beat) for time, beat, _ in points]
    return make_grid(pieces, [(meter, 4) for meter in meters], ends, tempos)


def parse_osu(text: str) -> Chart:
    """Return the map's hits. Rolls and spinners are counted, not timed."""
    version = _VERSION.match(text)
    if not version:
        raise InputError('does not begin with "osu file format v…"', line=1)
    lead = 0.024 if int(version[1]) < 5 else 0.0
    sections = _sections(text)
    settings = _settings(sections.get("general", []) + sections.get("metadata", []))
    if settings.get("mode") != "1":
        raise InputError(
            f"is not a taiko map: Mode is {settings.get('mode', '0')}, not 1; convert it first"
        )
    times, codes, objects = [], [], sections.get("hitobjects", [])
    for number, line in objects:
        try:
            _, _, time, kind, sound, *_ = line.split(",")
            if int(kind) & _HIT:
                times.append(float(time) / 1000 + lead)
                codes.append(bool(int(sound) & _KA_SOUNDS) + 2 * bool(int(sound) & _FINISH))
        except ValueError:
            raise InputError(
                f"expected x,y,time,type,hitsound, found {quoted(line)}", line=number
            ) from None
    check_times(times)
    points, skipped = _tempo_points(sections.get("timingpoints", []), lead)
    check_times([point[0] for point in points])
    grid = _grid(points, min(times), max(times)) if points and times else None
    bpm = None
    if grid:
        in_force = np.maximum(grid.tempos[:, 0].searchsorted(times, "right") - 1, 0)
        bpm = float(np.median(grid.tempos[in_force, 1]))
    message = f"cannot read {agreeing(len(skipped), 'line')} {', '.join(map(str, skipped[:10]))}"
    return make_chart(
        times,
        codes,
        bpm=bpm,
        course=course_in(settings.get("version", "")),
        grid=grid,
        title=settings.get("title", ""),
        audio=settings.get("audiofilename", ""),
        ignored=len(objects) - len(times),
        findings=(warning("timing_points_skipped", message),) if skipped else (),
    )
