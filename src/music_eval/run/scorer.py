"""`Scorer`: a batch in, an array out, for a training loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.evidence import flatten
from music_eval.core.gates import Gate, parse_gates
from music_eval.core.outcome import run_metric
from music_eval.core.records import Record
from music_eval.core.set_metric import SetMetric
from music_eval.core.shared_model import InProcess
from music_eval.core.text import listed_names
from music_eval.core.watching import forget, watched
from music_eval.io.audio import audio_from_array
from music_eval.io.tensors import clips_of, is_array, samples_and_rate
from music_eval.run.catalog import BrokenMetric, Catalog
from music_eval.run.judging import judge
from music_eval.run.measuring import Measured
from music_eval.run.model_lockstep import Lockstep
from music_eval.run.plan import Plan, make_plan
from music_eval.run.sources import gather_cases


@dataclass(frozen=True, eq=False)
class Scores:
    """What a `Scorer` gives. ``scores[path]`` is the column of one measure.

    Attributes
    ----------
    measures : the paths, in the order of the columns
    values : of shape (clips, measures); NaN where there is no value
    missing : for each clip, path → the reason for each of its NaNs
    """

    measures: tuple[str, ...]
    values: FloatArray
    missing: list[dict[str, str]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> FloatArray:
        return np.array(self.values, dtype) if copy else np.asarray(self.values, dtype)

    def __getitem__(self, path: str) -> FloatArray:
        if path not in self.measures:
            raise UsageError(f"{quoted(path)} was not scored{suggestion(str(path), self.measures)}")
        return self.values[:, self.measures.index(path)]


def _check_rate(rate: Any) -> None:
    """A wrong rate is the caller's mistake, and must not pass for a batch of broken clips."""
    parts = samples_and_rate((None, rate))
    if parts is None:
        raise UsageError(
            "the rate must be one number; where clips differ, pass a list of (samples, rate)"
        )
    try:
        audio_from_array(np.zeros(1), parts[1])
    except InputError as error:
        raise UsageError(f"the batch cannot be scored at this rate: {error}") from None


def _clips(batch: Any, rate: float | None) -> list[Any]:
    """Split a batch along its first axis. What is no array, such as a path, stays as it is."""
    if isinstance(batch, str | Mapping) or samples_and_rate(batch):
        raise UsageError("give a batch and then its rate; pass one clip as [clip]")
    if is_array(batch):
        if len(batch.shape) not in (2, 3):
            raise UsageError(
                f"a batch has the shape (clips, frames) or (clips, channels, frames), found "
                f"{tuple(batch.shape)}; pass one clip as [clip]"
            )
    elif not any(map(is_array, batch)):
        return list(batch)
    if rate is None:
        raise UsageError("samples need their rate: call scorer(batch, rate)")
    _check_rate(rate)
    if is_array(batch) and len(batch):  # one copy from the GPU, and not one for each clip
        return list(clips_of(batch[:, None] if len(batch.shape) == 2 else batch, rate))
    return [(clip, rate) if is_array(clip) else clip for clip in batch]


def _is_row(clip: object) -> bool:
    return isinstance(clip, Mapping) and "sampling_rate" not in clip


class Scorer:
    """Scores batches with the metrics of `evaluate`. It plans once, and keeps its models loaded.

    A clip that `evaluate` would fail gets NaN throughout, so that it cannot earn a reward.

    Parameters
    ----------
    measures : full paths, such as ``"clap_alignment.track.positive_similarity"``
    options : as for `evaluate`, such as ``{"*.device": "cuda:1", "*.precision": "bfloat16"}``
    gates : limits for each clip; one that breaks any of them gets NaN
    plugins : metric classes or objects that have no entry point

    Raises
    ------
    UsageError : if a path is not that of a number that each clip has

    Examples
    --------
    >>> batch = np.sin(np.arange(16_000) / 10) * np.array([[0.5], [0.05], [np.nan]])
    >>> Scorer(["integrity.peak_dbfs"])(batch, 16_000).values.round().tolist()
    [[-6.0], [-26.0], [nan]]
    """

    def __init__(
        self,
        measures: str | Iterable[str],
        *,
        options: Mapping[str, Any] | None = None,
        gates: str | Iterable[str] = (),
        plugins: Iterable[Any] = (),
    ) -> None:
        self.measures = tuple(listed_names(measures))
        gates, plugins = [gates] if isinstance(gates, str) else list(gates), list(plugins)
        self._keywords: Record = {"options": options, "gates": gates, "plugins": plugins}
        self._catalog = Catalog(options, plugins)
        self._gates = parse_gates(gates)
        if not self.measures:
            raise UsageError("no measure is named; list-metrics --verbose shows them")
        columns = [gate for path in self.measures for gate in parse_gates([f"{path}>=0"])]
        for gate in (*columns, *self._gates):
            self._check(gate, is_column=gate in columns)
        self._metrics = list(dict.fromkeys(gate.metric for gate in (*columns, *self._gates)))
        self._plans: dict[frozenset[str], Plan] = {}
        self._models = InProcess()

    def __reduce__(self) -> tuple[Any, ...]:
        """Let it be sent to a worker process, which then loads models of its own."""
        return partial(type(self), **self._keywords), (self.measures,)

    def _check(self, gate: Gate, *, is_column: bool) -> None:
        metric = self._catalog.get(gate.metric)
        if isinstance(metric, BrokenMetric):
            raise UsageError(metric.cause)
        if gate.function or isinstance(metric, SetMetric) or (is_column and gate.is_wildcard):
            raise UsageError(f"{gate.path} is not one number for each clip; use evaluate")
        measure = metric.declaration(gate.measure) if metric and is_column else None
        if measure is None:
            self._catalog.check_gate(gate)
        elif not measure.is_numeric:
            raise UsageError(f"{gate.path} is not a number")

    def _cases(self, batch: Any, rate: float | None, fields: Mapping[str, Any]) -> Sequence[Case]:
        rows: list[Record] = [
            dict(clip) if _is_row(clip) else {"audio": clip} for clip in _clips(batch, rate)
        ]
        for name, given in fields.items():
            field = self._catalog.declarations.find(name)
            if given is None or isinstance(given, str | Real):
                given = [given] * len(rows)
            elif field and field.playable:
                given = _clips(given, rate)
            elif is_array(given):
                given = given.tolist()
            if len(given) != len(rows):
                raise UsageError(
                    f"the batch has a length of {len(rows)}, but {name} of {len(given)}"
                )
            for row, value in zip(rows, given, strict=True):
                row.update({} if value is None else {name: value})
        rows = [{**row, "id": f"clip-{number}"} for number, row in enumerate(rows)]
        return gather_cases(rows, None, self._catalog).cases if rows else []

    def _plan(self, case: Case) -> Plan:
        if case.expectations:
            raise UsageError("a Scorer takes no expectations; give its limits as gates=")
        if (key := frozenset(case.fields)) not in self._plans:
            plan = make_plan([case], self._catalog, self._metrics, self._gates)
            # The plan outlives the batch, and must not keep its audio.
            self._plans[key] = replace(plan, tasks=[replace(plan.tasks[0], case=Case("", {}))])
        return self._plans[key]

    def _score(self, case: Case, plan: Plan, row: FloatArray, missing: dict[str, str]) -> None:
        task, seen = replace(plan.tasks[0], case=case), watched(case)
        outcomes = {name: run_metric(plan.metrics[name], seen) for name in task.metrics}
        forget(seen)
        result = judge(task, Measured(outcomes=outcomes), plan)
        misleading = {code for name in task.metrics for code in plan.metrics[name].misleading_codes}
        faults = [
            finding["message"]
            for finding in result["findings"]
            if finding["severity"] == "failure" or finding["code"] in misleading
        ]
        found = flatten(result["metrics"])
        for column, path in enumerate(self.measures):
            if not faults and isinstance(value := found.get(path), Real):
                row[column] = value
            else:
                metric, _, measure = path.partition(".")
                why = faults[0] if faults else result["missing"].get(path)
                why = why or plan.metrics[metric].why_absent(case, measure)
                missing[path] = why or "the measure does not apply to this clip"

    def __call__(
        self, batch: Any, rate: float | None = None, *, prompts: Any = None, **fields: Any
    ) -> Scores:
        """Score a batch.

        Parameters
        ----------
        batch : an array or tensor whose first axis is the clips; or a list of clips, of paths,
            or of manifest rows
        rate : of the samples, in Hz
        prompts : one for each clip, or one text for all
        fields : any other field of a manifest, such as ``lyrics`` or ``reference``, in the same way

        Returns
        -------
        The `Scores`.

        Raises
        ------
        UsageError : if the clips lack a field that a metric needs
        """
        cases = self._cases(batch, rate, {"prompt": prompts, **fields})
        values = np.full((len(cases), len(self.measures)), np.nan)
        missing: list[dict[str, str]] = [{} for _ in cases]
        each = zip(cases, map(self._plan, cases), values, missing, strict=True)
        Lockstep(self._models).complete([partial(self._score, *clip) for clip in each])
        return Scores(self.measures, values, missing)
