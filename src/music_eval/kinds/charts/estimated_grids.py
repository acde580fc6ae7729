"""Grids estimated from audio, for songs that have no authored one."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from music_eval.core.errors import InputError, MissingExtraError
from music_eval.core.extras import check_installed, is_installed, require
from music_eval.dsp.resample import read_mono, read_resampled
from music_eval.io.audio import Audio
from music_eval.kinds.charts.readers.grid import Grid, grid_from_downbeats

TRACKERS = ("librosa", "madmom")


def check_tracker(name: str) -> None:
    """Raise `MissingExtraError` unless the beat tracker is installed."""
    if name == "librosa":
        check_installed("librosa", "mir", "a grid estimated by librosa")
    elif not is_installed("madmom"):
        raise MissingExtraError(
            "a grid estimated by madmom needs that package, whose models are for non-commercial "
            "use: pip install git+https://github.com/CPJKU/madmom"
        )


def _librosa_beats(audio: Audio) -> tuple[Any, Any]:
    librosa = require("librosa", "mir", "a grid estimated by librosa")
    samples = read_resampled(audio, 22_050, mono=True)[0]
    beats = librosa.beat.beat_track(y=np.array(samples), sr=22_050, units="time")[1]
    return beats, beats[::4]


def _madmom_beats(audio: Audio) -> tuple[Any, Any]:
    from madmom.features import downbeats

    samples = read_mono(audio, 44_100)
    tracker = downbeats.DBNDownBeatTrackingProcessor(beats_per_bar=[3, 4], fps=100)
    times, positions = np.reshape(tracker(downbeats.RNNDownBeatProcessor()(samples)), (-1, 2)).T
    return times, times[positions == 1]


def estimate_grid(audio: Audio, tracker: str) -> Grid:
    """Return the bars that a beat tracker hears. librosa's start at its first beat."""
    check_tracker(tracker)
    beats, lines = _librosa_beats(audio) if tracker == "librosa" else _madmom_beats(audio)
    if len(lines) < 2:
        raise InputError(f"{tracker} hears fewer than two bars in the audio")
    bpm = 60 / float(np.diff(beats).mean())
    return replace(grid_from_downbeats(lines, bpm, f"{tracker}_estimate"), bpm=bpm)
