"""Whether the music dies away, or is cut off while it still sounds."""

from __future__ import annotations

import numpy as np

from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels
from music_eval.io.audio import Audio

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
