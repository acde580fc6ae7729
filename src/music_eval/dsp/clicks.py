"""Clicks: isolated discontinuities, judged against the music around them and not a fixed size."""

from __future__ import annotations

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.dsp.bursts import Burst
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import EPSILON, decibels, power_decibels
from music_eval.dsp.windows import largest_between
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

_ROW_SECONDS = 0.002
_CONTEXT_ROWS = 6
_CONTRAST = 4.0
# A drum hit is rough for a millisecond or more, a click for a few samples: two edges at most.
_CLICK_SAMPLES = 12
_SHARPNESS = 7.0
_CONTRAST_OF_ANY_SHAPE = 64.0
_SMALLEST_SIZE = 0.001
_SMALLEST_SHARE_OF_LEVEL = 0.05
_MERGE_SECONDS = 0.04
# A sawtooth or square wave is a train of discontinuities, and is meant to be.
_MOST_PER_EVENT = 4
# The fourth difference turns an impulse of size s into a peak of 6·s, and all but removes music.
_IMPULSE_GAIN = 6.0
_ALWAYS_LOUD_DBFS = -10.0
_OVER_THE_MUSIC_DB, _UNDER_TYPICAL_DB = 4.0, 10.0
_MUSIC_FRAMES = 25
# A drum sample goes on after its first edge, and goes on alike each time that it is played.
_EDGE_SECONDS, _TAIL_SECONDS, _TAIL_SHIFT = 0.0005, 0.005, 3
_LEAST_TAIL_CORRELATION, _STARKEST_DRUM_DB = 0.85, 26.0
_NEIGHBOURS = 8
_BAR_FRAMES, _LEAST_RHYTHM_DB, _LEAST_RHYTHM_CORRELATION = 100, 0.5, 0.35
_FEWEST_IN_TIME, _STARKEST_IN_TIME_DB = 3, 32.0
# The fourth difference hardly sees a band-limited spike, whose own peak is then its size.
_UNDERSTATED_DB = -6.0


@dataclass(frozen=True)
class Click:
    """One event: its time, its size as an impulse, and how far it stands above its context."""

    at_seconds: float
    size_dbfs: float
    contrast_db: float


class Spike(Click):
    """A click that is known to have no drum's body after it."""


def _roughness(audio: Audio, start: int, stop: int) -> Samples:
    """Return the absolute fourth difference centred on each frame; 0 at the ends."""
    change = audio.read_padded(start - 2, stop + 2)
    for _ in range(4):
        change = change[:, 1:] - change[:, :-1]
    change[:, : max(0, 2 - start)] = 0
    change[:, max(0, audio.frames - 2 - start) :] = 0
    return np.abs(change, out=change)


def _outliers(audio: Audio) -> list[tuple[int, float, float]]:
    """Return (frame, size, contrast) wherever a row is far rougher than those on both sides."""
    row = max(8, audio.frames_in(_ROW_SECONDS))
    size = max(1, min(audio.block_frames, audio.frames) // row) * row
    margin = _CONTEXT_ROWS * row
    smallest = _IMPULSE_GAIN * max(_SMALLEST_SIZE, 8 * audio.encoding.step)
    cuts = np.arange(0, size + 2 * margin, row)
    rows = size // row
    found = []
    for start in range(0, audio.frames, size):
        roughness = _roughness(audio, start - margin, start + size + margin)
        peaks = largest_between(roughness, cuts)
        shifted = [peaks[:, shift : shift + rows] for shift in range(2 * _CONTEXT_ROWS + 1)]
        before, own, after = shifted[_CONTEXT_ROWS - 1 : _CONTEXT_ROWS + 2]
        context = np.maximum.reduce(shifted[: _CONTEXT_ROWS - 1] + shifted[_CONTEXT_ROWS + 2 :])
        stands_out = (
            (own >= np.maximum(_CONTRAST * context, smallest)) & (own > before) & (own >= after)
        )
        for channel, index in np.argwhere(stands_out).tolist():
            offset = margin + index * row
            offset += int(roughness[channel, offset : offset + row].argmax())
            frame, peak = start + offset - margin, float(own[channel, index])
            contrast = peak / max(float(context[channel, index]), peak * 1e-6)
            near = np.sort(roughness[channel, offset - 2 * row : offset + 2 * row + 1])
            sharp = peak >= _SHARPNESS * near[-_CLICK_SAMPLES - 1]
            level = np.abs(audio.read(frame - margin, frame + margin)[channel]).max()
            audible = peak / _IMPULSE_GAIN >= _SMALLEST_SHARE_OF_LEVEL * level
            # How a file begins is no break in it.
            if audible and frame >= row and (sharp or contrast >= _CONTRAST_OF_ANY_SHAPE):
                found.append((frame, peak / _IMPULSE_GAIN, contrast))
    return sorted(found)


def find_clicks(audio: Audio, spikes: Sequence[Burst] = ()) -> list[Click]:
    """Return clicks and these spikes in time order, with those of all channels within 40 ms merged.

    A hard edit or a synthetic tick that the composer wanted is a click too. Dense crackle, and a
    click under loud cymbals or noise, is not found.
    """
    groups: list[list[tuple[int, float, float]]] = []
    for outlier in _outliers(audio):
        if groups and outlier[0] - groups[-1][-1][0] <= audio.frames_in(_MERGE_SECONDS):
            groups[-1].append(outlier)
        else:
            groups.append([outlier])
    clicks = []
    for group in groups:
        if len({frame // 8 for frame, _, _ in group}) <= _MOST_PER_EVENT:
            frame, size, contrast = max(group, key=lambda outlier: outlier[1])
            clicks.append(Click(frame / audio.sample_rate, decibels(size), decibels(contrast)))
    times = [click.at_seconds for click in clicks]
    for spike in spikes:
        own = Spike(spike.at_seconds, spike.peak_dbfs, spike.contrast_db)
        index = bisect_left(times, spike.at_seconds - _MERGE_SECONDS)
        if index == bisect_left(times, spike.at_seconds + _MERGE_SECONDS):
            clicks.append(own)
        elif clicks[index].size_dbfs < own.size_dbfs + _UNDERSTATED_DB:
            clicks[index] = own
    return sorted(clicks, key=lambda click: click.at_seconds)


def is_loud(click: Click, audio: Audio, survey: Survey) -> bool:
    """Return whether a click reaches -10 dBFS, or stands 4 dB over the half second around it.

    One that is 10 dB under the music's typical level is faint, even in a rest.
    """
    frame = round(click.at_seconds * audio.sample_rate) // survey.frame_length
    around = survey.frame_variance[max(0, frame - _MUSIC_FRAMES) : frame + _MUSIC_FRAMES]
    least = max(
        float(power_decibels(around.mean())) + _OVER_THE_MUSIC_DB,
        survey.typical_dbfs - _UNDER_TYPICAL_DB,
    )
    return click.size_dbfs >= min(least, _ALWAYS_LOUD_DBFS)


def _tails(click: Click, audio: Audio) -> Samples:
    """Return the slope of the 5 ms after a click, at unit length: a row for each small shift."""
    first = round((click.at_seconds + _EDGE_SECONDS) * audio.sample_rate)
    frames = audio.frames_in(_TAIL_SECONDS)
    block = audio.read_padded(first - _TAIL_SHIFT, first + frames + _TAIL_SHIFT + 1)
    rows = sliding_window_view(np.diff(block.mean(axis=0)), frames)
    tails: Samples = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), EPSILON)
    return tails


def _rhythm(click: Click, audio: Audio, survey: Survey) -> FloatArray:
    """Return how the level moves in the second on either side of a click, at unit length."""
    frame = round(click.at_seconds * audio.sample_rate) // survey.frame_length
    power = survey.frame_variance.take(frame + np.arange(-_BAR_FRAMES, _BAR_FRAMES), mode="clip")
    levels = power_decibels(np.convolve(power, np.ones(3), "same"))
    moves = levels[3:] - levels[:-3]
    moves[_BAR_FRAMES - 6 : _BAR_FRAMES + 4] = 0  # the click's own
    return moves / max(float(np.linalg.norm(moves)), _LEAST_RHYTHM_DB * len(moves) ** 0.5)


def _keep_time(clicks: list[Click], audio: Audio, survey: Survey) -> bool:
    """Return whether most clicks fall at the same place in the rhythm as the one before."""
    rhythms = (_rhythm(click, audio, survey) for click in clicks)
    alike = [one @ other >= _LEAST_RHYTHM_CORRELATION for one, other in pairwise(rhythms)]
    return len(clicks) >= _FEWEST_IN_TIME and 2 * int(sum(alike)) > len(alike)


def loud_clicks(clicks: list[Click], audio: Audio, survey: Survey) -> set[Click]:
    """Return the loud clicks, less those that are the attack of a drum sample.

    Such an attack is followed by the same sound as another one is, or keeps time with the music.
    A fault falls on other music each time, or stands far above a smooth sound.
    """
    loud = [click for click in clicks if is_loud(click, audio, survey)]
    # Every spike rings alike, which says nothing of a drum.
    mild = [c for c in loud if c.contrast_db < _STARKEST_DRUM_DB and not isinstance(c, Spike)]
    recent: deque[tuple[Click, Samples]] = deque(maxlen=_NEIGHBOURS)
    timed = [click for click in loud if click.contrast_db < _STARKEST_IN_TIME_DB]
    played = set(timed) if _keep_time(timed, audio, survey) else set()
    for click in mild:
        tails = _tails(click, audio)
        for other, tail in recent:
            if (tails @ tail).max() >= _LEAST_TAIL_CORRELATION:
                played |= {click, other}
        recent.append((click, tails[_TAIL_SHIFT]))
    return set(loud) - played
