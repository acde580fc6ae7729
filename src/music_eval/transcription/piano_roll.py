"""A matching as a piano roll."""

from __future__ import annotations

from typing import Any

import numpy as np

from music_eval.core.views import Lanes, Spans, Tone
from music_eval.formats.notes import Notes
from music_eval.transcription.matching import Pairs

_MOST_NOTES = 3000


def piano_roll(reference: Notes, estimate: Notes, by_onset: Pairs, standard: Pairs) -> Lanes:
    """Return hits, misses and false alarms; of a long piece, only the beginning."""
    sizeable = (
        np.sort(n.onset)[_MOST_NOTES] for n in (reference, estimate) if len(n) > _MOST_NOTES
    )
    end = min(sizeable, default=np.inf)

    def spans(name: str, notes: Notes, mask: Any, tone: Tone) -> Spans:
        shown = notes.take(mask & (notes.onset < end))
        return Spans(name, shown.onset, shown.offset, shown.pitch, tone)

    hit, found = (np.isin(np.arange(len(reference)), p.reference) for p in (standard, by_onset))
    used = np.isin(np.arange(len(estimate)), np.append(by_onset.estimate, standard.estimate))
    return Lanes(
        "Piano roll" + (f" of the first {end:.0f} s" if end < np.inf else ""),
        [
            spans("hit", reference, hit, "good"),
            spans("wrong length", reference, found & ~hit, "warn"),
            spans("missed", reference, ~(found | hit), "bad"),
            spans("false alarm", estimate, ~used, "plain"),
        ],
        y_label="MIDI pitch",
    )
