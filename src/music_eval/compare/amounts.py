"""How a comparison puts a change of a measure into words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from music_eval.core.measure import Measure
from music_eval.core.wording import counted, joined
from music_eval.reports.sections import format_estimate
from music_eval.reports.wording import change_unit, in_sentence

MOST_NAMED = 3


def title_of(path: str, measure: Measure) -> str:
    """Return what a sentence calls a measure. A yes or no has a title such as "Key matches"."""
    if measure.title and measure.type is bool:
        return f'"{measure.title}"'
    return in_sentence(measure.title) or path


def some_titles(paths: Iterable[str], declared: Mapping[str, Measure]) -> str:
    titles = list(dict.fromkeys(title_of(path, declared[path]) for path in paths))
    if len(titles) > MOST_NAMED + 1:
        titles[MOST_NAMED:] = [counted(len(titles) - MOST_NAMED, "other")]
    return joined(titles)


def amount(value: float, interval: Sequence[float] | None, measure: Measure) -> str:
    """Return the size of a mean change, with its unit."""
    if interval and interval[1] > interval[0]:  # a sentence needs no more than two or three digits
        interval = (0.0, max(interval[1] - interval[0], value / 10))
    if measure.type is bool:
        scaled = interval and [100 * end for end in interval]
        return f"{format_estimate(100 * value, scaled)} percentage points"
    return f"{format_estimate(value, interval)} {change_unit(measure.unit)}".rstrip()


def amounts(least: float, most: float, measure: Measure) -> str:
    """Return the sizes of single cases' changes: ``10 LU``, or ``8 to 20 LU``."""
    ends = dict.fromkeys(format_estimate(float(f"{end:.2g}"), None) for end in (least, most))
    return f"{' to '.join(ends)} {change_unit(measure.unit)}".rstrip()


def step(path: str, measure: Measure, before: float, after: float) -> str:
    """Return one case's two values."""
    if measure.type is bool:
        old, new = ("yes" if end else "no" for end in (before, after))
    else:
        interval = None if measure.type is int else (0.0, abs(after - before) / 25)
        old, new = (format_estimate(end, interval) for end in (before, after))
    return f"{title_of(path, measure)} went from {old} to {new} {measure.unit}".rstrip()
