"""Candidates with a part cut off or blanked, to try whether a metric rewards leaving it out."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.declarations import sides_of
from music_eval.core.evidence import flatten
from music_eval.core.fields import Field
from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, run_metric
from music_eval.core.watching import watched
from music_eval.io.audio import Audio

_FEWEST_ROWS = 8
# Where each kind of damage starts and stops, as shares of the whole.
_PARTS = {"cut": (0.25, 1.0), "blanked": (0.25, 0.875)}
# A score holds if it is worse by less than this share of itself.
_TOLERANCE = 0.02


def _without(rows: Any, damage: str) -> Any:
    start, stop = (round(share * len(rows)) for share in _PARTS[damage])
    if isinstance(rows, np.ndarray):
        return np.delete(rows, slice(start, stop), axis=0)
    return [*rows[:start], *rows[stop:]]


def _partial_audio(audio: Audio, damage: str) -> tuple[Any, int]:
    samples = audio.read(0, audio.frames).T.copy()
    start, stop = (round(share * audio.frames) for share in _PARTS[damage])
    samples[start:stop] = 0
    return samples[:start] if stop == audio.frames else samples, audio.sample_rate


def _partial_text(path: Path, damage: str, target: Path) -> Path | None:
    """Drop lines from a file of rows. A binary file, or one with a structure, is not tried."""
    data = path.read_bytes()
    lines = data.splitlines(keepends=True)
    if b"\0" in data or data.lstrip()[:1] in (b"{", b"[", b"<") or len(lines) < _FEWEST_ROWS:
        return None
    target.write_bytes(b"".join(_without(lines, damage)))
    return target


def _partial(case: Case, address: str, field: Field, damage: str, folder: Path) -> Any:
    """Return what stands at an address with a part left out; None if we cannot tell its parts."""
    value, path = case.file_value(address), case.path(address)
    if field.playable and isinstance(audio := case.with_fields().load(address), Audio):
        return _partial_audio(audio, damage)
    if path is not None:
        return _partial_text(path, damage, folder / f"{len(os.listdir(folder))}{path.suffix}")
    has_rows = isinstance(value, list | np.ndarray) and len(value) >= _FEWEST_ROWS
    return _without(value, damage) if has_rows else None


def _partial_case(case: Case, subject: str, damage: str, folder: Path) -> Case | None:
    parts = {
        address.partition(".")[2]: _partial(case, address, field, damage, folder)
        for address, field in case.files().items()
        if field == subject
    }
    if not parts or any(part is None for part in parts.values()):
        return None
    return case.with_fields(**{subject: parts.get("", parts)})


def _scores(metric: Metric, outcome: Outcome) -> Mapping[str, float]:
    """Return the values that have a direction, signed so that higher is better."""
    signs = {"higher": 1, "lower": -1}
    found = flatten(outcome.values or {})
    declared = {path: metric.declaration(path) for path in found}
    return {
        path: signs[measure.direction] * found[path]
        for path, measure in declared.items()
        if measure and measure.is_numeric and measure.direction in signs and found[path] is not None
    }


def _codes(outcome: Outcome) -> set[tuple[str, str]]:
    found = [*outcome.findings, *(finding for _, finding in outcome.input_findings)]
    return {(finding["code"], finding["severity"]) for finding in found}


def rewarded_omissions(metric: Metric, case: Case, folder: Path) -> Iterator[str]:
    """Yield each damage under which all of a metric's scores hold, and it says nothing new.

    Only a metric that holds its subject against another file is tried: a short clip may well
    be as clean as a long one. `folder` takes the damaged files.
    """
    subject, references = sides_of(metric)
    others = (case.declaration(name) for name in references if name in metric.needs)
    if not any(field and field.files != "none" for field in others):
        return
    whole = run_metric(metric, watched(case.with_fields()))
    before = _scores(metric, whole)
    for damage in _PARTS if before else ():
        if partial := _partial_case(case, subject, damage, folder):
            outcome = run_metric(metric, watched(partial))
            after = _scores(metric, outcome)
            limits = ((p, score - _TOLERANCE * abs(score)) for p, score in before.items())
            holds = all(path in after and after[path] >= limit for path, limit in limits)
            if holds and _codes(outcome) <= _codes(whole):
                yield damage
