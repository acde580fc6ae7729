"""Our reading of times and intervals: clock times or numbers with a unit, never bare counts."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from music_eval.kinds.questions.scores import Interval, merged

_NUMBER = r"\d{1,6}(?:\.\d{1,9})?"
_TIME = re.compile(
    r"(?<![\w:.'/])(?:"
    r"(?P<clock>\d{1,3}(?::\d\d){1,2}(?:\.\d{1,9})?)(?![\d]|:\d)(?: ?(?:minutes?|mins?|"
    r"seconds?|s)\b)?"
    rf"|(?P<minutes>{_NUMBER})[ -]?(?:(?:minutes?|mins?|m)(?![a-z])|'(?=\d\d(?:\"|'')))"
    rf"(?:,? ?(?:and )?(?P<more>{_NUMBER}) ?(?:(?:seconds?|secs?|s)\b|\"|''))?"
    rf"|(?P<seconds>{_NUMBER})[ -]?(?P<unit>seconds?|secs?|s)\b"
    rf"|(?P<bare>{_NUMBER})(?=(?: ?[-~] ?| to | and ){_NUMBER} ?(?:seconds?|secs?|s)\b)"
    r")",
    re.IGNORECASE,
)
_JOINS = re.compile(
    r" ?(?:[-~→]|to|until|till|through) ?"
    r"|[\"',;]{0,2}\s(?:and )?[\"']?(?:end(?:s|ing)?|last(?:s|ing)? until)(?: at|"
    r"_time)?[\"']?:? [\"']?",
    re.IGNORECASE,
)
_OR = re.compile(",? or (?:maybe |at )?")
_NO_MOMENT_BEFORE = re.compile(
    r"\b(?:not(?: at)?|lasts|(?:length|duration) (?:of|is)) $", re.IGNORECASE
)
_NO_MOMENT_AFTER = re.compile(r"[ -](?:long|clip|excerpt|track|recording|audio)\b", re.IGNORECASE)


@dataclass(frozen=True)
class _Time:
    seconds: float | None  # None for a clock time that cannot be, such as 1:75
    start: int
    end: int


def clock_seconds(clock: str) -> float:
    """Return the seconds in ``83``, ``1:23`` or ``0:01:23``."""
    return sum(float(part) * 60**power for power, part in enumerate(reversed(clock.split(":"))))


def _is_decade(match: re.Match[str], text: str) -> bool:
    before = text[max(0, match.start() - 6) : match.start()].lower()
    glued = match[0] == f"{match['seconds']}s" and match[0].endswith("0s")
    return glued and (len(match[0]) == 5 or before.endswith(("the ", "early ", "late ")))


def _times(text: str) -> Iterator[_Time]:
    for match in _TIME.finditer(text):
        seconds: float | None
        if match["clock"]:
            is_possible = all(float(part) < 60 for part in match["clock"].split(":")[1:])
            seconds = round(clock_seconds(match["clock"]), 9) if is_possible else None
        elif match["minutes"]:
            seconds = 60 * float(match["minutes"]) + float(match["more"] or 0)
        elif match["seconds"] and _is_decade(match, text):
            continue
        else:
            seconds = float(match["seconds"] or match["bare"])
        yield _Time(seconds, *match.span())


def _is_moment(time: _Time, text: str) -> bool:
    """Return False for a time that is denied, or that is the length of something."""
    before = text[max(0, time.start - 14) : time.start]
    return not (_NO_MOMENT_BEFORE.search(before) or _NO_MOMENT_AFTER.match(text, time.end))


def first_time(text: str) -> float | None:
    """Return the first time in seconds; None if there is none, or it is one of alternatives."""
    times = list(itertools.islice((time for time in _times(text) if _is_moment(time, text)), 2))
    if len(times) == 2 and _OR.fullmatch(text, times[0].end, times[1].start):
        return None
    return times[0].seconds if times else None


def _are_joined(first: _Time, second: _Time, text: str) -> bool:
    """Return whether two times are written as the ends of one interval."""
    before, between = text[max(0, first.start - 8) : first.start], text[first.end : second.start]
    if between.strip() == ",":
        return before.endswith(("[", "(")) and text.startswith(("]", ")"), second.end)
    return bool(_JOINS.fullmatch(between)) or (between == " and " and before.lower() == "between ")


def all_intervals(text: str) -> list[Interval]:
    """Return merged intervals, without reversed, empty or unfinished ones."""
    found, used = [], None
    for first, second in itertools.pairwise(_times(text)):
        if first is not used and _are_joined(first, second, text):
            used, start, end = second, first.seconds, second.seconds
            if start is not None and end is not None and end > start:
                found.append([start, end])
    return merged(found)
