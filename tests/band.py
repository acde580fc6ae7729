"""A small band that plays given chords, notes and beats, as (samples, rate)."""

import numpy as np

RATE = 16_000
VOICINGS = {
    "Am": (45, 57, 60, 64),
    "F": (41, 57, 60, 65),
    "C": (48, 55, 60, 64),
    "G": (43, 55, 59, 62),
    "C/G": (43, 55, 60, 64),
    "A": (45, 57, 61, 64),
}


def notes(rows, seconds, up=0.0):
    """Plucked notes from rows of start, end and MIDI pitch."""
    sound = np.zeros(round(seconds * RATE))
    for start, end, pitch in rows:
        part = sound[round(start * RATE) : round(end * RATE)]
        time, hz = np.arange(len(part)) / RATE, 440 * 2 ** ((pitch + up - 69) / 12)
        envelope = np.exp(-2 * time) * np.minimum(1, 200 * np.minimum(time, time[::-1]))
        part += 0.08 * envelope * sum(np.sin(2 * np.pi * n * hz * time) / n**2 for n in (1, 2, 3))
    return sound


def timed(text, each=2.0):
    return [[at * each, (at + 1) * each, name] for at, name in enumerate(text.split())]


def strummed(rows, up=0.0):
    """Each chord of rows of start, end and name, struck twice a second."""
    struck = [
        (at, min(at + 0.5, end), pitch)
        for start, end, name in rows
        for at in np.arange(start, end, 0.5)
        for pitch in VOICINGS[name]
    ]
    return notes(struck, rows[-1][1], up)


def tune(seconds, seed=0):
    """Rows of notes of C major, of uneven lengths."""
    random = np.random.default_rng(seed)
    edges = np.cumsum([0, *random.choice([0.25, 0.5, 0.75], 4 * seconds)])
    edges = [*edges[edges < seconds].tolist(), seconds]
    pitches = random.choice([60, 62, 64, 65, 67, 69, 71, 72], len(edges) - 1).tolist()
    return [list(row) for row in zip(edges, edges[1:], pitches, strict=False)]


def drums(beats, seconds, seed=0):
    """A burst of noise on each beat."""
    random, sound = np.random.default_rng(seed), np.zeros(round(seconds * RATE))
    for beat in beats:
        part = sound[round(beat * RATE) :][: RATE // 5]
        part += 0.1 * random.standard_normal(len(part)) * np.exp(-30 * np.arange(len(part)) / RATE)
    return sound


def audio(*parts):
    return sum(parts), RATE
