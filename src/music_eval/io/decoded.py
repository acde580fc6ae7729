"""The temporary store that decoders write samples into."""

from __future__ import annotations

import contextlib
import tempfile
from dataclasses import dataclass, field
from typing import IO, Any

from music_eval.core.files import OutputError
from music_eval.io.pcm import Encoding, check_layout

_BYTES_IN_MEMORY = 16 << 20


@dataclass(frozen=True)
class SampleLayout:
    """`stored` describes the decoded samples, and `original` those of the user's file."""

    sample_rate: int
    speakers: tuple[str, ...]
    stored: Encoding
    original: Encoding = field(compare=False)

    @property
    def frame_bytes(self) -> int:
        return self.stored.width_bytes * len(self.speakers)


class OtherLayout(Exception):
    """A later part of a file has another rate or other channels than the first."""


class Decoded:
    """Interleaved samples of one layout. Long audio spills to disk.

    Attributes
    ----------
    track : the audio track that was asked for; None takes the first, and tells of the others
    excerpt : from which second to which the samples are needed; a decoder may pass over the rest
    damage : what a decoder said of the part at which it stumbled
    other_tracks : audio tracks beside the one that was decoded
    left_over : a decoder came to the end of the audio before the end of its part
    """

    def __init__(self, track: int | None = None, excerpt: tuple[int, int] | None = None) -> None:
        self.track, self.excerpt = track, excerpt
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self.layout: SampleLayout | None = None
        self.damage: str | None = None
        self.other_tracks = 0
        self.left_over = False
        self._size = 0

    @property
    def frames(self) -> int:
        return self._size // self.layout.frame_bytes if self.layout else 0

    @property
    def has_excerpt(self) -> bool:
        """Whether all that is needed has been decoded, before the end of the audio."""
        if not (self.layout and self.excerpt):
            return False
        return self.frames >= self.excerpt[1] * self.layout.sample_rate

    def pass_over(self, frames: int) -> None:
        """Count the first frames without storing them."""
        self.file.fileno()  # which moves it to disk, where a gap costs nothing
        self.rewind(frames)

    def begin(self, layout: SampleLayout) -> None:
        """Announce the samples that follow."""
        check_layout(layout.sample_rate, len(layout.speakers))
        if self.layout is None or not self._size:
            self.layout = layout
        elif layout != self.layout:
            raise OtherLayout

    def write(self, samples: Any) -> None:
        """Append bytes or an array, refusing at once what outgrows the limits."""
        try:
            self._size += self.file.write(samples)
            self.file.flush()
        except OSError as error:
            raise OutputError.at("a temporary file (see TMPDIR)", error) from None
        if self.layout:
            check_layout(self.layout.sample_rate, len(self.layout.speakers), self.frames)

    def close(self) -> None:
        with contextlib.suppress(OSError):  # closing flushes, which a full disk refuses again
            self.file.close()

    def rewind(self, frames: int) -> None:
        """Drop all but the first frames."""
        self._size = frames * self.layout.frame_bytes if self.layout else 0
        self.file.truncate(self.file.seek(self._size))
