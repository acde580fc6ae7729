"""Audio as raters get it: one format, matched loudness, no tags, and no two files alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from music_eval.core.errors import InputError, Unmeasurable
from music_eval.core.files import file_sha256
from music_eval.dsp.loudness import measure_loudness
from music_eval.dsp.resample import read_resampled
from music_eval.dsp.true_peak import true_peaks
from music_eval.io.audio import Audio, open_audio, open_excerpt
from music_eval.io.pcm import Samples
from music_eval.io.wav import write_wave_blocks

TARGET_LUFS, CEILING_DBTP = -23.0, -1.0
_HIGHEST_RATE_HZ = 48_000


@dataclass(frozen=True)
class Source:
    """What is known of a user's file before it is rewritten.

    `file` holds its samples from `first_second` on, and `frames` counts up to the end of that.
    """

    sample_rate: int
    channels: int
    frames: int
    sha256: str
    file: Path
    first_second: int


@dataclass(frozen=True)
class ClipFormat:
    sample_rate: int
    channels: int


def inspect(path: Path, excerpt: tuple[int, int] | None, copy: Path, has_room: bool) -> Source:
    """Check a file, and keep what had to be decoded as `copy`, so that it is decoded only once.

    Of an `excerpt`, in seconds, no more is decoded. A whole file is kept only if `has_room`.
    """
    audio, first = open_excerpt(path, excerpt), excerpt[0] if excerpt else 0
    for finding in (found for found in audio.findings if found.severity == "failure"):
        raise InputError(finding.message, path)
    if first and not audio.frames:
        return Source(audio.sample_rate, audio.channels, 0, "", path, first)
    try:
        audio.check_measurable("it")
    except Unmeasurable as error:
        raise InputError(str(error), path) from None
    if audio.channels > 2:
        raise InputError(f"has {audio.channels} channels; mix it down to stereo first", path)
    file = copy if excerpt or (has_room and audio.container != "wav") else path
    if file == copy:
        blocks = (block.T for _, block in audio.blocks())
        write_wave_blocks(copy, blocks, audio.sample_rate, audio.channels, floats=True)
    frames = first * audio.sample_rate + audio.frames
    return Source(audio.sample_rate, audio.channels, frames, file_sha256(path), file, first)


def common_format(sources: Sequence[Source]) -> ClipFormat:
    rate = min(max(8000, *(source.sample_rate for source in sources)), _HIGHEST_RATE_HZ)
    return ClipFormat(rate, max(source.channels for source in sources))


def as_played(source: Source, layout: ClipFormat, start: int, frames: int) -> Audio:
    """Return `frames` of a file from `start` on, at the study's rate and channels."""
    start -= source.first_second * layout.sample_rate
    samples = read_resampled(open_audio(source.file), layout.sample_rate, start, start + frames)
    return open_audio(
        (np.broadcast_to(samples, (layout.channels, samples.shape[1])).T, layout.sample_rate)
    )


def trial_gains(sides: Sequence[Audio], match: bool) -> list[dict[str, object]]:
    """Return each clip's loudness and one static gain. If one would clip, all are lowered.

    A clip without a loudness (silent, or under 0.4 s) is not boosted.
    """
    levels = [measure_loudness(audio).integrated_lufs for audio in sides]
    gains = [TARGET_LUFS - level if match and level is not None else 0.0 for level in levels]
    peaks = [
        true_peaks(audio, np.abs(audio.read(0, audio.frames)).max(axis=1)).max() for audio in sides
    ]
    highest = max(
        20 * math.log10(max(peak, 1e-9)) + gain for peak, gain in zip(peaks, gains, strict=True)
    )
    lowered = max(0.0, highest - (CEILING_DBTP if match else 0.0))
    return [
        {"integrated_lufs": level, "gain_db": gain - lowered}
        for level, gain in zip(levels, gains, strict=True)
    ]


def write_clip(path: Path, audio: Audio, gain_db: float, seed: int) -> None:
    """Write 16-bit WAVE. Its dither is its own, so a repeated clip has another hash."""
    bits = np.random.PCG64(seed)

    def dithered(block: Samples) -> Samples:
        # Two random bytes differ by a triangular amount, and cost far less than two random floats.
        one, other = bits.random_raw((2, -(-block.size // 8))).view(np.uint8)[:, : block.size]
        noise = np.subtract(one, other, dtype=np.float32).reshape(block.shape) / (256 * 32768)
        return (block * 10 ** (gain_db / 20) + noise).T

    blocks = (dithered(block) for _, block in audio.blocks())
    write_wave_blocks(path, blocks, audio.sample_rate, audio.channels)
