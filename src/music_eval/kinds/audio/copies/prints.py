"""The fingerprint of a recording: the signs of its whitened spectrogram.

The bins are evenly spaced in pitch, so a transposition only moves the picture up or down.
Whitening removes what an equaliser, a gain or a steady tone would add to it.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.dsp.levels import fold_loss_db
from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.io.audio import Audio

# Shape (frames, BINS). A row has length 1, or is all zeros where nothing sounds or changes.
Picture = NDArray[np.float32]
# Shape (frames, PRINT_BYTES): a sign for each bin, then one bit that says the frame counts.
Print = NDArray[np.uint8]

BINS, BINS_PER_SEMITONE, PRINT_BYTES = 204, 3, 26
_RATE_HZ, _LOWEST_HZ, _WINDOW, _HOP = 11_025, 98.0, 1536, 704
FRAME_SECONDS = _HOP / _RATE_HZ
# A take is pictured at twice the rate of a print, so that some frame lies close to each of those.
FINE = 2

_OCTAVE_BINS = 37
_WHITENING_REACH = 8
_BLOCK_FRAMES = 256
_FLOOR = 1e-6
# A frame counts if some bin is above -80 dBFS and its spectrum moves by about 0.2 dB.
_LEAST_MAGNITUDE, _LEAST_CHANGE = 1e-4, 0.02
# Leakage and rounding noise flicker, so nothing 60 dB below a frame's peak may show.
_DYNAMIC_RANGE = 1e-3
# The mean of two unrelated channels has half their power, and far less means opposite polarity.
_CANCELLED_DB = 6.02


@cache
def _weights() -> tuple[Picture, Picture, Picture]:
    """Return the window, the triangular bands, and the matrix that averages over an octave."""
    window = np.hanning(_WINDOW)
    step_hz = _RATE_HZ / _WINDOW
    ratio = 2 ** (1 / (12 * BINS_PER_SEMITONE))
    centres = _LOWEST_HZ * ratio ** np.arange(BINS)
    distances = np.abs(step_hz * np.arange(_WINDOW // 2 + 1)[:, None] - centres)
    bands = np.maximum(0, 1 - distances / np.maximum(centres * (ratio - 1), step_hz))
    near = np.abs(np.arange(BINS)[:, None] - np.arange(BINS)) <= _OCTAVE_BINS // 2
    return (
        (2 * window / window.sum()).astype(np.float32),
        (bands / bands.sum(axis=0)).astype(np.float32),
        (near / near.sum(axis=0)).astype(np.float32),
    )


def _magnitudes(audio: Audio, first: int, stop: int, hop: int) -> Picture:
    window, bands, _ = _weights()
    start = first * hop - _WINDOW // 2
    samples = np.zeros((stop - first - 1) * hop + _WINDOW, np.float32)
    read = read_resampled(
        audio, _RATE_HZ, start, start + len(samples), mono=True, kernel="torchaudio"
    )[0]
    samples[max(0, -start) :][: len(read)] = read / max(1.0, audio.scan.finite_peak)
    spectra = np.fft.rfft(sliding_window_view(samples, _WINDOW)[::hop] * window)
    return np.sqrt((spectra.real**2 + spectra.imag**2).astype(np.float32, copy=False) @ bands)


def _whitened(magnitudes: Picture, reach: int) -> Picture:
    octave = _weights()[2]
    peaks = magnitudes.max(axis=1, keepdims=True)
    # Adding the octave's mean flattens the valleys, which noise and codecs fill anyway.
    levels = np.log(magnitudes + magnitudes @ octave + (_DYNAMIC_RANGE * peaks + _FLOOR))
    levels -= levels @ octave
    apart = np.abs(np.arange(len(levels))[:, None] - np.arange(len(levels)))
    near = (apart <= reach).astype(np.float32)
    levels -= (near @ levels) / near.sum(axis=1, keepdims=True)
    lengths = np.linalg.norm(levels, axis=1, keepdims=True)
    counts = (lengths > _LEAST_CHANGE * BINS**0.5) & (peaks > _LEAST_MAGNITUDE)
    return np.divide(levels, lengths, out=np.zeros_like(levels), where=counts)


def _audible_in_mono(audio: Audio) -> Audio:
    """Return the audio, or only its first channel if the channels' mean would cancel."""
    if audio.channels != 2:
        return audio
    products = np.zeros((2, 2))
    for start in range(0, audio.frames, audio.sample_rate):
        glimpse = audio.read(start, start + audio.sample_rate // 20, dtype=np.float64)
        products += glimpse @ glimpse.T
    if fold_loss_db(products) <= _CANCELLED_DB:
        return audio
    facts = audio.frames, audio.sample_rate, ("",), audio.encoding, audio.container
    return Audio(lambda start, stop, dtype: audio.read(start, stop, dtype=dtype)[:1], *facts)


def _blocks(audio: Audio, fineness: int) -> Iterator[Picture]:
    audio = _audible_in_mono(audio)
    hop, reach = _HOP // fineness, _WHITENING_REACH * fineness
    frames = resampled_frames(audio.frames, audio.sample_rate, _RATE_HZ) // hop + 1
    for first in range(0, frames, _BLOCK_FRAMES):
        low, high = max(0, first - reach), min(frames, first + _BLOCK_FRAMES + reach)
        yield _whitened(_magnitudes(audio, low, high, hop), reach)[first - low :][:_BLOCK_FRAMES]


def picture_of(audio: Audio) -> Picture:
    """Return the whitened spectrogram of a take, with `FINE` frames to each of a print's."""
    return np.concatenate(list(_blocks(audio, FINE)))


def print_of(audio: Audio) -> Print:
    """Return what an index keeps of a recording."""
    bits = (np.column_stack([block > 0, block.any(axis=1)]) for block in _blocks(audio, 1))
    return np.concatenate([np.packbits(block, axis=1) for block in bits])


def unpacked(frames: Print) -> Picture:
    """Return a print as a picture, at its own rate."""
    bits = np.unpackbits(frames, axis=1, count=BINS + 1).astype(np.float32)
    return (bits[:, :BINS] - 0.5) * (bits[:, BINS:] * np.float32(2 / BINS**0.5))


def refined(frames: Print) -> Picture:
    """Return a print as the picture of a take, for when its audio is no longer at hand."""
    coarse = unpacked(frames)
    picture = np.repeat(coarse, FINE, axis=0)[:-1]
    picture[1::FINE] += coarse[1:]
    return unit_rows(picture)


def unit_rows(rows: Picture) -> Picture:
    """Return rows scaled to length 1. A row of zeros stays so."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), _FLOOR)


def transposed(picture: Picture, bins: float) -> Picture:
    """Return a picture that sounds `bins` too high, moved back down."""
    whole = int(np.floor(bins))
    moved = np.zeros_like(picture)
    for shift, weight in ((whole, 1 - (bins - whole)), (whole + 1, bins - whole)):
        if weight:
            low, high = max(0, -shift), min(BINS, BINS - shift)
            moved[:, low:high] += np.float32(weight) * picture[:, low + shift : high + shift]
    return unit_rows(moved)
