"""Whether a moment, or a gap, lies on the grid of the attacks around it."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.spectrum import (
    analysed_signals,
    autocorrelation,
    power_of_two_near,
    short_spectra,
)
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels
from music_eval.io.audio import Audio

# In the survey's frames of 10 ms.
_PERIODS = np.arange(15, 100, 0.125)
_BEATS, _FEWEST_HITS = 8, 7
_STEPS = np.rint(_PERIODS[:, None] * np.arange(1, _BEATS + 1)).astype(np.intp)
_REACH = int(_STEPS.max()) + 1
_RISE_RANGE_DB = (3.0, 12.0)
_SHARE_OF_ATTACKS = 0.05

_HOP_SECONDS, _WINDOW_SECONDS, _AROUND_SECONDS = 0.005, 0.0116, 6.0
_BAND_EDGES_HZ = np.geomspace(80, 12_000, 17)
_FLUX_RANGE_DB = 50.0
# One octave of tempi, from 214 bpm down. Slower music is counted in eighth notes.
_BEAT_SECONDS = np.geomspace(0.28, 0.56, 1400)
_MULTIPLES = np.array([0.5, 1, 2, 4, 8])
_LEAST_PERIODICITY = 0.15
_SHARE_OF_STRONGEST = 0.6
# In hops: how far a gap's end may lie from the beat, and its length from whole sixteenth notes.
_OFF_THE_BEAT, _OFF_THE_LENGTH = 2, 1.6
_LONGEST_STOP_SECONDS, _LEAST_MUSIC_SECONDS = 4.0, 4.0


def is_on_a_beat(survey: Survey, frame: int) -> bool:
    """Return whether seven of eight evenly spaced attacks lead up to a frame, or away from it.

    An attack is among the steepest twentieth of the rises in level within 8 s, or is over 12 dB.
    """
    first = max(0, frame - _REACH)
    levels = power_decibels(survey.frame_variance[first : frame + _REACH])
    rises = np.zeros(len(levels))
    rises[2:] = levels[2:] - np.maximum(levels[1:-1], levels[:-2])
    steep = np.sort(rises)[int((1 - _SHARE_OF_ATTACKS) * len(rises))]
    attacks = np.pad(rises >= np.clip(steep, *_RISE_RANGE_DB), _REACH)
    near = attacks | np.roll(attacks, 1) | np.roll(attacks, -1)
    here = _REACH + frame - first
    return any(near[here + way * _STEPS].sum(axis=1).max() >= _FEWEST_HITS for way in (-1, 1))


def _flux(audio: Audio, start: int, stop: int, downmix: bool) -> FloatArray:
    """Return the mean rise of the bands in dB at each hop from `start`."""
    hop = audio.frames_in(_HOP_SECONDS)
    length = power_of_two_near(_WINDOW_SECONDS * audio.sample_rate)
    block = audio.read_padded(start - 2 * hop - length // 2, stop + length // 2)
    power = short_spectra(analysed_signals(block, downmix), length, hop)
    edges = {min(round(hz * length / audio.sample_rate), length // 2) for hz in _BAND_EDGES_HZ}
    levels = power_decibels(np.add.reduceat(power, sorted(edges), axis=1))
    levels = np.maximum(levels, levels.max() - _FLUX_RANGE_DB)
    rises: FloatArray = np.maximum(levels[2:] - np.maximum(levels[1:-1], levels[:-2]), 0)
    return rises.mean(axis=1)


def _beat(flux: FloatArray, hop_seconds: float) -> float | None:
    """Return the period in hops after which the flux recurs best; None without a pulse."""
    lagged = autocorrelation(flux)
    periods = _BEAT_SECONDS / hop_seconds
    fits = np.interp(periods[:, None] * _MULTIPLES, np.arange(len(flux)), lagged, right=0)
    best = int(fits.sum(axis=1).argmax())
    return float(periods[best]) if fits[best].mean() > _LEAST_PERIODICITY * lagged[0] else None


def is_in_time(audio: Audio, survey: Survey, start: int, stop: int) -> bool:
    """Return whether a gap lasts a whole number of sixteenth notes, and ends on a beat.

    The beat comes from the spectrum of the 6 s on either side, where a limiter cannot hide it.
    """
    seconds = (stop - start) / audio.sample_rate
    if seconds > _LONGEST_STOP_SECONDS or audio.duration_seconds - seconds < _LEAST_MUSIC_SECONDS:
        return False
    hop, around = audio.frames_in(_HOP_SECONDS), audio.frames_in(_AROUND_SECONDS)
    end, length = (stop - max(0, start - around)) // hop, (stop - start) / hop
    last = min(stop + around, audio.frames)
    flux = _flux(audio, stop - end * hop, last, not survey.levels.downmix_cancels)
    # The gap's own edges are the steepest of all, and say nothing of the beat.
    own = np.s_[max(0, end - round(length) - 3) : end + 4]
    flux[own] = flux[:3] = 0
    flux -= flux.mean()
    flux[own] = 0
    if (beat := _beat(flux, hop / audio.sample_rate)) is None:
        return False
    sixteenths = max(1, round(4 * length / beat))
    if abs(length - sixteenths * beat / 4) > _OFF_THE_LENGTH:
        return False
    shifts, reach = np.arange(round(beat)) - _OFF_THE_BEAT, int(len(flux) / beat)
    places = end + shifts[:, None] + beat * np.arange(-reach, reach + 1)
    accents = np.interp(places, np.arange(len(flux)), flux, left=0, right=0).sum(axis=1)
    return bool(accents[: 2 * _OFF_THE_BEAT + 1].max() >= _SHARE_OF_STRONGEST * accents.max())
