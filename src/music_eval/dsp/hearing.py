"""The front end for pitch and onsets: one pass over audio, a few seconds at a time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.dsp.levels import CANCELLED_FOLD_LOSS_DB, fold_loss_db
from music_eval.dsp.mel import mel_bands
from music_eval.dsp.moving import moving_mean
from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.dsp.spectrum import HANN_POWER_GAIN, short_spectra
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

_RATE_HZ, _ONSET_WINDOW, _ONSET_HOP, _PITCH_WINDOW, HOPS_PER_FRAME = 22_050, 1024, 256, 4096, 4
_FRAME_HOP = _ONSET_HOP * HOPS_PER_FRAME
ONSETS_PER_SECOND, FRAMES_PER_SECOND = _RATE_HZ / _ONSET_HOP, _RATE_HZ / _FRAME_HOP
_BLOCK_FRAMES = 64
# The tuning and the loudest level come from this many blocks: all of a minute, a part of more.
_SURVEYED_BLOCKS = 24
_BANDS, _RANGE_DB = 64, 60.0
# Bands up to 7.5 kHz, which audio at 16 kHz has too, and up to 400 Hz, where the kick is.
_COMMON_BANDS, _LOW_BANDS = 56, 8
# MIDI pitches: E1 and B6, and the ranges of the three kinds of chroma within whole octaves.
_LOWEST, _HIGHEST, _FIRST_C, _OCTAVES = 28, 95, 24, 6
_C2, _G3, MIDDLE_C = 36, 55, 60
_PITCH_BINS, _NEIGHBOURS = 400, 10
_LEAST_PROMINENCE, _LEAST_TONALITY = 1.15, 0.006
_GLIMPSE_FRAMES = 4096

Compact = NDArray[np.float16]


@dataclass(frozen=True)
class Hearing:
    """What is heard in audio. Frame k is centred on k / `FRAMES_PER_SECOND` seconds.

    Attributes
    ----------
    chroma, treble, bass : the strength of the 12 pitch classes from C in each frame, from C2 up,
        from middle C up, and below G3. They follow the audio's own tuning.
    tonality : the share of each frame's spectrum that is in notes of that tuning
    level_db : each frame's power, in dBFS
    bands_db : each frame's mel bands, in dB above a floor that is 60 dB under the loudest
    onsets, low_onsets : the mean rise in dB of all bands and of the lowest, at `ONSETS_PER_SECOND`
    """

    seconds: float
    chroma: Compact
    treble: Compact
    bass: Compact
    tonality: NDArray[np.float32]
    level_db: NDArray[np.float32]
    bands_db: Compact
    onsets: NDArray[np.float32]
    low_onsets: NDArray[np.float32]

    @property
    def times(self) -> FloatArray:
        """The centre of each frame, in seconds."""
        return np.arange(len(self.level_db)) / FRAMES_PER_SECOND

    @property
    def sounding(self) -> NDArray[np.bool_]:
        """Whether each frame is within 50 dB of the loudest, and above -100 dBFS."""
        return self.level_db > max(self.level_db.max() - 50, -100)

    @property
    def is_pitched(self) -> bool:
        """Whether notes are heard, which in noise and in drums alone they are not."""
        return bool(self.sounding.any() and self.tonality[self.sounding].mean() > _LEAST_TONALITY)


class _Peaks(NamedTuple):
    """Spectral peaks as columns, and the sum of each frame's whole spectrum."""

    frame: IntArray
    pitch: Samples
    height: Samples
    spectrum_sums: Samples


class _Block(NamedTuple):
    """`mel_power` starts two hops before the first frame."""

    peaks: _Peaks | None
    mel_power: Samples
    power: Samples


def _mono(audio: Audio, start: int, stop: int, gain: float) -> Samples:
    """Return samples [start, stop) at our rate: the channels' mean, or one if that cancels."""
    read = read_resampled(audio, _RATE_HZ, start, stop, mono=True, kernel="torchaudio")[0]
    if audio.channels > 1:
        scale = audio.sample_rate / _RATE_HZ
        first = max(0, int((start + stop) / 2 * scale) - _GLIMPSE_FRAMES // 2)
        some = audio.read(first, min(first + _GLIMPSE_FRAMES, int(stop * scale)), dtype=np.float64)
        if fold_loss_db(products := some @ some.T) >= CANCELLED_FOLD_LOSS_DB:
            channels = read_resampled(audio, _RATE_HZ, start, stop, kernel="torchaudio")
            read = channels[products.diagonal().argmax()]
    samples = np.zeros(stop - start, np.float32)
    samples[max(0, -start) :][: len(read)] = read * gain
    return samples


_LOCAL_MEAN = moving_mean(np.eye(_PITCH_BINS), _NEIGHBOURS).astype(np.float32)


def _peaks(samples: Samples) -> _Peaks:
    roots = np.sqrt(np.sqrt(short_spectra(samples, _PITCH_WINDOW, _FRAME_HOP)[:, :_PITCH_BINS]))
    # A note stands above the spectrum around it, which noise and drums do not.
    excess = roots - _LEAST_PROMINENCE * (roots @ _LOCAL_MEAN)
    middle = roots[:, 1:-1]
    frame, at = np.nonzero(
        (middle > roots[:, :-2]) & (middle >= roots[:, 2:]) & (excess[:, 1:-1] > 0)
    )
    below, top, above = (np.log(roots[frame, at + n] + 1e-20) for n in range(3))
    bins = at + 1 + 0.5 * (below - above) / np.minimum(below - 2 * top + above, -1e-9)
    pitch = 69 + 12 * np.log2(bins * _RATE_HZ / _PITCH_WINDOW / 440)
    kept = (pitch > _LOWEST - 0.5) & (pitch < _HIGHEST + 0.5)
    heights = excess[frame, at + 1][kept]
    return _Peaks(frame[kept], pitch[kept].astype(np.float32), heights, roots.sum(axis=1))


def _analysed(audio: Audio, first: int, frames: int, gain: float, pitch: bool) -> _Block:
    start = first * _FRAME_HOP - _PITCH_WINDOW // 2
    samples = _mono(audio, start, start + (frames - 1) * _FRAME_HOP + _PITCH_WINDOW, gain)[None]
    lead = (_PITCH_WINDOW - _ONSET_WINDOW) // 2 - 2 * _ONSET_HOP
    short = short_spectra(samples[:, lead:], _ONSET_WINDOW, _ONSET_HOP)
    short = short[: frames * HOPS_PER_FRAME + 2]
    return _Block(
        _peaks(samples) if pitch else None,
        mel_bands(_RATE_HZ, _ONSET_WINDOW, _BANDS).of(short),
        _per_frame(short.sum(axis=1)) * (HANN_POWER_GAIN / _ONSET_WINDOW**2),
    )


def _per_frame(hops: Samples) -> Samples:
    """Return the mean over the hops around each frame's centre."""
    means: Samples = hops[:-2].reshape(-1, HOPS_PER_FRAME, *hops.shape[1:]).mean(axis=1)
    return means


def _tuning_semitones(blocks: Iterable[_Block]) -> float:
    """Return the mean distance of the peaks from concert pitch. Low ones are too vague."""
    turns = np.zeros(2)
    for peaks in filter(None, (block.peaks for block in blocks)):
        angles = 2 * np.pi * (peaks.pitch % 1)
        turns += np.stack([np.sin(angles), np.cos(angles)]) @ (peaks.height * (peaks.pitch > _G3))
    return float(np.arctan2(*turns)) / (2 * np.pi)


def _pitch_classes(peaks: _Peaks, tuning: float) -> dict[str, Samples]:
    frames, notes = len(peaks.spectrum_sums), 12 * _OCTAVES
    nearest = np.rint(peaks.pitch - tuning)
    in_tune = np.cos(2 * np.pi * (peaks.pitch - tuning - nearest))
    places = peaks.frame * notes + np.clip(nearest.astype(np.intp) - _FIRST_C, 0, notes - 1)
    sums = np.bincount(places, peaks.height * (1 + in_tune) / 2, frames * notes)
    strengths = sums.reshape(frames, notes).astype(np.float64)
    pitches = _FIRST_C + np.arange(notes)

    def folded(values: Samples) -> Samples:
        classes: Samples = values.reshape(frames, _OCTAVES, 12).sum(axis=1)
        return classes

    tonal = np.bincount(peaks.frame, peaks.height * in_tune * (peaks.pitch > _C2 + 12), frames)
    # Squaring lets the loudest low note, and the lower of two, stand for the bass.
    low = strengths**2 * np.clip((_G3 - pitches) / 12, 0, 1)
    return {
        "chroma": folded(strengths * (pitches >= _C2)),
        "treble": folded(strengths * (pitches >= MIDDLE_C)),
        "bass": np.sqrt(folded(low)),
        "tonality": tonal / np.maximum(peaks.spectrum_sums, 1e-20),
    }


def _onsets_and_bands(block: _Block, loudest: float) -> dict[str, Samples]:
    floor = max(loudest, float(block.mel_power.max()), 1e-20) * 10 ** (-_RANGE_DB / 10)
    above_floor = np.maximum(block.mel_power / floor, 1)
    levels = 10 * np.log10(above_floor)
    # Rising over the neighbouring bands too keeps vibrato from counting (as in SuperFlux).
    before = levels[:-2].copy()
    np.maximum(before[:, 1:], levels[:-2, :-1], out=before[:, 1:])
    np.maximum(before[:, :-1], levels[:-2, 1:], out=before[:, :-1])
    rises = np.maximum(0, levels[2:] - before)
    return {
        "onsets": rises.mean(axis=1),
        "low_onsets": rises[:, :_LOW_BANDS].mean(axis=1),
        "bands_db": 10 * np.log10(_per_frame(above_floor[:, :_COMMON_BANDS])),
    }


def hear(audio: Audio, *, pitch: bool = True) -> Hearing:
    """Return what is heard in audio that has finite samples. Without `pitch`, no notes are."""
    count = 1 + resampled_frames(audio.frames, audio.sample_rate, _RATE_HZ) // _FRAME_HOP
    gain = 1 / max(audio.scan.finite_peak, 1.0)
    firsts = range(0, count, _BLOCK_FRAMES)

    def block_at(first: int) -> _Block:
        return _analysed(audio, first, min(_BLOCK_FRAMES, count - first), gain, pitch)

    surveyed = {first: block_at(first) for first in firsts[:: -(-len(firsts) // _SURVEYED_BLOCKS)]}
    tuning = _tuning_semitones(surveyed.values())
    loudest = max(float(block.mel_power.max()) for block in surveyed.values())
    heard = Hearing(
        audio.duration_seconds,
        chroma=np.zeros((count, 12), np.float16),
        treble=np.zeros((count, 12), np.float16),
        bass=np.zeros((count, 12), np.float16),
        tonality=np.zeros(count, np.float32),
        level_db=np.zeros(count, np.float32),
        bands_db=np.zeros((count, _COMMON_BANDS), np.float16),
        onsets=np.zeros(count * HOPS_PER_FRAME, np.float32),
        low_onsets=np.zeros(count * HOPS_PER_FRAME, np.float32),
    )
    for first in firsts:
        block = surveyed.pop(first, None) or block_at(first)
        level_db = 10 * np.log10(np.maximum(block.power, 1e-12)) - 20 * np.log10(gain)
        notes = _pitch_classes(block.peaks, tuning) if block.peaks else {}
        found = {**notes, **_onsets_and_bands(block, loudest), "level_db": level_db}
        for name, values in found.items():
            column = getattr(heard, name)
            column[first * len(column) // count :][: len(values)] = values
    return heard
