"""Helpers for pytest: assert gates, and check that a plugin keeps the metric contract."""

from __future__ import annotations

import contextlib
import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations, fields_of, sides_of
from music_eval.core.errors import MusicEvalError, Unmeasurable
from music_eval.core.evidence import flatten
from music_eval.core.manifest import checked_case, with_declarations
from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, run_metric
from music_eval.core.set_metric import SetMetric
from music_eval.core.text import is_path
from music_eval.core.watching import watched
from music_eval.reports.checks import report_checks
from music_eval.reports.columns import Columns
from music_eval.reports.report import Report
from music_eval.reports.set_features import SetFeatures
from music_eval.run.case_tests import case_tests
from music_eval.run.catalog import BrokenMetric, Catalog, as_metric
from music_eval.run.evaluation import evaluate
from music_eval.run.partial_candidates import rewarded_omissions
from music_eval.run.set_collection import split_outcome
from music_eval.run.set_summaries import SetSummaries

__all__ = ["assert_gates", "case_tests", "check_metric"]

_RATE_HZ = 32_000


def assert_gates(source: Any, *gates: str, **arguments: Any) -> Report:
    """Evaluate `source`, and raise `AssertionError` naming every failed case and gate.

    Parameters
    ----------
    source : whatever `music_eval.evaluate` takes
    gates : such as ``"integrity.longest_interruption_seconds<=0.05"``
    arguments : further keywords of `music_eval.evaluate`, such as ``config=True``

    Returns
    -------
    The `Report`, if it passed.

    Raises
    ------
    AssertionError : if a case or a gate failed

    Examples
    --------
    >>> tone = 0.1 * np.sin(np.arange(48_000) / 10)
    >>> report = assert_gates((tone, 48_000), "integrity.longest_interruption_seconds<=0.05")
    """
    __tracebackhide__ = True
    report = evaluate(source, gates=gates, **arguments)
    failures = [f"{c.name}: {text}" for c in report_checks(report) for text in c.failures]
    if failures:
        raise AssertionError("\n".join(failures))
    return report


def _awkward_audio() -> dict[str, object]:
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(3 * _RATE_HZ) / _RATE_HZ)
    return {
        "mono": (tone, _RATE_HZ),
        "stereo at 44.1 kHz": (np.column_stack([tone, -0.5 * tone]), 44_100),
        "silence": (np.zeros(_RATE_HZ), _RATE_HZ),
        "one sample": (tone[1:2], _RATE_HZ),
        "no samples": (tone[:0], _RATE_HZ),
        "NaN": (np.where(tone > 0.29, np.nan, tone), _RATE_HZ),
    }


def _trial_cases(metric: Metric, given: Iterable[Case | Mapping[str, object]]) -> list[Case]:
    known = Declarations()
    known.add(fields_of(metric), f'metric "{metric.name}"')
    cases = [
        with_declarations(case, known) if isinstance(case, Case) else checked_case(case, known)
        for case in given
    ]
    if "audio" in metric.needs:
        model = cases[0] if cases else Case("trial", {"prompt": "a steady tone"})
        for name, audio in _awkward_audio().items():
            reference = {"reference": audio} if "reference" in metric.needs else {}
            cases.append(replace(model.with_fields(audio=audio, **reference), id=name))
    return [case for case in cases if not metric.absent_needs(case)]


def _near_copy(metric: Metric, cases: list[Case]) -> Iterator[Case]:
    """Yield a clip that follows its reference, and most closely in the part that a cut keeps."""
    if cases and "audio" in metric.needs and "reference" in metric.needs:
        generator, frames = np.random.default_rng(0), 4 * _RATE_HZ
        pitches_hz = np.repeat(generator.uniform(200, 2000, 16), frames // 16)
        clean = 0.3 * np.sin(2 * np.pi * np.cumsum(pitches_hz) / _RATE_HZ)
        noise = generator.normal(0, np.where(np.arange(frames) < frames / 4, 0.003, 0.01))
        sides = {"audio": (clean + noise, _RATE_HZ), "reference": (clean, _RATE_HZ)}
        yield replace(cases[0].with_fields(**sides), id="a near copy")


def _omission_faults(metric: Metric, given: list[Case], trials: list[Case]) -> Iterator[str]:
    # A candidate that is wrong throughout cannot get worse, so any case that loses will do.
    with tempfile.TemporaryDirectory() as folder:
        cases = list(_near_copy(metric, trials)) or given
        found = [set(rewarded_omissions(metric, case, Path(folder))) for case in cases]
    for damage in sorted(set.intersection(*found)) if found else ():
        yield (
            f'its scores hold with no finding when most of "{sides_of(metric)[0]}" is {damage}; '
            "score that part as wrong, or yield LeftOut with its share"
        )


def _crashes(outcome: Outcome) -> list[str]:
    return [found["message"] for found in outcome.findings if found["code"] == "plugin_error"]


def _names_a_file(case: Case, value: Any) -> bool:
    return is_path(value) and os.path.isfile(case.folder / value)


def _set_faults(metric: SetMetric, cases: list[Case]) -> Iterator[str]:
    """Reduce a set twice, with itself as its reference."""
    yield from (f'"{m.path}" has no meaning' for m in metric.measures if not m.meaning)
    outcomes = (run_metric(metric.extractor(), watched(case)) for case in cases)
    found = [rows for outcome in outcomes if (rows := split_outcome("", outcome)[0]) is not None]
    if not found:
        return
    count = max(len(found), metric.minimum_cases)
    columns = Columns(count, {})
    columns.ids = columns.sources = list(map(str, range(count)))
    own = SetFeatures({row: found[row % len(found)] for row in range(count)}, metric=metric)
    with contextlib.suppress(Unmeasurable):  # features of unequal width; reducing says so too
        whole = own.of_rows(range(count), columns)
        own.reference = {0: whole} if metric.needs_reference_set else {}
    first, second = (SetSummaries({metric.name: own}, columns) for _ in range(2))
    if first.of_rows(range(count)) != second.of_rows(range(count)):
        yield "a second reduce() gave other values; seed it and keep no state"
    yield from (f"in reduce(): {f.message}" for f in first.findings if f.severity == "failure")


def _faults(metric: Metric, cases: list[Case]) -> Iterator[str]:
    if isinstance(metric, SetMetric):
        yield from _set_faults(metric, cases)
        metric = metric.extractor()
    if not metric.version:
        yield "it has no version, so its results cannot be cached or told from older ones"
    yield from (f'"{m.path}" has no meaning' for m in metric.measures if not m.meaning)
    try:
        pickle.dumps(vars(metric))
    except Exception as error:
        yield f"it cannot be sent to a worker process: {error}"
    for field in (field for field in fields_of(metric) if field.files == "none"):
        if any(_names_a_file(case, case.get(field)) for case in cases):
            yield f'"{field}" names a file, which would not be hashed; declare it with files="one"'
    if not cases:
        yield f"no case has what it needs ({', '.join(metric.needs)}); pass cases=[…]"
        return
    first = [run_metric(metric, watched(case)) for case in cases]
    # The second pass runs backwards, which shows state that one case leaves to the next.
    second = [run_metric(metric, watched(case)) for case in reversed(cases)][::-1]
    for case, one, other in zip(cases, first, second, strict=True):
        yield from (f'on "{case.id}": {message}' for message in _crashes(one))
        if one != other:
            yield f'on "{case.id}": a second run gave other evidence; seed it and keep no state'
    if not any(v is not None for one in first for v in flatten(one.values or {}).values()):
        cause = next((f": {one.error}" for one in first if one.error), "")
        yield f"it gave no value for any case{cause}"


def check_metric(metric: Any, cases: Iterable[Case | Mapping[str, object]] = ()) -> None:
    """Raise `AssertionError` listing every way in which a metric breaks the contract.

    It must read only what it declares, repeat exactly, and answer awkward input with a reason
    rather than a crash or NaN. An audio metric is also tried on silence, one sample, none,
    and NaN. One that compares with a reference is given a candidate that is mostly cut off or
    blanked, and must then score it worse or make a finding, such as through `LeftOut`.

    Parameters
    ----------
    metric : a class, an object, or the name of an installed one
    cases : what to try it on; needed unless audio and a prompt are all that it needs

    Raises
    ------
    AssertionError : if the metric does not conform
    """
    __tracebackhide__ = True
    try:
        checked = Catalog()[metric] if isinstance(metric, str) else as_metric(metric)
    except MusicEvalError as error:
        raise AssertionError(str(error)) from None
    if isinstance(checked, BrokenMetric):
        raise AssertionError(checked.cause)
    trials = _trial_cases(checked, cases)
    faults = list(_faults(checked, trials))
    if not isinstance(checked, SetMetric):
        awkward = _awkward_audio().keys()
        given = [case for case in trials if case.id not in awkward]
        faults += _omission_faults(checked, given, trials)
    if faults:
        raise AssertionError("\n- ".join([f'metric "{checked.name}" does not conform:', *faults]))
