"""The protocol of a metric whose numbers describe a whole set of cases, as FAD does."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Missing, Value, values
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.wording import agreeing, counted

T = TypeVar("T")

VECTORS = Measure("vectors", "the rows that stand for one case in its set", type=list)


@dataclass(eq=False)
class Features:
    """A set of cases as rows of numbers. One case may have several rows.

    Attributes
    ----------
    vectors : shape (rows, columns)
    ids : per row, the case that it belongs to
    sources : per row, the unit that intervals resample
    statistics : (mean, covariance) of a reference set whose rows are not known
    sha256s : per row, the hash of the file that it was made from, where that is known
    findings : what the user should know about a reference set that was read from a file
    """

    vectors: NDArray[np.float64]
    ids: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    statistics: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None
    findings: Sequence[Finding] = ()
    sha256s: list[str | None] = field(default_factory=list)
    _memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def take(self, rows: Iterable[int]) -> Features:
        """Return these rows alone."""
        kept = list(rows)
        ids, sources = [self.ids[row] for row in kept], [self.sources[row] for row in kept]
        return Features(self.vectors[kept], ids, sources)

    def derive(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """Return ``function(features, *arguments)``, computed once for all systems and labels."""
        key = (function, *arguments)
        if key not in self._memory:
            self._memory[key] = function(self, *arguments)
        result: T = self._memory[key]
        return result


@dataclass(frozen=True)
class SetValue:
    """The value of a set measure, with a 95 % interval of the metric's own making, or none."""

    path: str
    value: float
    ci95: Sequence[float] | None = None


SetEvidence = Value | SetValue | Missing | Finding
# A measure's values with each group of the set left out in turn, then each of the reference.
Replicates = tuple[NDArray[np.float64], NDArray[np.float64]]


def overlap_finding(ids: Sequence[str], count: int) -> Finding:
    """Return the warning that these of `count` cases are in the reference set too."""
    message = (
        f"{len(ids)} of {counted(count, 'case')} {agreeing(len(ids), 'is', 'are')} in the "
        f"reference set too, such as {ids[0]}, and such cases "
        "bring the run nearer to it; keep the two apart"
    )
    return Finding("in_reference_set", "warning", message)


class SetMetric(Metric):
    """Subclass this, declare the measures, and write `features` and `reduce`.

    `features` runs for each case in the workers and is cached. `reduce` then runs for the whole
    run and for each label value. Every declared measure is a number about a set.

    Attributes
    ----------
    needs_reference_set : it compares with ``--reference-set``, and cannot run without one
    minimum_cases : in a smaller set every measure is missing

    Examples
    --------
    >>> from music_eval import Measure, evaluate
    >>> class Spread(SetMetric):
    ...     name, version = "spread", "1"
    ...     measures = (Measure("seconds", "standard deviation of the clips' lengths", unit="s"),)
    ...
    ...     def features(self, case):
    ...         return [case.load("audio").duration_seconds]
    ...
    ...     def reduce(self, features, reference):
    ...         return {"seconds": features.vectors.std(ddof=1)}
    >>> clips = [(np.full(8000 * n, 0.1), 8000) for n in (1, 1, 2, 3, 3)]
    >>> evaluate(clips, metrics=[Spread]).set_measures["spread.seconds"]["value"]
    1.0
    """

    needs_reference_set: bool = False
    minimum_cases: int = 5

    def features(self, case: Case) -> ArrayLike:
        """Return one row of numbers for a case, or several of shape (rows, columns)."""
        raise NotImplementedError

    def reduce(
        self, features: Features, reference: Features | None
    ) -> Iterable[SetEvidence] | Mapping[str, Any]:
        """Yield a record per measure of a set, or return ``{path: value}``.

        A plain value gets its interval from `leave_out`. A `SetValue` brings its own.
        """
        raise NotImplementedError

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield Value(VECTORS.path, np.atleast_2d(np.asarray(self.features(case), np.float64)))

    def computed_paths(self) -> list[str]:
        """Return the measures that its options ask for; by default, all."""
        return list(self.measures_by_path)

    def extractor(self) -> Metric:
        """Return the metric that gives each case's ``vectors``; by default, through `features`."""
        own = copy.copy(self)
        own.measures = (VECTORS,)
        vars(own).pop("measures_by_path", None)
        return own

    def read_reference_set(self, source: Any) -> Any:
        """Return the `Features` that `source` stores, or else what to take cases from."""
        return source

    def set_faults(self) -> list[str]:
        """Return what is wrong with its declarations as a set metric."""
        own, faults = type(self), []
        if own.reduce is SetMetric.reduce:
            faults.append("it has no reduce(features, reference) method")
        if own.features is SetMetric.features and own.extractor is SetMetric.extractor:
            faults.append("it has no features(case) method")
        return faults + [
            f'"{measure.path}" must be a number, with no open part'
            for measure in self.measures
            if measure.is_open or not measure.is_numeric
        ]

    def evidence(self, features: Features, reference: Features | None) -> list[Any]:
        """Return what `reduce` gives, as records."""
        found = self.reduce(features, reference)
        if isinstance(found, Mapping):
            return list(values(found, reason="the metric gave None"))
        return list(found)

    def leave_out(
        self,
        features: Features,
        reference: Features | None,
        groups: NDArray[np.intp],
        reference_groups: NDArray[np.intp],
    ) -> Mapping[str, Replicates]:
        """Return the jackknife's values by path. Override it where `reduce` is slow.

        `groups` and `reference_groups` number the group of each row from 0. The latter is empty
        if the reference has no rows to resample. A measure that is left out gets no interval.
        """

        def without(whole: Features, numbers: NDArray[np.intp]) -> Iterator[Features]:
            return (whole.take(np.flatnonzero(numbers != n)) for n in np.unique(numbers))

        def numbers_of(own: Features, other: Features | None) -> dict[str, Any]:
            found = self.evidence(own, other)
            return {r.path: r.value for r in found if isinstance(r, Value | SetValue)}

        def column(path: str, replicates: list[dict[str, Any]]) -> NDArray[np.float64]:
            return np.array([own.get(path) for own in replicates], np.float64)

        parts = without(reference, reference_groups) if reference else ()
        ours = [numbers_of(part, reference) for part in without(features, groups)]
        theirs = [numbers_of(features, part) for part in parts]
        return {path: (column(path, ours), column(path, theirs)) for path in ours[0]}
