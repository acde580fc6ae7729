"""A good value for each field, from which the property tests build a case for any metric.

A metric that needs a new field needs one line in `fields`.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from music_eval import SetMetric
from music_eval.cli.parser import commands
from music_eval.core.extras import is_installed
from music_eval.run.catalog import Catalog

RATE, SECONDS, BEAT = 16_000, 12, 0.5
TIMES = np.arange(0, SECONDS, BEAT)
NAMES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
# The metrics that need no weights.
METRICS = [name for name in Catalog().registry.names() if Catalog()[name].extra in ("", "mir")]


def roots(seed):
    """Return a MIDI pitch for each beat; they change every second beat."""
    return np.repeat(48 + np.cumsum(np.random.default_rng(seed).integers(1, 6, SECONDS)) % 12, 2)


def hz(pitch):
    return 440 * 2 ** ((pitch - 69) / 12)


@cache
def music(seed, steps=(0, 4, 7, 24)):
    """Return plucked major chords on `roots`, with a top voice, that swell and fade."""
    time = np.arange(round(BEAT * RATE)) / RATE
    beats = [sum(np.sin(2 * np.pi * hz(root + s) * time) for s in steps) for root in roots(seed)]
    return np.concatenate(beats * np.exp(-4 * time) * 10 ** (levels(seed)[:, None] / 20))


def levels(seed):
    return -24 + 8 * np.sin(TIMES + seed)


def noisy(samples, seed):
    return samples + np.random.default_rng(seed).normal(0, 1e-3, len(samples))


def rows(path: Path, *columns):
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)))
    return path


def annotation(task, path, seed):
    frames = np.arange(0, SECONDS, 0.02).round(2)
    pitches = hz(roots(seed)[(frames / BEAT).astype(int)] + 12)
    columns = {
        "beat": [TIMES * 3],
        "downbeat": [TIMES * 3, np.arange(len(TIMES)) % 2 + 1],
        "onset": [TIMES],
        "tempo": [[120]],
        "key": [["C major"]],
        "chord": [TIMES, TIMES + BEAT, [f"{NAMES[root % 12]}:maj" for root in roots(seed)]],
        "segment": [TIMES * 8, (TIMES + BEAT) * 8, [NAMES[root % 12] for root in roots(seed)]],
        "melody": [frames, pitches],
        "multipitch": [frames, pitches, pitches * 1.5],
    }
    return rows(path, *columns[task])


def fields(metric, folder: Path, seed):
    """Return field → a function that makes its value."""
    task, low, high = getattr(metric, "task", ""), music(seed, (0, 7)), music(seed, (24,))
    notes = [[t, t + BEAT, int(root) + 24] for t, root in zip(TIMES, roots(seed), strict=True)]
    chords = [[t, t + BEAT, NAMES[root % 12]] for t, root in zip(TIMES, roots(seed), strict=True)]
    return {
        "audio": lambda: (noisy(music(seed), seed), RATE),
        "reference": lambda: (music(seed), RATE),
        "prompt": lambda: "plucked chords",
        "tempo_bpm": lambda: 60 / BEAT,
        "key": lambda: "C major",
        "chords": lambda: chords,
        "melody": lambda: notes,
        "beats": lambda: TIMES.tolist(),
        "dynamics": lambda: np.column_stack([TIMES, levels(seed)]).tolist(),
        "accompanies": lambda: (low, RATE),
        "original": lambda: (music(seed), RATE),
        "keep_seconds": lambda: [[0, SECONDS]],
        "joins_seconds": lambda: [SECONDS / 2],
        "generation": lambda: {"seconds": 1.0},
        "stems": lambda: {"bass": (noisy(low, 0), RATE), "vocals": (noisy(high, 1), RATE)},
        "reference_stems": lambda: {"bass": (low, RATE), "vocals": (high, RATE)},
        "notes": lambda: notes,
        "reference_notes": lambda: notes,
        "annotation": lambda: annotation(task, folder / "estimate.txt", seed),
        "reference_annotation": lambda: annotation(task, folder / "reference.txt", seed),
        "chart": lambda: [{"t": 1 + time, "type": "don"} for time in TIMES],
        "question": lambda: {"task": "TSG", "text": "When?", "answer": "0:10"},
    }


def good_case(name, folder: Path, seed=0):
    """Return a metric and a manifest line with all that it needs."""
    metric = Catalog()[name]
    if not all(map(is_installed, metric.modules)):
        pytest.skip(f"{name} needs the extra {metric.extra}")
    known = fields(metric, folder, seed)
    absent = [str(field) for field in metric.needs if field not in known]
    assert not absent, f"give {absent} a line in tests/invariants/samples.py"
    needs = metric.needs or ["audio"]
    return metric, {"id": "good", **{str(field): known[field]() for field in needs}}


def of_single_cases(names):
    return [name for name in names if not isinstance(Catalog()[name], SetMetric)]


def words_for(parameter):
    """Return words that give a parameter some value which it accepts."""
    if parameter.is_switch:
        return [parameter.name]
    for text in (*parameter.choices[:1], "1", "1/2", "a=1", "a:b"):
        try:
            value = parameter.type(text)
            if parameter.collect:
                parameter.collect([value] if parameter.is_list else value)
        except ValueError:
            continue
        count = parameter.nargs if isinstance(parameter.nargs, int) else 1
        return [parameter.name] * parameter.is_flag + [text] * count
    raise AssertionError(f"no trial value fits {parameter.name}; add one to words_for")


def least_words(name):
    """Return the arguments without which a command is refused."""
    needed = (own for own in commands()[name].parameters if own.required or not own.is_flag)
    return [word for own in needed for word in words_for(own)]
