"""Loudness by ITU-R BS.1770 and loudness range by EBU Tech 3342."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.dsp.k_weighting import GROUP_FRAMES, KWeighting
from music_eval.dsp.windows import SpanSums
from music_eval.io.audio import Audio

LOWEST_RATE_HZ = 8000
_ABSOLUTE_GATE_LUFS = -70.0
_OFFSET_LU = -0.691
_SURROUND_WEIGHT = 1.41
# The gates use a 100 ms grid; Tech 3341 needs a finer one for the maxima.
_STEPS_PER_HOP = 10


@dataclass(frozen=True)
class Loudness:
    """Levels in LUFS and the range in LU. What is None has its reason in `reasons`, by name."""

    integrated_lufs: float | None
    loudness_range_lu: float | None
    max_momentary_lufs: float | None
    max_short_term_lufs: float | None
    reasons: dict[str, str]
    hop_seconds: float
    momentary_lufs: FloatArray
    short_term_lufs: FloatArray


def channel_weights(speakers: tuple[str, ...]) -> FloatArray:
    """Return BS.1770's weights: 0 for LFE, 1.41 beside the listener, else 1."""
    beside = ("SL", "SR") if {"SL", "SR"} & set(speakers) else ("BL", "BR")
    return np.array(
        [0.0 if s == "LFE" else _SURROUND_WEIGHT if s in beside else 1.0 for s in speakers]
    )


def _lufs(power: FloatArray) -> FloatArray:
    return _OFFSET_LU + 10 * np.log10(np.maximum(power, 1e-300))


def _step_energies(audio: Audio, hop: int) -> FloatArray:
    """Return the weighted energy of each whole tenth of a hop."""
    edges = np.arange(audio.frames * _STEPS_PER_HOP // hop + 1) * hop // _STEPS_PER_HOP
    energy = SpanSums(audio.channels, edges)
    weighting = KWeighting(audio.sample_rate, audio.channels, audio.dtype)
    size = -(-min(audio.block_frames, max(audio.frames, 1)) // GROUP_FRAMES) * GROUP_FRAMES
    for start in range(0, audio.frames, size):
        weighted = weighting(audio.read_padded(start, start + size))
        energy.add(start, np.square(weighted, out=weighted))
    weights = channel_weights(audio.speakers)
    return weights @ energy.over(edges[:-1], edges[1:])


def _window_powers(energies: FloatArray, hop: int, hops: int) -> FloatArray:
    """Return the mean square of the window of `hops` that starts at each step."""
    if len(energies) < hops * _STEPS_PER_HOP:
        return np.zeros(0)
    by_hop = sliding_window_view(energies, _STEPS_PER_HOP).sum(axis=1)
    windows = sliding_window_view(by_hop, (hops - 1) * _STEPS_PER_HOP + 1)[:, ::_STEPS_PER_HOP]
    powers: FloatArray = windows.sum(axis=1) / (hops * hop)
    return powers


def _gated(powers: FloatArray, relative_gate_lu: float) -> FloatArray:
    audible = powers[_lufs(powers) >= _ABSOLUTE_GATE_LUFS]
    if not len(audible):
        return audible
    return audible[audible >= audible.mean() * 10 ** (relative_gate_lu / 10)]


def _range_lu(short_term: FloatArray) -> float | None:
    levels = np.sort(_lufs(_gated(short_term, -20.0)))
    if not len(levels):
        return None
    low, high = (levels[int(share * (len(levels) - 1) + 0.5)] for share in (0.10, 0.95))
    return float(high - low)


def _maximum_lufs(powers: FloatArray) -> float | None:
    return float(_lufs(powers.max())) if powers.any() else None


def measure_loudness(audio: Audio) -> Loudness:
    """Return loudness figures from whole windows only: nothing is padded.

    The range takes short-term values at 10 Hz. None of this says whether a level suits the music.
    """
    hop = (audio.sample_rate + 5) // 10
    rate_too_low = audio.sample_rate < LOWEST_RATE_HZ
    energies = np.zeros(0) if rate_too_low else _step_energies(audio, hop)
    momentary, short_term = (_window_powers(energies, hop, hops) for hops in (4, 30))
    gated = _gated(momentary[::_STEPS_PER_HOP], -10.0)

    def reason(powers: FloatArray, window: str) -> str:
        if rate_too_low:
            return f"K-weighting needs a sample rate of at least {LOWEST_RATE_HZ} Hz"
        if not len(powers):
            return f"the audio is shorter than one {window} window"
        return f"every {window} window is below the gate of -70 LUFS"

    return Loudness(
        integrated_lufs=float(_lufs(gated.mean())) if len(gated) else None,
        loudness_range_lu=_range_lu(short_term[::_STEPS_PER_HOP]),
        max_momentary_lufs=_maximum_lufs(momentary),
        max_short_term_lufs=_maximum_lufs(short_term),
        reasons={
            **dict.fromkeys(("integrated_lufs", "max_momentary_lufs"), reason(momentary, "400 ms")),
            **dict.fromkeys(
                ("loudness_range_lu", "max_short_term_lufs"), reason(short_term, "3 s")
            ),
        },
        hop_seconds=hop / audio.sample_rate,
        momentary_lufs=_lufs(momentary[::_STEPS_PER_HOP]),
        short_term_lufs=_lufs(short_term[::_STEPS_PER_HOP]),
    )
