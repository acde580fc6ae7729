"""Tones that stay while the music moves: one whine, or a comb of them at a decoder's frame rate.

A held note has narrow peaks too. A fault keeps its level, or lies where a network's layers put it.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.units import spectral_decibels

_FLOOR_BINS = 24
_LOBE = np.arange(-1, 2)
_FEWEST_STRETCHES = 8
_LOWEST_HZ = 40.0
LEAST_PROMINENCE_DB = 10.0
# Fainter peaks are kept for the findings across clips, where repetition makes them sure.
_LEAST_TRACE_DB = 6.0
_FAINTEST_DB = -80.0  # against the music
# A sound that is half of the power is the music, or a test tone.
_LOUDEST_DB = -3.0
# Above this, music seldom holds a pitch. Below it, a tone must be steadier than any note.
_ABOVE_NOTES_HZ = 3000.0
_LARGEST_WAVER_DB, _LARGEST_WAVER_AMONG_NOTES_DB = 3.0, 0.5
# Upsampling layers leave tones at multiples of the model's rate over 64, whatever the file's is.
_LAYER_STEPS_HZ = (500.0, 375.0, 44_100 / 64)
_ON_A_STEP_HZ = 1.0
# ECMA-74 calls a tone prominent from 8 dB over its critical band; it is heard from about -4 dB,
# and sooner in music, whose level dips.
_HEARD_OVER_BAND_DB = -7.0
_MUSIC_DB_SPL, _HEARD_OVER_THRESHOLD_DB = 75.0, 25.0
_IN_TUNE_HZ, _IN_TUNE_SHARE = 0.4, 0.005
# A lower peak may be an overtone, unless it is both steady and on one of those steps.
_SURE_PROMINENCE_DB = 18.0
# A louder tone among the notes is a drone, however it is tuned.
_LOUDEST_AMONG_NOTES_DB = -12.0
_MOST_TONES = 8

_COMB_RANGE_HZ, _SPACING_RANGE_HZ = (3000.0, 14_000.0), (19.0, 130.0)
_COMB_TRANSFORM = 1 << 16
_FEWEST_TEETH = 25
_FRAME_RATES_HZ = sorted(
    {20.0, 25.0, 40.0, 50.0, 75.0, 80.0, 100.0}
    | {rate / hop for rate in (32_000, 44_100, 48_000) for hop in (256, 512, 1024, 2048)}
)
# The overtones of a held bass note are a comb too, but hardly ever at a frame rate.
_LEAST_COMB_DB, _LEAST_COMB_AT_ANY_SPACING_DB = 2.5, 6.0
_HEARD_COMB_DB, _HEARD_COMB_LEVEL_DB = 6.0, -45.0


@dataclass(frozen=True)
class Tone:
    """A narrow peak of the usual spectrum.

    Attributes
    ----------
    prominence_db : its height over the bins around it
    level_db : its power against the music's
    is_audible : it stands out of its critical band, and well over the threshold of hearing
    """

    hz: float
    prominence_db: float
    level_db: float
    is_audible: bool


@dataclass(frozen=True)
class Comb:
    """`prominence_db` is the mean height of the teeth between `low_hz` and `high_hz`."""

    spacing_hz: float
    prominence_db: float
    low_hz: float
    high_hz: float
    is_audible: bool


@dataclass(frozen=True)
class Tones:
    """`peaks` are the highest first, and include traces under `LEAST_PROMINENCE_DB`."""

    peaks: list[Tone]
    comb: Comb | None


def _floor_db(levels: FloatArray) -> FloatArray:
    """Return the level around each bin: the higher side's, so that a filter's edge is no peak."""
    blocks = len(levels) // _FLOOR_BINS
    medians = np.sort(levels[: blocks * _FLOOR_BINS].reshape(blocks, -1))[:, _FLOOR_BINS // 2]
    wide = np.concatenate([medians[:1], medians, medians[-1:], medians[-1:]])
    highest = np.maximum(np.maximum(wide[:-2], wide[1:-1]), wide[2:])
    return np.repeat(highest, _FLOOR_BINS)[: len(levels)]


def may_be_a_drone(hz: float) -> bool:
    """Return whether a frequency is that of a note which music might hold."""
    note_hz = 440 * 2 ** (round(12 * math.log2(hz / 440)) / 12)
    return hz < _ABOVE_NOTES_HZ and abs(hz - note_hz) <= _IN_TUNE_HZ + _IN_TUNE_SHARE * hz


def _is_audible(hz: float, over_band_db: float, level_db: float) -> bool:
    khz = hz / 1000
    # Terhardt's threshold of hearing, without its dip at 3 kHz, which music masks.
    threshold = 3.64 * khz**-0.8 + 0.001 * khz**4
    return bool(
        over_band_db >= _HEARD_OVER_BAND_DB
        and _MUSIC_DB_SPL + level_db - threshold >= _HEARD_OVER_THRESHOLD_DB
        and not may_be_a_drone(hz)
        and (hz >= _ABOVE_NOTES_HZ or level_db <= _LOUDEST_AMONG_NOTES_DB)
    )


def _peaks(spectrum: Spectrum, levels: FloatArray, floor: FloatArray) -> list[Tone]:
    inner = np.arange(max(2, int(_LOWEST_HZ / spectrum.bin_hz)), len(levels) - 4)
    bins = inner[(levels - floor)[inner] >= _LEAST_TRACE_DB]
    bins = bins[(levels[bins] > levels[bins - 1]) & (levels[bins] >= levels[bins + 1])]
    below, own, above = levels[bins[:, None] + _LOBE].T
    hz = (bins + (above - below) / (4 * own - 2 * (above + below))) * spectrum.bin_hz
    by_stretch = spectrum.sounding[:, bins[:, None] + _LOBE].sum(axis=2)
    ranked = spectral_decibels(np.sort(by_stretch, axis=0))
    usual = ranked[(len(ranked) - 1) // 2]
    waver = ranked[3 * len(ranked) // 5] - ranked[len(ranked) // 10]
    steps = np.array(_LAYER_STEPS_HZ)[:, None]
    off_step = np.abs((hz + steps / 2) % steps - steps / 2).min(axis=0)
    on_a_step = (hz >= _ABOVE_NOTES_HZ - spectrum.bin_hz) & (
        off_step <= max(_ON_A_STEP_HZ, spectrum.bin_hz / 4)
    )
    steady = waver <= np.where(
        hz >= _ABOVE_NOTES_HZ, _LARGEST_WAVER_DB, _LARGEST_WAVER_AMONG_NOTES_DB
    )
    is_fault = steady | on_a_step
    relative = usual - spectrum.usual_dbfs
    kept = np.flatnonzero(is_fault & (relative >= _FAINTEST_DB) & (relative <= _LOUDEST_DB))
    tones = []
    for index in kept[np.argsort((floor[bins] - own)[kept], kind="stable")][:_MOST_TONES]:
        at, own_hz, level = bins[index], float(hz[index]), float(relative[index])
        reach = round((12.5 + 37.5 * (1 + 1.4 * (own_hz / 1000) ** 2) ** 0.69) / spectrum.bin_hz)
        band = np.r_[max(0, at - reach - 2) : at - 2, at + 3 : min(len(levels), at + reach + 3)]
        over_band = float(usual[index] - spectral_decibels(spectrum.usual[band].sum()))
        prominence = float(levels[at] - floor[at])
        is_sure = bool(on_a_step[index] and steady[index]) or prominence >= _SURE_PROMINENCE_DB
        tones.append(
            Tone(own_hz, prominence, level, is_sure and _is_audible(own_hz, over_band, level))
        )
    return tones


def _comb(spectrum: Spectrum, levels: FloatArray, floor: FloatArray) -> Comb | None:
    hz, bin_hz = spectrum.frequencies_hz, spectrum.bin_hz
    sounds = floor >= spectrum.usual_dbfs + _FAINTEST_DB - 20
    inside = (hz >= _COMB_RANGE_HZ[0]) & (hz <= _COMB_RANGE_HZ[1]) & sounds
    if not inside.any():
        return None
    heights = np.clip(levels - floor, -6, 30)
    heights = np.where(inside, heights - heights[inside].mean(), 0)
    least, most = _SPACING_RANGE_HZ
    cycles = np.fft.rfft(heights, _COMB_TRANSFORM).real
    first, last = (int(_COMB_TRANSFORM * bin_hz / spacing) for spacing in (most, least))
    if first >= len(cycles):
        return None
    # Narrow teeth repeat as well at every whole fraction of their spacing.
    found = _COMB_TRANSFORM * bin_hz / (first + int(cycles[first:last].argmax())) * np.arange(1, 7)
    best, best_evidence = None, 0.0
    for spacing in (*_FRAME_RATES_HZ, *found.tolist()):
        teeth = np.rint(np.arange(spacing, hz[-1], spacing) / bin_hz).astype(np.intp)
        teeth = teeth[inside[teeth]]
        if len(teeth) < _FEWEST_TEETH or not max(least, 3 * bin_hz) <= spacing <= most:
            continue
        if spacing not in _FRAME_RATES_HZ and may_be_a_drone(spacing):
            continue
        height = float(heights[teeth].mean())
        needed = _LEAST_COMB_DB if spacing in _FRAME_RATES_HZ else _LEAST_COMB_AT_ANY_SPACING_DB
        if height >= needed and (evidence := height * len(teeth) ** 0.5) > best_evidence:
            level = spectral_decibels(spectrum.usual[teeth].sum()) - spectrum.usual_dbfs
            heard = bool(height >= _HEARD_COMB_DB and level >= _HEARD_COMB_LEVEL_DB)
            low, high = hz[teeth[[0, -1]]].tolist()
            best, best_evidence = Comb(spacing, height, low, high, heard), evidence
    return best


def find_tones(spectrum: Spectrum) -> Tones | None:
    """Return the tones that sound through most of the audio; None if it is too short to tell."""
    if len(spectrum.stretches) < _FEWEST_STRETCHES:
        return None
    if len(spectrum.sounding) < _FEWEST_STRETCHES:
        return Tones([], None)
    levels = spectral_decibels(spectrum.usual)
    floor = _floor_db(levels)
    return Tones(_peaks(spectrum, levels, floor), _comb(spectrum, levels, floor))
