"""report.sets.npz: the rows behind a run's set measures, kept for merging and comparing runs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError, Unmeasurable, located
from music_eval.core.json_input import check_version
from music_eval.core.set_metric import Features, SetMetric
from music_eval.core.wording import counted
from music_eval.io.arrays import read_arrays
from music_eval.reports.columns import Columns

FILE_NAME = "report.sets.npz"
_VERSION = 1


def compact(vectors: NDArray[Any]) -> NDArray[Any]:
    """Return the vectors in single precision, if that loses nothing."""
    with np.errstate(over="ignore"):
        single = vectors.astype(np.float32)
    return single if np.array_equal(single, vectors) else vectors


def _stacked(parts: Sequence[NDArray[Any]]) -> NDArray[np.float64]:
    if len(widths := {part.shape[1] for part in parts}) > 1:
        raise Unmeasurable(f"the cases' features differ in width: {sorted(widths)}")
    return np.concatenate(parts, dtype=np.float64) if parts else np.zeros((0, 0))


def joined(parts: Sequence[Features]) -> Features:
    """Return the rows of several sets as one."""
    return Features(
        _stacked([part.vectors for part in parts]),
        [name for part in parts for name in part.ids],
        [source for part in parts for source in part.sources],
        next((part.statistics for part in parts if part.statistics), None),
    )


@dataclass
class SetFeatures:
    """What one set metric made of a run's cases and of its reference set.

    Attributes
    ----------
    cases : a case's row in the report → its vectors; None if it should have some and has not
    reference : a case's position in the reference set → its features. A stored set is one entry.
    reference_faults : why cases of the reference set have none
    metric : known only to the run that made them
    """

    cases: dict[int, NDArray[Any] | None] = field(default_factory=dict)
    reference: dict[int, Features] = field(default_factory=dict)
    reference_faults: dict[int, str] = field(default_factory=dict)
    metric: SetMetric | None = None

    def of_rows(self, rows: Iterable[int], columns: Columns) -> Features:
        """Return the features of those of these cases that have any."""
        found = [(row, vectors) for row in rows if (vectors := self.cases.get(row)) is not None]
        owners = [row for row, vectors in found for _ in range(len(vectors))]
        return Features(
            _stacked([vectors for _, vectors in found]),
            [columns.ids[row] for row in owners],
            [columns.sources[row] for row in owners],
        )

    def reference_set(self) -> Features | None:
        """Return the reference set, or raise `Unmeasurable` if a part of it is lacking."""
        if self.reference_faults:
            first = self.reference_faults[min(self.reference_faults)]
            count = len(self.reference_faults)
            raise Unmeasurable(
                f"{counted(count, 'case')} of the reference set failed; first {first}"
            )
        parts = [self.reference[position] for position in sorted(self.reference)]
        return joined(parts) if parts else None


def _flat(parts: Iterable[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([np.zeros(0, np.float32), *(compact(part).ravel() for part in parts)])


def as_arrays(sets: Mapping[str, SetFeatures]) -> dict[str, NDArray[Any]]:
    """Return the content of the file: flat numbers per metric, and JSON that says what they are."""
    about: dict[str, Any] = {"schema_version": _VERSION, "metrics": {}}
    arrays = {}
    for number, (name, features) in enumerate(sets.items()):
        cases, reference = sorted(features.cases.items()), sorted(features.reference.items())
        about["metrics"][name] = {
            "cases": [[row, None if part is None else part.shape] for row, part in cases],
            "reference": [
                [at, part.vectors.shape, part.ids, part.sources] for at, part in reference
            ],
            "reference_faults": sorted(features.reference_faults.items()),
        }
        arrays[f"{number}.cases"] = _flat(part for _, part in cases if part is not None)
        arrays[f"{number}.reference"] = _flat(part.vectors for _, part in reference)
        for statistics in (part.statistics for _, part in reference if part.statistics):
            arrays[f"{number}.mean"], arrays[f"{number}.covariance"] = statistics
    return {"about": np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays}


def content_sha256(arrays: Mapping[str, NDArray[Any]]) -> str:
    """Return the hash by which a report knows its own file."""
    digest = hashlib.sha256()
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def write_set_features(file: IO[bytes], sets: Mapping[str, SetFeatures]) -> None:
    """Write report.sets.npz to an open file."""
    arrays: Any = as_arrays(sets)
    np.savez(file, **arrays)


def _pieces(flat: NDArray[Any], shapes: Sequence[Sequence[int]]) -> list[NDArray[Any]]:
    ends = np.cumsum([rows * columns for rows, columns in shapes], dtype=np.intp)
    return [part.reshape(shape) for part, shape in zip(np.split(flat, ends), shapes, strict=False)]


def _from_arrays(about: Any, arrays: Mapping[str, NDArray[Any]], number: int) -> SetFeatures:
    features = SetFeatures(reference_faults=dict(about["reference_faults"]))
    parts = iter(_pieces(arrays[f"{number}.cases"], [s for _, s in about["cases"] if s]))
    features.cases = {row: next(parts) if shape else None for row, shape in about["cases"]}
    mean = arrays.get(f"{number}.mean")
    statistics = None if mean is None else (mean, arrays[f"{number}.covariance"])
    parts = iter(_pieces(arrays[f"{number}.reference"], [item[1] for item in about["reference"]]))
    for position, _, ids, sources in about["reference"]:
        features.reference[position] = Features(next(parts), ids, sources, statistics)
    return features


def read_set_features(path: Path, sha256: str) -> dict[str, SetFeatures]:
    """Return each set metric's features from the file that a report names by its hash."""
    if not path.exists():
        raise InputError("is absent; keep it beside report.json", path)
    arrays = read_arrays(path)
    if content_sha256(arrays) != sha256:
        raise InputError("belongs to another run than the report beside it", path)
    about = json.loads(arrays["about"].tobytes())
    with located(path):
        check_version(about["schema_version"], _VERSION)
    return {
        name: _from_arrays(entry, arrays, number)
        for number, (name, entry) in enumerate(about["metrics"].items())
    }
