"""How a run is carried out: where, with which cache, and which part of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from music_eval.core.errors import UsageError
from music_eval.core.metric import Metric
from music_eval.core.text import StrPath
from music_eval.run.cache import FOLDER_IN_OUTPUT, Cache
from music_eval.run.machine import jobs_that_fit
from music_eval.run.measuring import Stream, measure_here
from music_eval.run.plan import Task


@dataclass(frozen=True)
class Execution:
    """Nothing here changes a number.

    Attributes
    ----------
    jobs : worker processes, fewer if they would not fit into memory; None measures in this process
    timeout : seconds that one metric may take on one case; it needs a worker, so it starts one
    cache : a folder for results; by default one inside the output folder, if any; False for none
    scheduler : a Dask scheduler's address, in place of `jobs`
    shard : (I, N) evaluates every Nth case from the Ith, for `merge_reports`
    progress : show a bar on stderr during long runs
    command : the command line, for the report's ``run``
    run_id : only shards with the same one merge
    """

    jobs: int | None = None
    timeout: float | None = None
    cache: StrPath | bool | None = None
    scheduler: str | None = None
    shard: tuple[int, int] | None = None
    progress: bool = False
    command: Sequence[str] | None = None
    run_id: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise UsageError(f"jobs must be at least 1, found {self.jobs}")
        if self.timeout is not None and not self.timeout > 0:
            raise UsageError(f"timeout must be above 0 seconds, found {self.timeout}")
        if self.shard is not None and not 1 <= self.shard[0] <= self.shard[1]:
            raise UsageError("shard I/N needs I from 1 to N, found {}/{}".format(*self.shard))

    def writing_to(self, output: StrPath | None) -> Execution:
        """Return these settings for a run with this output folder, where the cache goes."""
        is_default = self.cache is None or self.cache is True
        has_place = is_default and output is not None
        return replace(self, cache=Path(output or "", FOLDER_IN_OUTPUT)) if has_place else self

    def open_cache(self) -> Cache | None:
        """Return the cache, ready for use; None if there is to be none."""
        if self.cache is None or isinstance(self.cache, bool):
            return None
        cache = Cache(self.cache)
        cache.prepare()
        return cache

    def measure(
        self, tasks: Sequence[Task], metrics: Mapping[str, Metric], cache: Cache | None
    ) -> Stream:
        """Return the evidence of these tasks, as each finishes."""
        if self.scheduler is not None:
            from music_eval.run.cluster import measure_on_cluster

            return measure_on_cluster(tasks, metrics, cache, self.scheduler, self.timeout)
        if self.jobs is None and self.timeout is None:
            return measure_here(tasks, metrics, cache)
        from music_eval.run.pool import measure_in_workers

        memory = sum(metric.memory_bytes for metric in metrics.values())
        jobs = jobs_that_fit(min(self.jobs or 1, len(tasks)), memory)
        return measure_in_workers(tasks, metrics, cache, jobs, self.timeout)
