"""How long a take took to make, and whether it followed its seed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Missing, Value
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.io.audio import open_audio
from music_eval.kinds.audio.generation_record import seed_fault


def longest_stall_seconds(chunks: Sequence[Sequence[float]]) -> float:
    """Return the longest wait of a player that starts with the first chunk and never skips."""
    longest, delay = 0.0, chunks[0][0]
    for (_, played), (arrival, _) in pairwise(chunks):
        stall = max(0.0, arrival - (delay + played))
        longest, delay = max(longest, stall), delay + stall
    return longest


def _time(path: str, meaning: str, title: str) -> Measure:
    return Measure(path, meaning, "s", "lower", title=title, comparatives=("shorter", "longer"))


class Generation(Metric):
    """The time that a model took, as its client saw it.

    Times hold only for the machine and the load under which they were taken.
    """

    name, version = "generation", "1"
    needs, reads = ("audio", "generation"), ()
    codes = ("retried", "seed_not_honoured")
    measures = (
        _time("seconds", "from the request to the last of the audio", "Generation time"),
        Measure(
            "real_time_factor",
            "seconds of work for a second of audio; under 1 is faster than playback",
            direction="lower",
            headline=True,
            title="Real-time factor",
            caveat="some papers give the inverse under this name",
        ),
        _time("first_audio_seconds", "from the request to a stream's first samples", "First audio"),
        _time(
            "longest_stall_seconds",
            "the longest wait of a player that starts with a stream's first chunk",
            "Longest stall",
        ),
        _time("longest_gap_seconds", "the longest time between two chunks", "Longest gap"),
        Measure("concurrency", "takes that were being made at once", type=int, title="Concurrency"),
        Measure(
            "attempts",
            "calls that the take needed; the times are those of the last",
            direction="lower",
            type=int,
            title="Attempts",
        ),
        Measure(
            "seed_honoured",
            "with --check-seed: the same seed gave the same audio, and another seed did not",
            direction="higher",
            type=bool,
            title="Seed honoured",
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        record, audio = case["generation"], case.load("audio", open_audio)
        if "error" in record:
            raise Unmeasurable(f"the take was not made: {record['error']}")
        yield Value("seconds", record["seconds"])
        if audio.frames:
            yield Value("real_time_factor", record["seconds"] / audio.duration_seconds)
        else:
            yield Missing("real_time_factor", "the audio has no samples")
        if chunks := record.get("chunks"):
            gaps = (later[0] - earlier[0] for earlier, later in pairwise(chunks))
            yield Value("first_audio_seconds", chunks[0][0])
            yield Value("longest_stall_seconds", longest_stall_seconds(chunks))
            yield Value("longest_gap_seconds", max(gaps, default=0.0))
        yield from (Value(key, record[key]) for key in ("concurrency", "attempts") if key in record)
        if "retried_after" in record:
            yield Finding("retried", "notice", f"an attempt failed: {record['retried_after']}")
        if "repeat_difference" in record:
            yield Value("seed_honoured", not (fault := seed_fault(record)))
            if fault:
                yield Finding("seed_not_honoured", "failure", fault)
