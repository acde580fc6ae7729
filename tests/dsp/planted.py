"""Surveys and timelines with chosen values, so that a rule can be met to a fraction of a dB."""

import numpy as np

from music_eval import open_audio
from music_eval.dsp.survey import Survey, survey_audio
from music_eval.dsp.temporal import Timeline

RATE = 8000


def opened(samples, rate=RATE):
    """Return the audio and its survey."""
    audio = open_audio((samples, rate))
    return audio, survey_audio(audio)


def at_levels(levels_db):
    """Return a square wave whose frames of 10 ms have exactly these levels."""
    return np.outer(10 ** (np.asarray(levels_db) / 20), np.resize([1, -1], RATE // 100)).ravel()


def survey_at(levels_db):
    return Survey(
        None, None, 10 ** (np.asarray(levels_db) / 10), None, None, None, RATE // 100, 0.01
    )


def timeline_of(count, note_dbfs=None, tuning=None, rms_dbfs=-20.0):
    starts = np.arange(count, dtype=float)
    features = {"rms_dbfs": np.broadcast_to(rms_dbfs, count)}
    return Timeline(starts, starts + 2, features, None, note_dbfs, tuning)
