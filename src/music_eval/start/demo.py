"""A few short pieces of synthetic music with planted faults, to show what a report says."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.files import write_records
from music_eval.core.text import StrPath
from music_eval.io.wav import write_wave

_RATE = 32_000
_SECONDS = 8
# Genre → beats per minute, and four chords as MIDI numbers.
_STYLES = {
    "folk": (96, [(55, 59, 62), (52, 55, 59), (48, 52, 55), (50, 54, 57)]),
    "synthwave": (120, [(57, 60, 64), (53, 57, 60), (48, 52, 55), (55, 59, 62)]),
}


def _pluck(pitch: int, seconds: float) -> FloatArray:
    time = np.arange(int(seconds * _RATE)) / _RATE
    partial = np.arange(1, 9)[:, None]
    phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * partial * time
    tone = (np.sin(phase) * np.exp(-2.5 * partial * time) / partial).sum(axis=0)
    plucked: FloatArray = tone * np.clip(np.minimum(time, seconds - time) / 0.01, 0, 1)
    return plucked


def _piece(genre: str) -> FloatArray:
    tempo_bpm, chords = _STYLES[genre]
    eighth = 30 / tempo_bpm
    mix = np.zeros(((_SECONDS + 2) * _RATE, 2))
    for step in range(int(_SECONDS / eighth)):
        chord = chords[step // 8 % 4]
        notes = [(chord[(0, 1, 2, 1)[step % 4]] + 12, 0.3 + 0.4 * (step % 2))]
        for pitch, pan in notes + ([(chord[0] - 12, 0.5)] if step % 4 == 0 else []):
            sound, start = _pluck(pitch, 1.5), int(step * eighth * _RATE)
            mix[start : start + len(sound)] += np.outer(sound, [1 - pan, pan])
    piece = mix[: _SECONDS * _RATE] * np.minimum(1, np.linspace(40, 0, _SECONDS * _RATE))[:, None]
    scaled: FloatArray = 0.5 * piece / np.abs(piece).max()
    return scaled


def _changed(samples: FloatArray, start: float, frames: int, value: float) -> FloatArray:
    damaged = samples.copy()
    damaged[int(start * _RATE) :][:frames] = value
    return damaged


_FAULTS: dict[str, tuple[str, Callable[[FloatArray], FloatArray]]] = {
    "clean": ("folk", lambda x: x),
    "dropout": ("folk", lambda x: _changed(x, 3.2, int(0.8 * _RATE), 0.0)),
    "click": ("folk", lambda x: _changed(x, 5.1, 1, 0.6)),
    "clipped": ("synthwave", lambda x: np.clip(5 * x, -1, 1)),
    "dead-channel": ("synthwave", lambda x: x * [1, 0]),
    "late-and-quiet": ("synthwave", lambda x: 0.5 * np.roll(x, 640, axis=0)),
}
_EXPECTATIONS = {
    "duration_seconds": _SECONDS,
    "integrity.longest_interruption_seconds": {"max": 0.05},
    "integrity.audible_clipping_seconds": {"max": 0},
    "pairwise.reference_lag_seconds": {"min": -0.005, "max": 0.005},
}


def write_demo(folder: StrPath) -> Path:
    """Write the clips, their references and a manifest into `folder`; return the manifest."""
    pieces = {genre: _piece(genre) for genre in _STYLES}
    for genre, samples in pieces.items():
        write_wave(Path(folder, "reference", f"{genre}.wav"), samples, _RATE)
    records = []
    for fault, (genre, damage) in _FAULTS.items():
        name = f"{genre}-{fault}"
        write_wave(Path(folder, "audio", f"{name}.wav"), damage(pieces[genre]), _RATE)
        records.append(
            {
                "id": name,
                "audio": f"audio/{name}.wav",
                "reference": f"reference/{genre}.wav",
                "prompt": f"plucked {genre} arpeggios over a slow bass",
                "labels": {"genre": genre},
                "expectations": _EXPECTATIONS,
            }
        )
    manifest = Path(folder, "demo-manifest.jsonl")
    write_records(manifest, records)
    return manifest
