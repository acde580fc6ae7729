"""Charts as JSON: a list of hits, or an object that holds one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import is_number
from music_eval.kinds.charts.readers.chart import (
    HIT_TYPES,
    Chart,
    make_chart,
    parse_course,
    warning,
)
from music_eval.kinds.charts.readers.grid import grid_from_data

_CODES = {name: code for code, name in enumerate(HIT_TYPES)}
_NOT_HITS = ("roll", "balloon", "end", "kusudama", "drumroll", "renda")


def _hit(event: Any, position: int) -> tuple[float, str]:
    pair = (event.get("t"), event.get("type")) if isinstance(event, Mapping) else event
    if isinstance(pair, tuple | list) and len(pair) == 2:
        time = float(pair[0]) if isinstance(pair[0], np.number) else pair[0]
        if is_number(time) and isinstance(pair[1], str):
            return time, pair[1].strip().lower()
    raise InputError(
        f'hit {position + 1} must be like {{"t": 0.5, "type": "don"}}, found {quoted(event)}'
    )


def chart_from_data(data: Any) -> Chart:
    """Return the chart in parsed JSON. A hit may also be a (seconds, type) pair."""
    facts = dict(data) if isinstance(data, Mapping) else {"hits": data}
    if isinstance(facts.get("gen"), Mapping | list):
        inner = facts["gen"] if isinstance(facts["gen"], Mapping) else {"hits": facts["gen"]}
        facts = {**inner, **{key: value for key, value in facts.items() if value is not None}}
    if not isinstance(facts.get("hits"), list | tuple):
        raise InputError('a chart is a list of hits, or an object with one under "hits"')
    events = [_hit(event, position) for position, event in enumerate(facts["hits"])]
    hits = [(time, _CODES[name]) for time, name in events if name in _CODES]
    unknown = Counter(
        n for _, n in events if n not in _CODES and not any(k in n for k in _NOT_HITS)
    )
    bpm, course = facts.get("bpm"), facts.get("course")
    if bpm is not None and not (is_number(bpm) and 1e-6 <= bpm <= 1e9):
        raise InputError(f'"bpm" must be a number above 0, found {quoted(bpm)}')
    times = [time for time, _ in hits]
    grid = grid_from_data(facts["grid"], bpm, max(times, default=0)) if facts.get("grid") else None
    listed = ", ".join(f"{quoted(name)} ({count})" for name, count in unknown.most_common(5))
    return make_chart(
        times,
        [code for _, code in hits],
        bpm=bpm and float(bpm),
        course=None if course in (None, "") else parse_course(str(course)),
        grid=grid,
        title=str(facts.get("title") or ""),
        audio=str(facts.get("audio") or ""),
        ignored=len(events) - len(hits),
        findings=(warning("unknown_hit_types", f"left out: {listed}"),) if unknown else (),
    )


def chart_data(chart: Chart) -> dict[str, object]:
    """Return a chart as JSON that `chart_from_data` reads."""
    grid = chart.grid.to_data() if chart.grid else None
    return {"course": chart.course, "bpm": chart.bpm, "hits": chart.events(), "grid": grid}
