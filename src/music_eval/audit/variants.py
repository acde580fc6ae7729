"""Each case as files: clean, and under every probe and dose."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import MusicEvalError, traced
from music_eval.core.probe import Probe
from music_eval.core.seeds import generator_for

CLEAN = "official"  # the name that ChartGenEval's tables give to dose 0


@dataclass(frozen=True)
class Variant:
    """One version of the `original`-th case. `length` is that of the clean subject."""

    original: int
    probe: str
    dose_index: int
    case: Case
    files: Mapping[str, Path]  # what the probe wrote, by address
    length: float


@dataclass
class Tally:
    """What each probe did besides damage: `no_ops`, and its own remarks."""

    counts: dict[str, Counter[str]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)


def _absolute(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _absolute(item) for name, item in value.items()}
    return os.path.abspath(value) if isinstance(value, Path) else value


def _written(field: str, fields: Mapping[str, Any]) -> dict[str, Path]:
    if isinstance(fields[field], dict):
        return {f"{field}.{name}": path for name, path in fields[field].items()}
    return {field: fields[field]}


def _variant_case(case: Case, name: str, fields: Mapping[str, object]) -> Case:
    paths = _absolute(dict(fields))
    return replace(
        case, id=name, fields={**case.fields, **paths, "source": case.source}, expectations={}
    )


def variants_of(
    number: int,
    case: Case,
    probes: Sequence[Probe],
    options: Mapping[str, Any],
    folder: Path,
    tally: Tally,
) -> Iterator[Variant]:
    """Write and yield a case's variants, the clean one first. It is rewritten like the others."""
    case = replace(case)  # a fresh memory, freed when this case is done
    fitting = [probe for probe in probes if probe.covers(case)]
    if not fitting:
        return
    first, stem = fitting[0], f"{number:05d}-{re.sub('[^A-Za-z0-9]+', '-', case.id)[:60]}"
    try:
        subject = first.load(case, options)
        fields, length = first.save(subject, folder / f"{stem}-clean"), first.length(subject)
        written = _written(first.field, fields)
    except Exception as error:  # a plugin's fault costs only this case
        tally.errors[case.id] = str(error) if isinstance(error, MusicEvalError) else traced(error)
        return
    # A field that is the clean file itself gets the written copy, which needs no decoding.
    twins = [n for n in case.files() if case.path(n) and case.path(n) == case.path(first.field)]
    copies = _absolute({name: fields[first.field] for name in twins if name != first.field})
    yield Variant(
        number,
        CLEAN,
        0,
        _variant_case(case, case.id, {**copies, **fields}),
        written,
        length,
    )
    for probe in (probe for probe in fitting if probe.field == first.field):
        counts = tally.counts.setdefault(probe.name, Counter())
        for index, dose in enumerate(probe.doses, 1):
            name = f"{case.id} | {probe.name} | {index}"
            try:
                own = subject if type(probe).load is type(first).load else probe.load(case, options)
                damaged = probe.damage(
                    own, dose, generator_for(*probe.seed_names(case), probe.name, index)
                )
                if damaged is None or probe.is_same(own, damaged):
                    counts["no_ops"] += 1
                    continue
                fields = probe.save(
                    damaged, folder / re.sub(r"[^\w-]", "-", f"{stem}-{probe.name}-{index}")
                )
            except Exception as error:  # a plugin's fault costs only its own cells
                tally.errors[name] = f"{type(error).__name__}: {error}"
                continue
            counts.update({"applied": 1, **probe.remarks(own, damaged)})
            del damaged  # or it would stay in memory beside the next
            yield Variant(
                number,
                probe.name,
                index,
                _variant_case(case, name, {**copies, **fields}),
                _written(probe.field, fields),
                length,
            )
