"""`index_audio`: from a corpus to its index, by way of the workers that measure cases."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.kind import Skipped
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath
from music_eval.core.wording import counted
from music_eval.kinds.audio.copies.commands import IndexAudio
from music_eval.kinds.audio.copies.index import Index, Track, is_index, write_index
from music_eval.kinds.audio.copies.prints import Print, print_of
from music_eval.kinds.audio.copies.unfinished import Key, UnfinishedPrints, unfinished_prints
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.run.catalog import Catalog
from music_eval.run.discovery import Gathered
from music_eval.run.execution import Execution
from music_eval.run.inputs import identify_inputs
from music_eval.run.plan import Task
from music_eval.run.progress import with_progress
from music_eval.run.sources import gather_cases

# Key → where the recording is, and how to get its print.
_Holdings = dict[Key, tuple[str | None, Callable[[], Print]]]


@dataclass
class Indexed:
    """What `index_audio` made. It serves as a path, such as that of ``copies.corpus``.

    Attributes
    ----------
    path, sha256 : the index, and the hash that the signature of ``copies`` shows
    recordings, seconds : all that it holds
    added : how many of those recordings are new
    failures : id → why a case could not be indexed
    damaged : id → what is wrong with a file, of which the part that decodes was indexed
    skipped : the files that were passed over
    """

    path: Path
    sha256: str = ""
    recordings: int = 0
    seconds: float = 0.0
    added: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    damaged: dict[str, str] = field(default_factory=dict)
    skipped: Sequence[Skipped] = ()

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        hours = self.seconds / 3600
        length = f"{hours:,.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
        held = counted(self.recordings, "recording")
        return f"{self.path} holds {held} ({length}), of which this run added {self.added:,}."


class _Fingerprint(Metric):
    name, reads = "fingerprint", ()
    measures = (Measure("frames", type=str),)

    def measure(self, case: Case) -> Mapping[str, str]:
        return {"frames": base64.b64encode(print_of(measurable_audio(case)).tobytes()).decode()}


def _holdings(index: Index) -> _Holdings:
    tracks = map(index.track, range(len(index)))
    return {(t.name, t.sha256): (t.path, partial(index.print_of, n)) for n, t in enumerate(tracks)}


def _place(case: Case) -> str | None:
    path = case.path("audio")
    return os.path.abspath(path) if path else None


def _still_to_do(
    cases: Sequence[Case], held: _Holdings, prints: UnfinishedPrints
) -> Iterator[Case]:
    """Yield the cases whose print is not known. A known file that has moved gets its new place."""
    unfinished = prints.listed()
    names = {name for name, _ in (*held, *unfinished)}
    for case in cases:
        file = identify_inputs(case, ()).files["audio"] if case.id in names else None
        key = case.id, (file and file["sha256"]) or ""
        if key in held:
            held[key] = _place(case), held[key][1]
        elif key in unfinished:
            held[key] = _place(case), partial(prints.get, key)
        else:
            yield case


def _fingerprint(
    cases: Sequence[Case],
    execution: Execution,
    held: _Holdings,
    prints: UnfinishedPrints,
    made: Indexed,
) -> None:
    metric = _Fingerprint()
    tasks = [Task(case, (metric.name,)) for case in cases]
    with contextlib.closing(execution.measure(tasks, {metric.name: metric}, None)) as stream:
        for at, measured in with_progress(stream, len(tasks), show=execution.progress, unit="file"):
            case, outcome = cases[at], measured.outcomes[metric.name]
            if outcome.error or not outcome.values:
                made.failures[case.id] = str(outcome.error)
                continue
            for _, found in outcome.input_findings:
                if found["severity"] != "notice":
                    made.damaged[case.id] = found["message"]
            frames = base64.b64decode(outcome.values["frames"])
            sha256 = measured.inputs.files["audio"]["sha256"] or hashlib.sha256(frames).hexdigest()
            prints.put(key := (case.id, sha256), frames)
            held[key] = _place(case), partial(prints.get, key)
    made.failures = dict(sorted(made.failures.items()))


def _in_order(held: _Holdings) -> Iterator[tuple[Track, Print]]:
    """Yield each content once, by name, so that the order of the work leaves no trace."""
    seen = set()
    for name, sha256 in sorted(held):
        if sha256 not in seen:
            seen.add(sha256)
            path, frames = held[name, sha256]
            yield Track(name, sha256, path), frames()


def _still_lacking(indexes: Sequence[Index], held: _Holdings) -> dict[str, str | None]:
    """Return what earlier builds could not read, and that is neither indexed nor deleted since."""
    names = {name for name, _ in held}
    return {
        name: place
        for index in indexes
        for name, place in index.lacking.items()
        if name not in names and (place is None or os.path.lexists(place))
    }


def _gathered(source: Any) -> tuple[list[Index], Gathered]:
    items = source if isinstance(source, list) else [source]
    indexes = [Index(item) for item in items if is_index(item)]
    if indexes and len(indexes) == len(items):
        return indexes, Gathered()
    rest = [item for item in items if not is_index(item)] if indexes else source
    found = gather_cases(rest, None, Catalog())
    others = [case for case in found.cases if "audio" not in case]
    if others and others[0].manifest:
        cause = f'case {quoted(others[0].id)} has no "audio" to index'
        raise InputError(cause, others[0].manifest, others[0].line)
    found.skipped += [Skipped(Path(case.id), "it is not audio") for case in others]
    found.cases = [case for case in found.cases if "audio" in case]
    return indexes, found


@takes(IndexAudio)
def index_audio(
    source: Any,
    *,
    output: StrPath = "corpus.index",
    shard: tuple[int, int] | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    config: StrPath | bool | None = None,
) -> Indexed:
    """Fingerprint a corpus, so that the metric ``copies`` can search it.

    Parameters
    ----------
    source : audio in any form that `evaluate` takes, or indexes to join
    output : the index. One that exists is added to, and a stopped build of it goes on.
    shard : (I, N) indexes every Nth case from the Ith
    jobs, timeout, scheduler, progress, config : as for `evaluate`

    Returns
    -------
    `Indexed`, whose `failures` are the files that the index lacks.

    Raises
    ------
    MusicEvalError : if `output` is some other file, or nothing could be indexed
    """
    execution = Execution(jobs, timeout, False, scheduler, shard, progress)
    if os.path.lexists(output) and not is_index(output):
        raise UsageError(f"{output} exists and is not an index; choose another --output")
    indexes, found = _gathered(source)
    made = Indexed(Path(output), skipped=found.skipped)
    number, count = shard or (1, 1)
    with unfinished_prints(made.path) as prints:
        earlier = [Index(output)] if made.path.exists() else []
        held = _holdings(earlier[0]) if earlier else {}
        before = len(held)
        for part in indexes:
            held.update(_holdings(part))
        if cases := list(_still_to_do(found.cases[number - 1 :: count], held, prints)):
            _fingerprint(cases, execution, held, prints, made)
        lacking = _still_lacking([*earlier, *indexes], held)
        lacking.update({case.id: _place(case) for case in cases if case.id in made.failures})
        index = write_index(output, _in_order(held), lacking) if held else None
    if index is None:
        first = next((f"; {name}: {why}" for name, why in made.failures.items()), "")
        raise InputError(f"there is no audio to index{first}")
    made.sha256, made.recordings, made.seconds = index.sha256, len(index), index.seconds
    made.added = len(index) - before
    return made
