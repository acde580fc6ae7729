"""A chart: timed drum hits, with what its file says about them."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core import limits
from music_eval.core.arrays import FloatArray
from music_eval.core.errors import InputError, quoted
from music_eval.core.evidence import Finding
from music_eval.kinds.charts.readers.grid import Grid, check_times

# A hit's code is its position here: bit 0 is the colour, bit 1 the size.
HIT_TYPES = ("don", "ka", "don_big", "ka_big")
COURSES = ("easy", "normal", "hard", "oni", "ura")
_RANK_BY_NAME = np.argsort(np.argsort(HIT_TYPES))
_COURSE_WORDS = {
    "ura": ("ura", "inner", "edit", "4"),
    "easy": ("easy", "kantan", "0"),
    "normal": ("normal", "futsuu", "1"),
    "hard": ("hard", "muzukashii", "2"),
    "oni": ("oni", "3"),
}


class Hit(TypedDict):
    """One hit in native JSON."""

    t: float  # seconds
    type: str  # one of `HIT_TYPES`


@dataclass(frozen=True, eq=False)
class Chart:
    """Hits in time order.

    Attributes
    ----------
    codes : positions in `HIT_TYPES`
    grid : the bars that the file itself declares
    player : 0, or 1 or 2 in a two-player chart
    audio : the music's file name, as the header gives it
    ignored : notes that are no hits: rolls, balloons, mines and unknown types
    """

    times: FloatArray
    codes: NDArray[np.intp]
    bpm: float | None = None
    course: str | None = None
    grid: Grid | None = None
    player: int = 0
    title: str = ""
    audio: str = ""
    ignored: int = 0
    findings: tuple[Finding, ...] = ()

    def __len__(self) -> int:
        return len(self.times)

    def with_hits(self, times: ArrayLike, codes: ArrayLike) -> Chart:
        """Return the chart with other hits, sorted by time and then by type name."""
        seconds, types = np.asarray(times, np.float64), np.asarray(codes, np.intp)
        if len(seconds) > limits.CHART_EVENTS:
            raise InputError(f"has more than {limits.CHART_EVENTS:,} hits, which is the limit")
        check_times(seconds)
        order = np.lexsort((_RANK_BY_NAME[types], seconds))
        return replace(self, times=seconds[order], codes=types[order])

    def events(self) -> list[Hit]:
        """Return the hits as native JSON."""
        hits = zip(self.times.tolist(), self.codes.tolist(), strict=True)
        return [{"t": time, "type": HIT_TYPES[code]} for time, code in hits]

    def digest(self) -> str:
        """Return a hash of the hits' types, which survives a change of format or offset."""
        return hashlib.sha256(self.codes.astype(np.uint8).tobytes()).hexdigest()[:16]


def make_chart(times: ArrayLike, codes: ArrayLike, **facts: Any) -> Chart:
    return Chart(np.zeros(0), np.zeros(0, np.intp), **facts).with_hits(times, codes)


def course_in(text: str) -> str | None:
    """Return the course that a difficulty's name mentions, as in "Ono's Inner Oni"."""
    words = re.findall(r"[a-z]+", text.casefold()) or [text.strip()]
    return next((c for c, names in _COURSE_WORDS.items() if set(names) & set(words)), None)


def parse_course(text: str) -> str:
    if course := course_in(text):
        return course
    raise InputError(f"course must be one of {', '.join(COURSES)}, found {quoted(text)}")


def warning(code: str, message: str) -> Finding:
    return Finding(code, "warning", message)
