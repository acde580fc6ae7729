"""Two made-up systems play the same prompts, and one of them has planted faults."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.files import write_records
from music_eval.core.text import StrPath
from music_eval.io.wav import write_wave

_RATE = 32_000
_SECONDS = 8
GATES = (
    "integrity.longest_interruption_seconds<=0.05",
    "chord_adherence.triad_share>=0.8",
    "copies.longest_seconds<=4",
)
_TRIADS = {"G": (55, 59, 62), "Em": (52, 55, 59), "C": (48, 52, 55), "D": (50, 54, 57)}
_TRIADS |= {"Am": (57, 60, 64), "F": (53, 57, 60), "Dm": (50, 53, 57), "F#": (54, 58, 61)}
# Style → beats per minute, and a chord for each bar.
_STYLES = {
    "folk": (96, "G Em C D"),
    "synthwave": (120, "Am F C G"),
    "ballad": (104, "C Am Dm G"),
    "lullaby": (112, "F Dm G C"),
}


@cache
def _pluck(pitch: int, seconds: float) -> FloatArray:
    time = np.arange(int(seconds * _RATE)) / _RATE
    partial = np.arange(1, 9)[:, None]
    phase = 2 * np.pi * 440 * 2 ** ((pitch - 69) / 12) * partial * time
    tone = (np.sin(phase) * np.exp(-2.5 * partial * time) / partial).sum(axis=0)
    plucked: FloatArray = tone * np.clip(np.minimum(time, seconds - time) / 0.01, 0, 1)
    return plucked


def _piece(tempo_bpm: float, chords: str, seed: int) -> FloatArray:
    eighth, draws = 30 / tempo_bpm, np.random.default_rng(seed)
    mix = np.zeros(((_SECONDS + 2) * _RATE, 2))
    for step in range(int(_SECONDS / eighth)):
        chord = _TRIADS[chords.split()[step // 8 % 4]]
        notes = [(chord[draws.integers(3)] + 12 * int(draws.integers(3)), draws.uniform(0.3, 0.7))]
        for pitch, pan in notes + ([(chord[0] - 12, 0.5)] if step % 4 == 0 else []):
            sound, start = _pluck(pitch, 1.5), int(step * eighth * _RATE)
            mix[start : start + len(sound)] += np.outer(sound, [1 - pan, pan])
    piece = mix[: _SECONDS * _RATE] * np.minimum(1, np.linspace(40, 0, _SECONDS * _RATE))[:, None]
    scaled: FloatArray = 0.5 * piece / np.abs(piece).max()
    return scaled


def _request(tempo_bpm: float, chords: str) -> list[tuple[float, float, str]]:
    bar = 240 / tempo_bpm
    spans = ((n * bar, min((n + 1) * bar, _SECONDS), c) for n, c in enumerate(chords.split()))
    return [(round(start, 3), round(end, 3), chord) for start, end, chord in spans]


def _faulty(style: str, seed: int, song: FloatArray) -> FloatArray:
    """Return the second system's take, which has another fault in each style."""
    tempo_bpm, chords = _STYLES[style]
    if style == "lullaby":
        return 0.8 * song
    take = _piece(tempo_bpm, "Am F F# G" if style == "synthwave" else chords, seed)
    if style == "folk":
        take[int(3.2 * _RATE) : 4 * _RATE] = 0
    return np.clip(5 * take, -1, 1) if style == "ballad" else take


def write_demo(folder: StrPath) -> tuple[Path, Path]:
    """Write the takes and a song to copy into `folder`; return the manifest and the corpus."""
    song, corpus = _piece(*_STYLES["lullaby"], seed=7), Path(folder, "training-data")
    write_wave(corpus / "old-song.wav", song, _RATE)
    records = []
    for seed, (style, asked) in enumerate(_STYLES.items()):
        takes = {"base": _piece(*asked, seed), "tuned": _faulty(style, 10 + seed, song)}
        for system, take in takes.items():
            write_wave(Path(folder, "audio", system, f"{style}.wav"), take, _RATE)
            records.append(
                {
                    "id": f"{system}/{style}",
                    "audio": f"audio/{system}/{style}.wav",
                    "prompt": f"plucked {style} arpeggios over a slow bass",
                    "source": style,
                    "chords": _request(*asked),
                    "labels": {"system": system},
                }
            )
    write_records(manifest := Path(folder, "demo-manifest.jsonl"), records)
    return manifest, corpus
