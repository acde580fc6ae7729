"""A matching as a piano roll."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.views import Lanes, Spans, Tone
from music_eval.kinds.notes.matching import Pairs
from music_eval.kinds.notes.readers.notes import Notes

_MOST_HITS = 3000
_MOST_ERRORS_OF_A_KIND = 10_000
# False alarms sit above their pitch's lane, so that a miss beneath one stays in view.
_FALSE_ALARM_LIFT = 0.45


def _evenly(notes: Notes, most: int) -> Notes:
    if len(notes) <= most:
        return notes
    return notes.in_order().take(np.linspace(0, len(notes) - 1, most).astype(np.intp))


def _nearest_to_errors(hits: Notes, error_times: FloatArray) -> Notes:
    """Return as many hits as are drawn: half of them around the errors, half from all over."""
    if len(hits) <= _MOST_HITS or not len(error_times):
        return _evenly(hits, _MOST_HITS)
    hits, times = hits.in_order(), np.concatenate([[-np.inf], np.sort(error_times), [np.inf]])
    after = times.searchsorted(hits.onset)
    distance = np.minimum(times[after] - hits.onset, hits.onset - times[after - 1])
    near = np.argsort(distance, kind="stable")[: _MOST_HITS // 2]
    spread = np.linspace(0, len(hits) - 1, _MOST_HITS // 2).astype(np.intp)
    return hits.take(np.union1d(near, spread))


def piano_roll(reference: Notes, estimate: Notes, by_onset: Pairs, standard: Pairs) -> Lanes:
    """Return the whole piece. Of a long one the hits are thinned out, and the legend says so."""
    hit, found = (np.isin(np.arange(len(reference)), p.reference) for p in (standard, by_onset))
    used = np.isin(np.arange(len(estimate)), np.append(by_onset.estimate, standard.estimate))
    hits, missed, extra = reference.take(hit), reference.take(~(found | hit)), estimate.take(~used)
    cut = reference.take(found & ~hit)

    def spans(name: str, notes: Notes, shown: Notes, tone: Tone, lift: float = 0.0) -> Spans:
        label = name if len(shown) == len(notes) else f"{name} ({len(shown):,} of {len(notes):,})"
        return Spans(label, shown.onset, shown.offset, shown.pitch + lift, tone)

    shown_hits = _nearest_to_errors(hits, np.append(missed.onset, extra.onset))
    most = _MOST_ERRORS_OF_A_KIND
    return Lanes(
        "Piano roll",
        [  # painted in this order
            spans("hit", hits, shown_hits, "good"),
            spans("wrong length", cut, _evenly(cut, _MOST_HITS), "warn"),
            spans("false alarm", extra, _evenly(extra, most), "plain", _FALSE_ALARM_LIFT),
            spans("missed", missed, _evenly(missed, most), "bad"),
        ],
        y_label="MIDI pitch",
    )
