"""The passages of a take that a corpus holds too."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, Unmeasurable, UsageError, warn
from music_eval.core.evidence import Evidence, Finding, LeftOut, Table, Value
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import OutsideFile, Switch, Take
from music_eval.core.wording import counted, joined
from music_eval.io.datasets.places import is_remote, shown
from music_eval.kinds.audio.copies.index import Index, Track, is_index, scratch_index
from music_eval.kinds.audio.copies.passages import Passage
from music_eval.kinds.audio.copies.prints import (
    BINS_PER_SEMITONE,
    FINE,
    FRAME_SECONDS,
    picture_of,
)
from music_eval.kinds.audio.copies.search import (
    SHORTEST_SECONDS,
    copied_share,
    least_score,
    search,
)
from music_eval.kinds.audio.measurable import measurable_audio

_COLUMNS = (
    "start_seconds",
    "end_seconds",
    "source",
    "source_start_seconds",
    "source_end_seconds",
    "pitch_semitones",
    "tempo_ratio",
    "score",
)
_MOST_SHOWN = 5
_CAVEAT = "a match is evidence, and never a legal verdict"


def _row(passage: Passage, track: Track, duration_seconds: float) -> dict[str, Any]:
    start, end = passage.start_seconds, min(passage.end_seconds, duration_seconds)
    ratio = FINE / passage.slope
    source_start = max(0.0, (start - passage.origin * FRAME_SECONDS / FINE) * ratio)
    return {
        "start_seconds": round(start, 2),
        "end_seconds": round(end, 2),
        "source": track.name,
        "source_start_seconds": round(source_start, 2),
        "source_end_seconds": round(source_start + (end - start) * ratio, 2),
        "pitch_semitones": round(passage.bins / BINS_PER_SEMITONE, 1) + 0.0,
        "tempo_ratio": round(ratio, 3),
        "score": round(passage.score, 2),
    }


def _seconds(row: Mapping[str, Any]) -> float:
    return round(float(row["end_seconds"] - row["start_seconds"]), 2)


def _sentence(row: Mapping[str, Any]) -> str:
    changes = []
    if abs(semitones := row["pitch_semitones"]) >= 0.2:
        changes.append(f"{abs(semitones):.1f} semitones {'higher' if semitones > 0 else 'lower'}")
    if abs(percent := 100 * (row["tempo_ratio"] - 1)) >= 1:
        changes.append(f"{abs(percent):.0f} % {'faster' if percent > 0 else 'slower'}")
    place = f"{row['source']} from {row['source_start_seconds']:.1f} s"
    sentence = f"a passage of {_seconds(row):.1f} s matches {place}"
    return f"{sentence}, {joined(changes)}" if changes else sentence


def _shown(row: Mapping[str, Any], track: Track) -> Iterator[Evidence]:
    span = {key: row[key] for key in ("start_seconds", "end_seconds")}
    yield Finding("copied_passage", "warning", _sentence(row), **span)
    takes = [Take("this take", "audio")]
    if track.path:
        lag = row["source_start_seconds"] - row["tempo_ratio"] * row["start_seconds"]
        source = OutsideFile(track.path, track.sha256)
        takes.append(Take(track.name, source, lag, row["tempo_ratio"]))
    yield Switch(f"The passage that matches {track.name}", takes, **span)


def _index_of_audio(source: str) -> Index:
    from music_eval.kinds.audio.copies.building import index_audio

    def build(path: str) -> Index:
        made = index_audio(source, output=path)
        if made.failures:
            name, cause = min(made.failures.items())
            count = counted(len(made.failures), "file")
            raise InputError(
                f"{count} of the corpus cannot be read, such as {name} ({cause}); mend that, or "
                "let index-audio make an index of the rest",
                source,
            )
        for name, cause in made.damaged.items():
            warn(f"only a part of {name} in the corpus is searched: {cause}")
        for skipped in made.skipped:
            if skipped.suspect:
                warn(str(skipped))
        return Index(path)

    return scratch_index(build)


class Copies(Metric):
    """Passages that a take shares with the corpus given by --corpus."""

    name = "copies"
    version = "1"
    reads = ()
    codes = ("copied_passage",)
    measures = (
        Measure(
            "longest_seconds",
            f"the longest passage that the corpus has too; 0 if none lasts {SHORTEST_SECONDS:g} s",
            "s",
            "lower",
            caveat=_CAVEAT,
            headline=True,
            title="Longest copied passage",
        ),
        Measure(
            "share",
            "share of the take's sound that lies in such passages",
            direction="lower",
            caveat=_CAVEAT,
            headline=True,
            title="Copied share",
        ),
        Measure(
            "minimum_score",
            "the score from which a passage counted",
            setting=True,
            title="Threshold",
        ),
        Measure(
            "matches",
            "each passage's place on both sides, and the take's pitch and tempo against the source",
            type=list,
            columns=_COLUMNS,
            title="Matches",
        ),
    )

    corpus: Option[str | None] = Option(
        None, "an index from index-audio, or audio to index first", in_signature=False
    )
    minimum_score: Option[float | None] = Option(
        None, "in place of the threshold that grows with the corpus", type=float, minimum=0.3
    )

    @cached_property
    def _index(self) -> Index:
        if self.corpus is None:
            raise UsageError('metric "copies" needs a corpus; give --corpus an index or audio')
        is_named_so = self.corpus.endswith(".index") and not os.path.isdir(self.corpus)
        if is_named_so and is_remote(self.corpus):
            raise InputError("an index must be a local file; download it first", shown(self.corpus))
        if is_named_so or is_index(self.corpus):
            return Index(self.corpus)
        return _index_of_audio(self.corpus)

    def check(self, cases: Sequence[Case]) -> None:
        # A drawing says where its source lies, so a corpus that has moved must not be cached.
        self.revision_of_findings = zlib.crc32(ascii(self._index.track(0).path).encode())

    def identity(self) -> Mapping[str, str]:
        return {"corpus": self._index.sha256[:16]} if self.corpus else {}

    def provenance(self) -> Mapping[str, Any]:
        if not self.corpus:
            return {}
        return {
            "corpus_sha256": self._index.sha256,
            "corpus_recordings": len(self._index),
            "corpus_hours": round(self._index.seconds / 3600, 3),
        }

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, index = measurable_audio(case), self._index
        seconds = audio.duration_seconds
        if seconds < SHORTEST_SECONDS:
            raise Unmeasurable(
                f"the audio lasts {seconds:.2f} s, and a search needs {SHORTEST_SECONDS:g} s"
            )
        least = self.minimum_score or least_score(index.seconds, seconds)
        picture = picture_of(audio)
        matches = search(index, picture, least)
        tracks = [index.track(match.track) for match in matches]
        rows = [_row(m.passage, track, seconds) for m, track in zip(matches, tracks, strict=True)]
        yield Value("longest_seconds", max(map(_seconds, rows), default=0.0))
        yield Value("share", copied_share(picture, matches))
        yield Value("minimum_score", round(least, 3))
        yield Table("matches", rows)
        if lacking := index.lacking:
            what = f"the index lacks {counted(len(lacking), 'recording')}, such as {min(lacking)}"
            yield LeftOut(len(lacking) / (len(lacking) + len(index)), what)
        for at in sorted(range(len(rows)), key=lambda at: -rows[at]["score"])[:_MOST_SHOWN]:
            yield from _shown(rows[at], tracks[at])
