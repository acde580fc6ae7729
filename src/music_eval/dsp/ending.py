"""Whether the music dies away, or is cut off while it still sounds."""

from __future__ import annotations

import numpy as np

from music_eval.dsp.levels import level_dbfs
from music_eval.dsp.spectrum import analysed_signals
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels
from music_eval.io.audio import Audio

_TAIL_SECONDS = 0.25
_PADDING_DB = 40.0
# In the survey's frames of 10 ms.
_LAST, _RECENT, _PHRASE = 10, 50, 200
# How far the last 100 ms of a cut may lie under the typical level, the last 2 s and the last 0.5 s.
_UNDER_TYPICAL_DB, _UNDER_PHRASE_DB, _UNDER_RECENT_DB = 22.0, 12.0, 9.0


def cut_frame(audio: Audio, survey: Survey) -> int | None:
    """Return where the sound is cut off, within 10 ms, whatever silence follows.

    None if it dies away, or if nothing sounds.
    """
    if survey.is_still:
        return None
    sounds = power_decibels(survey.frame_variance) > survey.typical_dbfs - _PADDING_DB
    sound = survey.frame_variance[: np.flatnonzero(sounds)[-1] + 1]
    last, recent, phrase = power_decibels([sound[-n:].mean() for n in (_LAST, _RECENT, _PHRASE)])
    least = max(
        survey.typical_dbfs - _UNDER_TYPICAL_DB,
        phrase - _UNDER_PHRASE_DB,
        recent - _UNDER_RECENT_DB,
    )
    return min(len(sound) * survey.frame_length, audio.frames) if last > least else None


def measure_ending(audio: Audio, *, downmix: bool = True) -> dict[str, float]:
    """Return the level of the last 250 ms, its change from those before, and the last sample."""
    tail = min(audio.frames_in(_TAIL_SECONDS), audio.frames)
    signals = analysed_signals(
        audio.read(audio.frames - 2 * tail, audio.frames, dtype=np.float64), downmix
    )
    level = level_dbfs(signals[:, -tail:])
    before = signals[:, :-tail]
    return {
        "tail_seconds": tail / audio.sample_rate,
        "tail_rms_dbfs": level,
        "tail_to_previous_rms_delta_db": level - level_dbfs(before) if before.size else 0.0,
        "last_sample_absolute": float(np.abs(signals[:, -1]).max()),
    }
