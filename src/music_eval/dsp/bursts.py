"""Sound far louder than the music around it and far too short to be a note.

A decoder that runs out of context leaves a burst at an end. A spike may lie anywhere, and is
band-limited, so it has none of the sharp corners by which `clicks` knows a click.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.moving import window_maxima
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import amplitude_of, decibels, power_decibels
from music_eval.dsp.windows import true_runs
from music_eval.io.audio import Audio

# In the survey's frames of 10 ms.
_BURST, _PADDING, _CONTEXT, _SPIKE_CONTEXT = 5, 8, 100, 10
_PADDING_DB = -40.0
_LEAST_BURST_DB = 6.0
_QUIETEST_BURST_DB = -3.0  # against the typical level
# Music that jumps nearly as far elsewhere has only been cut at one of its own attacks.
_HABIT_DB = 3.0
# A note that opens the audio dies away. After a burst, the music goes on at its own level.
_DECAY_DB = 6.0
_LEAST_SPIKE_DB, _SPIKE_OVER_TYPICAL_DB = 8.0, 6.0
_SPIKE_SECONDS, _SPIKE_TAIL_SECONDS = 0.001, 0.01
_LEAST_TAIL_DB, _BODY_DB = 4.0, -30.0
# A tick of a cymbal or a stick swings back and forth more often.
_LOBE_SHARE, _MOST_LOBES = 0.35, 3
_QUIETEST_PEAK = 0.01


@dataclass(frozen=True)
class Burst:
    """`contrast_db` is its peak over that of the sound beside it."""

    at_seconds: float
    peak_dbfs: float
    contrast_db: float
    may_be_a_note: bool = False


def _is_habit(peaks: FloatArray, peak: float, contrast_db: float) -> bool:
    """Return whether the music jumps nearly as far, and as high, in several places."""
    if len(peaks) < _CONTEXT + _BURST:
        return False
    before = window_maxima(peaks, _CONTEXT)[:-_BURST]
    jumps = window_maxima(peaks, _BURST)[_CONTEXT:] * amplitude_of(_HABIT_DB)
    return len(true_runs(jumps >= np.maximum(amplitude_of(contrast_db) * before, peak))[0]) > 1


def _closing_burst(peaks: FloatArray, least_peak: float, frame_seconds: float) -> Burst | None:
    """Return the loudest of the last frames, if it stands over the second before them."""
    tail = peaks[-_BURST - _PADDING :]
    # A coder pads the audio with silence.
    stop = len(peaks) - int(np.argmax(tail[::-1] >= tail.max() * amplitude_of(_PADDING_DB)))
    start = stop - _BURST
    frame = start + int(peaks[start:stop].argmax())
    peak = float(peaks[frame])
    contrast = decibels(peak) - decibels(peaks[max(0, start - _CONTEXT) : start].max())
    if contrast < _LEAST_BURST_DB or peak < least_peak:
        return None
    is_habit = _is_habit(peaks[:start], peak, contrast)
    return Burst(frame * frame_seconds, decibels(peak), contrast, is_habit)


def edge_bursts(survey: Survey) -> list[Burst] | None:
    """Return the bursts in the first and last 50 ms; None for audio of under a second."""
    peaks = survey.frame_peak
    if len(peaks) < _CONTEXT:
        return None
    least = max(_QUIETEST_PEAK, amplitude_of(survey.typical_dbfs + _QUIETEST_BURST_DB))
    closing = _closing_burst(peaks, least, survey.frame_seconds)
    opening = _closing_burst(peaks[::-1], least, survey.frame_seconds)
    found = []
    if opening and not opening.may_be_a_note:
        frame = len(peaks) - 1 - round(opening.at_seconds / survey.frame_seconds)
        after = peaks[frame + _BURST :]
        # No note is far louder than all the music that follows it.
        towers = peaks[frame] >= amplitude_of(_LEAST_BURST_DB) * after.max()
        goes_on = after[len(after) // 2 :].max() >= amplitude_of(-2 * _DECAY_DB) * after.max()
        if (towers and goes_on) or not _dies_away(after[: _CONTEXT // 2 - _BURST]):
            found.append(replace(opening, at_seconds=frame * survey.frame_seconds))
    return [*found, closing] if closing else found


def _dies_away(peaks: FloatArray) -> bool:
    """Return whether a sound falls by degrees, as a drum's does."""
    middle, decay = len(peaks) // 2, amplitude_of(_DECAY_DB)
    return bool(
        peaks[:middle].max() > decay * peaks[middle:].max()
        or peaks[:2].min() > decay * np.sort(peaks)[middle]
    )


def _spike_in(audio: Audio, survey: Survey, frame: int) -> Burst | None:
    """Return the spike in one of the survey's frames, if nothing rings on after it."""
    size = survey.frame_length
    block = np.abs(audio.read(frame * size, (frame + 1) * size))
    channel, offset = np.unravel_index(block.argmax(), block.shape)
    at, reach = frame * size + int(offset), _SPIKE_CONTEXT * size
    width, tail = audio.frames_in(_SPIKE_SECONDS), audio.frames_in(_SPIKE_TAIL_SECONDS)
    samples = audio.read_padded(at - reach, at + reach + 1, dtype=np.float64)[channel]
    around = np.abs(samples)
    before, after = around[: reach - width][::-1], around[reach + width + 1 :]
    peak = decibels(around[reach])
    contrast = peak - decibels(max(before.max(), after.max()))
    earlier, later = power_decibels([np.square(side[:tail]).mean() for side in (before, after)])
    # A filter's ringing is far fainter than a drum's body, and mostly comes before the spike too.
    has_a_body = later - earlier >= _LEAST_TAIL_DB and later >= peak + _BODY_DB
    core = samples[reach - width : reach + width + 1]
    lobes = sum(len(true_runs(side >= _LOBE_SHARE * around[reach])[0]) for side in (core, -core))
    if contrast < _LEAST_SPIKE_DB or has_a_body or lobes > _MOST_LOBES:
        return None
    return Burst(at / audio.sample_rate, peak, contrast)


def find_spikes(audio: Audio, survey: Survey) -> list[Burst]:
    """Return the peaks, 2 ms wide at most, that stand 8 dB over the 100 ms on either side."""
    peaks = survey.frame_peak
    wide = np.pad(peaks, _SPIKE_CONTEXT)
    sides = window_maxima(wide, _SPIKE_CONTEXT - 1)
    context = np.maximum(sides[: len(peaks)], sides[_SPIKE_CONTEXT + 2 :])
    least = max(_QUIETEST_PEAK, amplitude_of(survey.typical_dbfs + _SPIKE_OVER_TYPICAL_DB))
    stands_out = peaks >= np.maximum(least, amplitude_of(_LEAST_SPIKE_DB) * context)
    stands_out &= peaks > wide[_SPIKE_CONTEXT - 1 :][: len(peaks)]
    stands_out &= peaks >= wide[_SPIKE_CONTEXT + 1 :][: len(peaks)]
    spikes = (_spike_in(audio, survey, frame) for frame in np.flatnonzero(stands_out).tolist())
    return [spike for spike in spikes if spike]
