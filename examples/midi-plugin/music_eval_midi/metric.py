"""Three measures that papers on symbolic music report."""

import math

import numpy as np

from music_eval import Finding, Measure, Metric, Missing, Value

from .pieces import MIDI

MAJOR = np.isin(np.arange(12), (0, 2, 4, 5, 7, 9, 11))
ROUNDING_BARS = 1e-6


class MidiMetric(Metric):
    """The pitches and rests of a MIDI file by itself."""

    name, version, needs, reads = "midi", "1", (MIDI,), ()
    codes = ("no_notes",)
    measures = (
        Measure("pitch_class_entropy", "entropy of the notes' pitch classes", unit="bit"),
        Measure("scale_consistency", "share of notes in the best major or natural minor scale"),
        Measure("empty_bar_share", "share of bars in which no note sounds", direction="lower"),
    )

    def measure(self, case):
        piece = case.load(MIDI)
        if not piece.sounding:
            yield Finding("no_notes", "warning", "the file has no notes")
        played = {
            bar
            for start, end in piece.sounding
            for first in [int(start + ROUNDING_BARS)]
            for bar in (first, *range(first, math.ceil(end - ROUNDING_BARS)))
        }
        bars = max(math.ceil(piece.bars - ROUNDING_BARS), max(played, default=0) + 1)
        yield Value("empty_bar_share", 1 - len(played) / bars)
        if not piece.pitches:
            yield Missing("pitch_class_entropy", "the file has no pitched notes")
            yield Missing("scale_consistency", "the file has no pitched notes")
            return
        shares = np.bincount(np.mod(piece.pitches, 12), minlength=12) / len(piece.pitches)
        used = shares[shares > 0]
        yield Value("pitch_class_entropy", (used * np.log2(1 / used)).sum())
        yield Value("scale_consistency", max(shares[np.roll(MAJOR, n)].sum() for n in range(12)))
