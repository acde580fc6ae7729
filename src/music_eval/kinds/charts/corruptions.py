"""The nine controlled corruptions of ChartGenEval. The order of random draws is part of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.seeds import generator_for
from music_eval.core.text import StrPath
from music_eval.kinds.charts.calibration import Calibration, load_calibration
from music_eval.kinds.charts.grammar import PatternModel
from music_eval.kinds.charts.placement import CODE_NAMES, EDGE_SECONDS, place
from music_eval.kinds.charts.readers.chart import Chart, Hit
from music_eval.kinds.charts.readers.reading import open_chart

Hits = tuple[Any, Any]
Operator = Callable[[Chart, float, Generator, PatternModel | None], Hits]


def _jitter(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    return chart.times + random.uniform(-dose, dose, len(chart)), chart.codes


def _sparse_jitter(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    times = chart.times.copy()
    chosen = np.sort(random.choice(len(chart), max(1, round(len(chart) * dose)), replace=False))
    times[chosen] += np.where(random.random(len(chosen)) < 0.5, 0.06, -0.06)
    return times, chart.codes


def _shift(chart: Chart, dose: float, *_: object) -> Hits:
    return chart.times + dose, chart.codes


def _flip_colours(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    return chart.times, chart.codes ^ (random.random(len(chart)) < dose)


def _collapse(chart: Chart, dose: float, *_: object) -> Hits:
    codes = chart.codes.tolist()
    counts = Counter(tuple(codes[at : at + 4]) for at in range(len(codes) - 3))
    loop = min(counts, key=lambda gram: (-counts[gram], [CODE_NAMES[code] for code in gram]))
    length = round(len(codes) * dose)
    return chart.times, [*np.resize(loop, length), *codes[length:]]


def _blandify(chart: Chart, dose: float, _: object, model: PatternModel | None) -> Hits:
    if model is None:
        return chart.times, chart.codes
    tokens, count = place(chart, chart.grid).tokens.copy(), round(len(chart) * dose)
    for at in sorted({int(step * (len(chart) / count)) for step in range(count)} - {0, 1}):
        bin_ = int(tokens[at]) // 4
        tokens[at] = 4 * bin_ + model.likeliest_code(chart.course, tokens[at - 2 : at], bin_)
    return chart.times, tokens % 4


def _scale_density(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    count, times, codes = len(chart), chart.times, chart.codes
    if dose < 1:
        inner = random.choice(count - 2, max(2, round(dose * count)) - 2, replace=False)
        kept = [0, *(inner + 1), count - 1]
        return times[kept], codes[kept]
    after = random.integers(0, count - 1, round((dose - 1) * count))
    return np.append(times, (times[after] + times[after + 1]) / 2), np.append(codes, codes[after])


def _insert_bursts(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    times, codes = chart.times, chart.codes
    for _burst in range(int(dose) if times[-1] > times[0] else 0):
        start, length = random.uniform(chart.times[0], chart.times[-1]), random.integers(8, 17)
        times = np.append(times, start + np.arange(length) / random.uniform(12, 20))
        codes = np.append(codes, random.integers(0, 2, length))
    return times, codes


def _shuffle_windows(chart: Chart, dose: float, random: Generator, _: object) -> Hits:
    if not chart.bpm:
        return chart.times, chart.codes
    length = 240 / chart.bpm
    windows, which = np.unique(
        np.floor((chart.times - chart.times[0] + EDGE_SECONDS) / length), return_inverse=True
    )
    selected = np.flatnonzero(random.random(len(windows)) < dose)
    donors = random.permutation(selected)
    moves = np.zeros(len(windows))
    moves[donors] = windows[selected] - windows[donors]
    return chart.times + length * moves[which], chart.codes


@dataclass(frozen=True)
class Corruption:
    """An operator, its three doses, and the fewest hits that it works on."""

    operator: Operator
    doses: tuple[float, float, float]
    meaning: str
    fewest_hits: int = 4
    clamps: bool = False


CORRUPTIONS = {
    "C1_timing_jitter": Corruption(
        _jitter, (0.01, 0.02, 0.03), "every hit moves by up to this many seconds", 2, clamps=True
    ),
    "C1s_sparse_jitter": Corruption(
        _sparse_jitter, (0.005, 0.01, 0.02), "this share of hits moves by 60 ms", clamps=True
    ),
    "C2_anchor_shift": Corruption(
        _shift, (0.015, 0.03, 0.06), "all hits come this many seconds late", 1, clamps=True
    ),
    "C3_type_shuffle": Corruption(
        _flip_colours, (0.2, 0.4, 0.8), "this share of hits changes colour"
    ),
    "C4_loop_collapse": Corruption(
        _collapse, (0.3, 0.6, 1), "this share repeats the commonest pattern"
    ),
    "C5_blandification": Corruption(
        _blandify, (0.3, 0.6, 1), "this share takes the likeliest type"
    ),
    "C6_density_scale": Corruption(
        _scale_density, (0.5, 1.5, 2), "the number of hits is scaled by this"
    ),
    "C7_burst_insert": Corruption(_insert_bursts, (2, 4, 8), "this many fast bursts are added", 2),
    "C8_bar_shuffle": Corruption(
        _shuffle_windows, (0.3, 0.6, 1), "this share of 4-beat windows is shuffled"
    ),
}


@dataclass(frozen=True)
class Corrupted:
    """A damaged chart on its original grid.

    `clamped` counts hits moved up to time 0, and `stacked` those newly at another's instant.
    """

    chart: Chart
    noop: bool
    clamped: int = 0
    stacked: int = 0

    @property
    def events(self) -> list[Hit]:
        return self.chart.events()


def apply_corruption(
    chart: Chart, name: str, dose: float, random: Generator, model: PatternModel | None
) -> Corrupted:
    corruption = CORRUPTIONS[name]
    if len(chart) < corruption.fewest_hits:
        return Corrupted(chart, noop=True)
    times, codes = corruption.operator(chart, dose, random, model)
    clamped = int((times < 0).sum()) if corruption.clamps else 0
    damaged = chart.with_hits(np.maximum(times, 0) if clamped else times, codes)
    same = np.array_equal(damaged.times, chart.times) and np.array_equal(damaged.codes, chart.codes)
    before, after = (int((np.diff(own.times) == 0).sum()) for own in (chart, damaged))
    return Corrupted(damaged, same, clamped, max(0, after - before))


def corrupt_chart(
    events: Any,
    probe: str,
    dose_index: int,
    *,
    sid: str = "",
    course: str | None = None,
    bpm: float | None = None,
    calibration: Calibration | StrPath | None = None,
) -> Corrupted:
    """Damage a chart, bit-identically for the same ``sid|course|probe|dose_index``.

    Parameters
    ----------
    events : hits as dicts or (seconds, type) pairs, a `Chart`, or a chart file
    probe : the name of a chart probe, such as ``C1s_sparse_jitter``, or its short form, ``C1s``
    dose_index : 1 to 3; 0 changes nothing
    sid : any text that names the song; it seeds the damage
    course : the course to take from a file that has several
    bpm : the tempo, where the chart states none
    calibration : its pattern model drives C5, which changes nothing without one

    Returns
    -------
    A `Corrupted`, whose `events` are the damaged hits.

    Raises
    ------
    UsageError : for an unknown probe or dose
    InputError : if the chart cannot be read

    Examples
    --------
    >>> corrupt_chart([(1.0, "don"), (2.0, "ka")], "C2", 3).events
    [{'t': 1.06, 'type': 'don'}, {'t': 2.06, 'type': 'ka'}]
    """
    name = next((name for name in CORRUPTIONS if probe in (name, name.partition("_")[0])), None)
    if name is None:
        raise UsageError(f"unknown chart probe {quoted(probe)}{suggestion(probe, CORRUPTIONS)}")
    if dose_index not in range(4):
        raise UsageError(f"dose_index is 0, 1, 2 or 3, found {quoted(dose_index)}")
    chart = open_chart(events, course=course)
    chart = replace(chart, bpm=bpm or chart.bpm)
    if not dose_index:
        return Corrupted(chart, noop=True)
    model = None if calibration is None else load_calibration(calibration).model
    random = generator_for(sid, chart.course, name, dose_index)
    return apply_corruption(chart, name, CORRUPTIONS[name].doses[dose_index - 1], random, model)
