"""What a container reader or decoder hands over: where the samples are and what they mean."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import IO

from music_eval.core.evidence import Finding
from music_eval.io.pcm import Encoding

# In the order of the WAVE channel mask's bits.
_MASK_SPEAKERS = ("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR")
_USUAL_MASKS = {1: 0x4, 2: 0x3, 3: 0x7, 4: 0x33, 5: 0x37, 6: 0x3F, 7: 0x70F, 8: 0x63F}


def speakers_of(channels: int, mask: int = 0) -> tuple[str, ...]:
    """Return each channel's position by a WAVE channel mask, or by custom; "" when unknown."""
    mask = mask or _USUAL_MASKS.get(channels, 0)
    named = [name for bit, name in enumerate(_MASK_SPEAKERS) if mask >> bit & 1]
    return tuple((named + [""] * channels)[:channels])


@dataclass(frozen=True)
class SampleStream:
    """Interleaved samples in an open file.

    `encoding` describes the bytes at `offset`. `original` describes the user's file, which
    differs when a decoder wrote those bytes.
    """

    file: IO[bytes]
    offset: int
    frames: int
    sample_rate: int
    speakers: tuple[str, ...]
    encoding: Encoding
    original: Encoding
    container: str
    findings: tuple[Finding, ...] = ()

    def cut(self, excerpt: tuple[int, int] | None) -> SampleStream:
        """Return the samples from one second to another, as far as there are any; all for None."""
        if excerpt is None:
            return self
        start, stop = (min(self.frames, second * self.sample_rate) for second in excerpt)
        skipped_bytes = start * len(self.speakers) * self.encoding.width_bytes
        return replace(self, offset=self.offset + skipped_bytes, frames=stop - start)


def truncation(frames: int, sample_rate: int, evidence: str) -> Finding:
    """Return the failure of a file that ends before it should."""
    seconds = frames / sample_rate
    message = f"the file is cut after {seconds:.3f} s: {evidence}; write or copy it again"
    return Finding("truncated", "failure", message, start_seconds=seconds, end_seconds=seconds)
