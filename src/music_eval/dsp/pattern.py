"""One short pattern that fills the audio, played anew each time, so that no sample repeats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.spectrum import Moments

_PERIOD_RANGE_SECONDS = (0.3, 6.0)
_FEWEST_PLAYS = 4
_NOTE_RANGE_HZ = (100.0, 4000.0)
_LEAST_MOVEMENT = 0.05
# A slow change is like itself at every short lag. A pattern goes away and comes back.
_LEAST_RETURN = 0.2
_NEARLY_AS_GOOD = 0.05


@dataclass(frozen=True)
class Pattern:
    """The correlation of the semitone spectrogram with itself one period later."""

    correlation: float
    period_seconds: float


def find_pattern(moments: Moments) -> Pattern | None:
    """Return the period of up to 6 s that fits best, if the audio holds it four times."""
    notes = moments.between(*_NOTE_RANGE_HZ)[moments.sounding_span]
    shortest, longest = (round(own / moments.hop_seconds) for own in _PERIOD_RANGE_SECONDS)
    count = len(notes)
    lags = np.arange(max(2, shortest), min(longest, count // _FEWEST_PLAYS) + 1)
    if not len(lags) or not notes.size:
        return None
    # The fourth root of power is close to loudness, and gives the noise between notes no say.
    notes = np.sqrt(np.sqrt(notes))
    still = _LEAST_MOVEMENT**2 * float(np.square(notes).sum()) / count
    notes -= notes.mean(axis=0)
    flat, width = notes.ravel(), notes.shape[1]
    power = float(flat @ flat) / count
    if power <= still:
        return None
    every = np.arange(lags[-1] + 1)
    products = [flat[: len(flat) - lag * width] @ flat[lag * width :] for lag in every]
    fits = np.array(products) / (count - every) / power
    lags = lags[(fits - np.minimum.accumulate(fits))[lags] >= _LEAST_RETURN]
    if not len(lags):
        return None
    best = float(fits[lags].max())
    lag = lags[np.argmax(fits[lags] >= best - _NEARLY_AS_GOOD)]
    lag += fits[lag : lag + 3].argmax()
    return Pattern(min(max(best, 0.0), 1.0), float(lag * moments.hop_seconds))
