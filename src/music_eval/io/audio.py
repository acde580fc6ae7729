"""Audio from a file or an array, read in blocks at its stored rate and level."""

from __future__ import annotations

import contextlib
import io
import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from music_eval.core.errors import InputError, Unmeasurable, os_cause
from music_eval.core.evidence import Finding
from music_eval.core.fields import playable_reader
from music_eval.core.packed import Packed
from music_eval.core.text import StrPath, file_size, is_path
from music_eval.core.wording import counted
from music_eval.io.containers.recognition import container_of, layout_of
from music_eval.io.failed_takes import refuse_failed_take
from music_eval.io.pcm import Encoding, Samples, check_layout, to_full_scale
from music_eval.io.stream import SampleStream, speakers_of
from music_eval.io.wav import CompressedWave, compressed_layout, is_wave, read_wave

BLOCK_FRAMES = 1 << 16
_KEPT_FLOAT_BYTES = 24 << 20
_KEPT_NUMBER_BYTES = 112 << 20  # five minutes of decoded or 24-bit stereo at 48 kHz
_WORKING_BYTES = 8 << 20
# Above this, squares and spectra overflow single precision.
SINGLE_PRECISION_PEAK = 1e6
_LARGEST_PEAK = 1e100

_Fetch = Callable[[int, int, DTypeLike], Samples]


@dataclass(frozen=True)
class FloatScan:
    """What only float samples can hold: NaN, infinities and values far above full scale."""

    finite_peak: float = 1.0
    non_finite_count: int = 0
    first_non_finite_frame: int | None = None


class Audio:
    """Samples at full scale 1.0, never resampled, mixed or clamped. See `open_audio`.

    Attributes
    ----------
    speakers : each channel's position (FL, FR, FC, LFE, …); "" when unknown
    encoding : how the user's file stores a sample
    findings : faults of the file that did not stop it being read
    block_frames : the size of `blocks`; no result depends on it
    """

    def __init__(
        self,
        fetch: _Fetch,
        frames: int,
        sample_rate: int,
        speakers: tuple[str, ...],
        encoding: Encoding,
        container: str,
        findings: tuple[Finding, ...] = (),
    ) -> None:
        self._fetch = fetch
        self.frames = frames
        self.sample_rate = sample_rate
        self.speakers = speakers
        self.channels = len(speakers)
        self.encoding = encoding
        self.container = container
        self.findings = findings
        self.block_frames = BLOCK_FRAMES // max(1, self.channels // 2)

    def __reduce__(self) -> tuple[Any, ...]:
        """Go to a worker as samples, since an open file cannot."""
        facts = self.sample_rate, self.speakers, self.encoding, self.container, self.findings
        return _restored, (self.read(0, self.frames), *facts)

    @property
    def duration_seconds(self) -> float:
        return self.frames / self.sample_rate

    def frames_in(self, seconds: float) -> int:
        """Return a duration in frames: at least one, halves to even."""
        return max(1, round(seconds * self.sample_rate))

    @cached_property
    def scan(self) -> FloatScan:
        if self.encoding.format != "float":
            return FloatScan()
        peak, count, first = 0.0, 0, None
        for start in range(0, self.frames, self.block_frames):
            block = self.read(start, start + self.block_frames, dtype=self.encoding.exact_dtype)
            low, high = block.min(), block.max()
            if not (np.isfinite(low) and np.isfinite(high)):
                bad = ~np.isfinite(block)
                count += int(bad.sum())
                first = start + int(bad.any(axis=0).argmax()) if first is None else first
                low, high = 0, np.abs(block).max(where=~bad, initial=0)
            peak = max(peak, float(high), -float(low))
        return FloatScan(peak, count, first)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Single precision where it is exact and safe, else double."""
        if self.scan.finite_peak > SINGLE_PRECISION_PEAK:
            return np.dtype(np.float64)
        return self.encoding.exact_dtype

    def read(self, start: int, stop: int, *, dtype: DTypeLike | None = None) -> Samples:
        """Return frames [start, stop), cut to the audio, as read-only (channels, frames)."""
        start = min(max(start, 0), self.frames)
        stop = min(max(stop, start), self.frames)
        return self._fetch(start, stop, self.dtype if dtype is None else dtype)

    def read_padded(self, start: int, stop: int, *, dtype: DTypeLike | None = None) -> Samples:
        """Like `read`, with silence before the start and after the end of the audio."""
        block = self.read(start, stop, dtype=dtype)
        if block.shape[1] == stop - start:
            return block
        padded = np.zeros((self.channels, stop - start), block.dtype)
        lead = max(0, -start)
        padded[:, lead : lead + block.shape[1]] = block
        return padded

    def blocks(self, *, dtype: DTypeLike | None = None) -> Iterator[tuple[int, Samples]]:
        """Yield (first frame, samples of shape (channels, frames)) through the whole audio."""
        for start in range(0, self.frames, self.block_frames):
            yield start, self.read(start, start + self.block_frames, dtype=dtype)

    @cached_property
    def samples(self) -> NDArray[np.float64]:
        """The whole audio as read-only float64 of shape (frames, channels)."""
        whole = np.empty((self.frames, self.channels))
        for start, block in self.blocks():
            whole[start : start + block.shape[1]] = block.T
        whole.flags.writeable = False
        return whole

    def check_measurable(self, name: str = "the audio") -> None:
        """Raise `Unmeasurable` if there are no samples, or some are not finite."""
        if not self.frames:
            raise Unmeasurable(f"{name} has no samples")
        if self.scan.non_finite_count:
            raise Unmeasurable(
                f"{name} has {counted(self.scan.non_finite_count, 'NaN or infinite sample')}"
            )
        if self.scan.finite_peak > _LARGEST_PEAK:
            raise Unmeasurable(f"{name} has samples above {_LARGEST_PEAK:g}; full scale is 1.0")


@cache
def _keep_freed_memory() -> None:
    """Stop glibc from giving each block's working arrays back to the system, only to ask again.

    It keeps freed arrays up to the largest size that it has seen. Without this, page faults add
    a quarter to the time of a song.
    """
    np.empty(_WORKING_BYTES, np.uint8)


def _from_memory(planar: Samples) -> _Fetch:
    planar.flags.writeable = False
    return lambda start, stop, dtype: planar[:, start:stop].astype(dtype, copy=False)


def _restored(planar: Samples, *facts: Any) -> Audio:
    return Audio(_from_memory(planar), planar.shape[1], *facts)


def _stored_numbers(stream: SampleStream, start: int, stop: int) -> tuple[NDArray[Any], float]:
    channels = len(stream.speakers)
    frame_bytes = channels * stream.encoding.width_bytes
    stream.file.seek(stream.offset + start * frame_bytes)
    raw = stream.file.read((stop - start) * frame_bytes)
    if len(raw) < (stop - start) * frame_bytes:
        raise Unmeasurable("the file shrank while it was read; wait until it is written")
    return stream.encoding.planar_numbers(raw, channels)


def _sample_source(stream: SampleStream, in_memory: bool) -> _Fetch:
    """Keep a clip as floats and a song as its stored numbers; read anything longer each time."""
    nothing, scale = _stored_numbers(stream, 0, 0)
    count, exact = stream.frames * len(nothing), stream.encoding.exact_dtype
    if not in_memory or count * nothing.itemsize > _KEPT_NUMBER_BYTES:

        def from_file(start: int, stop: int, dtype: DTypeLike) -> Samples:
            return to_full_scale(*_stored_numbers(stream, start, stop), dtype)

        weakref.finalize(from_file, stream.file.close)
        return from_file
    as_floats = count * exact.itemsize <= _KEPT_FLOAT_BYTES or nothing.itemsize == exact.itemsize
    kept = np.empty((len(nothing), stream.frames), exact if as_floats else nothing.dtype)
    with stream.file:
        for start in range(0, stream.frames, BLOCK_FRAMES):
            stop = min(start + BLOCK_FRAMES, stream.frames)
            kept[:, start:stop] = _stored_numbers(stream, start, stop)[0]
    if as_floats:
        kept *= scale
        return _from_memory(kept)
    return lambda start, stop, dtype: to_full_scale(kept[:, start:stop], scale, dtype)


def audio_from_stream(stream: SampleStream, *, in_memory: bool = True) -> Audio:
    """Return the audio of stored samples. It takes over the stream's file."""
    _keep_freed_memory()
    return Audio(
        _sample_source(stream, in_memory),
        stream.frames,
        stream.sample_rate,
        stream.speakers,
        stream.original,
        stream.container,
        stream.findings,
    )


def _open_file(path: Path, in_memory: bool, excerpt: tuple[int, int] | None = None) -> Audio:
    if not file_size(path):
        raise InputError("is empty (0 bytes)")
    with contextlib.ExitStack() as cleanup:
        file = cleanup.enter_context(open(path, "rb"))
        wave = is_wave(file.read(12))
        if wave:
            with contextlib.suppress(CompressedWave):
                audio = audio_from_stream(read_wave(file).cut(excerpt), in_memory=in_memory)
                cleanup.pop_all()
                return audio
        refuse_failed_take(file)
        from music_eval.io import decoders

        container = "wav" if wave else container_of(file)
        layout, codec = compressed_layout(file) if wave else (layout_of(file, container), container)
        stream = decoders.decode(path, file, layout, container, codec, excerpt=excerpt)
        return audio_from_stream(stream.cut(excerpt), in_memory=in_memory)


def open_excerpt(
    path: StrPath, seconds: tuple[int, int] | None, *, in_memory: bool = True
) -> Audio:
    """Return a file's audio from one whole second to another, or all of it for None.

    As little as possible is decoded, so damage elsewhere may go unseen. A lossy decoder that
    starts midway needs a moment to settle: ask for half a second more than you use.
    """
    try:
        return _open_file(Path(path), in_memory, seconds)
    except InputError as error:
        raise InputError(error.cause, path, code=error.code) from None
    except OSError as error:
        raise InputError(os_cause(error), path) from None


def _open_bytes(content: bytes) -> Audio:
    if is_wave(content[:12]):
        with contextlib.suppress(CompressedWave):
            return audio_from_stream(read_wave(io.BytesIO(content)))
    with tempfile.TemporaryDirectory() as folder:  # ffmpeg must be able to seek
        path = Path(folder, "audio")
        path.write_bytes(content)
        return _open_file(path, in_memory=True)


def _open_data(source: bytes | Packed) -> Audio:
    name = source.name if isinstance(source, Packed) else None
    try:
        return _open_bytes(source) if isinstance(source, bytes) else open_audio(source.load())
    except InputError as error:
        raise InputError(error.cause, name, code=error.code) from None
    except OSError as error:
        raise InputError(f"cannot be put in a temporary file: {os_cause(error)}", name) from None


def audio_from_array(samples: ArrayLike, sample_rate: int) -> Audio:
    """Return audio from (frames,) or (frames, channels): floats at full scale 1.0, or PCM."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise InputError(
            f"samples must be numbers of shape (frames, channels), found {array.shape}"
        )
    array = array[:, None] if array.ndim == 1 else array
    frames, channels = array.shape
    if 0 < frames < channels and channels > 8:
        raise InputError(
            f"samples must have shape (frames, channels), found {array.shape}; pass samples.T"
        )
    if isinstance(sample_rate, bool | str) or not float(sample_rate).is_integer():
        raise InputError(f"the sample rate must be a whole number of Hz, found {sample_rate!r}")
    check_layout(int(sample_rate), channels, frames)
    if array.dtype.kind == "f":
        encoding = Encoding("float", 4 if array.itemsize <= 4 else 8)
        planar = np.array(array.T, encoding.exact_dtype, order="C")
    elif array.dtype in (np.uint8, np.int16, np.int32):
        encoding = Encoding("pcm", array.itemsize)
        planar = encoding.decode(array.tobytes(), channels, encoding.exact_dtype)
    else:
        raise InputError(f"{array.dtype} samples have no known full scale; pass floats or int16")
    return Audio(
        _from_memory(planar), frames, int(sample_rate), speakers_of(channels), encoding, "array"
    )


@playable_reader
def open_audio(
    source: StrPath | bytes | tuple[ArrayLike, int] | Audio | Packed, *, in_memory: bool = True
) -> Audio:
    """Return the audio in a file (recognised by content), or in ``(samples, rate)``.

    In a metric, write ``case.load("audio", open_audio)`` so that all metrics share one decode.

    Parameters
    ----------
    source : a path, a file's bytes, or samples of shape (frames, channels) with their rate in Hz
    in_memory : False reads a file's samples from disk each time, for a case with many long files

    Returns
    -------
    The audio as stored: never resampled, mixed or clamped.

    Raises
    ------
    InputError : the file cannot be read or decoded, or the samples are not audio
    """
    if isinstance(source, Audio):
        return source
    if isinstance(source, bytes | Packed):
        return _open_data(source)
    if isinstance(source, tuple | list) and len(source) == 2 and np.ndim(source[1]) == 0:
        return audio_from_array(*source)
    if not is_path(source):
        raise InputError(f"expected a path or (samples, rate), found {type(source).__name__}")
    return open_excerpt(source, None, in_memory=in_memory)
