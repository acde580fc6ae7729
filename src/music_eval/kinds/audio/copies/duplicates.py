"""The cases of a run that repeat an earlier one."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.case import Case
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.repeats import OF, REPEAT_CODE, RepeatMetric
from music_eval.core.set_metric import Features, SetValue
from music_eval.io.audio import Audio
from music_eval.kinds.audio.copies.index import Index, Track, scratch_index, write_index
from music_eval.kinds.audio.copies.prints import (
    FRAME_SECONDS,
    PRINT_BYTES,
    Print,
    print_of,
    refined,
)
from music_eval.kinds.audio.copies.search import (
    SHORTEST_SECONDS,
    copied_share,
    least_score,
    search,
)
from music_eval.kinds.audio.measurable import measurable_audio

# Features are numbers, and single precision holds three bytes exactly.
_PLACES = np.array([1, 1 << 8, 1 << 16])
# Most of a duplicate matches, so far fewer of its moments need to be found than of a passage's.
_EFFORT = 0.15


def _as_numbers(rows: Print) -> NDArray[np.int64]:
    return np.pad(rows, ((0, 0), (0, -PRINT_BYTES % 3))).reshape(len(rows), -1, 3) @ _PLACES


def _as_bytes(numbers: NDArray[Any]) -> Print:
    triples = numbers.astype(np.int64)[:, :, None] // _PLACES % 256
    return triples.reshape(len(numbers), -1)[:, :PRINT_BYTES].astype(np.uint8)


def _samples_hash(audio: Audio) -> Print:
    digest = hashlib.sha256(f"{audio.sample_rate} {audio.channels}".encode())
    for _, block in audio.blocks(dtype=np.float64):
        digest.update(block.T.tobytes())
    return np.frombuffer(digest.digest()[:PRINT_BYTES], np.uint8)[None]


class Duplicates(RepeatMetric):
    """Cases that repeat an earlier case of the run: recoded, trimmed, or changed in speed."""

    name = "duplicates"
    version = "1"
    reads = ()
    codes = (REPEAT_CODE,)
    measures = (
        Measure(
            "distinct_share",
            "share of the cases that are left when each group of duplicates counts once",
            direction="higher",
            caveat=f"a clip under {SHORTEST_SECONDS:g} s is a duplicate only if every sample is",
            headline=True,
            title="Distinct share",
        ),
        OF,
    )

    minimum_share = Option(
        0.7, "how much of a case's sound an earlier case must hold", above=0, maximum=1
    )

    def features(self, case: Case) -> NDArray[np.int64]:
        """Return the hash of the samples, and then their print if the clip can be searched."""
        audio = measurable_audio(case)
        prints = [print_of(audio)] if audio.duration_seconds >= SHORTEST_SECONDS else []
        return _as_numbers(np.concatenate([_samples_hash(audio), *prints]))

    def _earlier(self, index: Index, number: int) -> Iterator[int]:
        """Yield the earlier tracks that hold most of this one."""
        frames = index.print_of(number)
        take, least = refined(frames), least_score(index.seconds, len(frames) * FRAME_SECONDS)
        matches = search(index, take, least, effort=_EFFORT, before=number, loops=True)
        for track in {match.track for match in matches}:
            share = copied_share(take, [match for match in matches if match.track == track])
            if share >= self.minimum_share:
                yield track

    def originals(self, cases: Sequence[NDArray[Any]]) -> list[int]:
        firsts: dict[bytes, int] = {}
        originals = [firsts.setdefault(rows[0].tobytes(), at) for at, rows in enumerate(cases)]
        searched = [at for at in firsts.values() if len(cases[at]) > 1]
        if len(searched) > 1:
            tracks = ((Track("", ""), _as_bytes(cases[at][1:])) for at in searched)
            index = scratch_index(lambda path: write_index(path, tracks))
            for number, at in list(enumerate(searched))[1:]:
                earlier = (originals[searched[track]] for track in self._earlier(index, number))
                originals[at] = min(earlier, default=at)
        return [originals[original] for original in originals]

    def reduce(self, features: Features, reference: Features | None) -> Iterator[SetValue]:
        # It is a count of this very set. A smaller one has fewer repeats, so there is no interval.
        yield SetValue("distinct_share", len(np.unique(features.vectors)) / len(features.vectors))

    def leave_out(self, *sets_and_groups: Any) -> dict[str, Any]:
        return {}
