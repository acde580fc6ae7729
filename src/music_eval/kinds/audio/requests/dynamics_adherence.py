"""Whether audio grows louder and quieter as it was asked to."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Value, value_or_missing
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Series
from music_eval.dsp.hearing import FRAMES_PER_SECOND, Hearing
from music_eval.dsp.moving import moving_mean
from music_eval.io.audio import Audio
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.audio.requests import papers
from music_eval.kinds.audio.requests.matching import shifted_product, wrong_shifts
from music_eval.kinds.audio.requests.request import (
    FEWEST_SECONDS,
    MOST_DRAWN,
    Abstention,
    RequestMetric,
    audible,
    beyond_the_end,
    fit_evidence,
    fit_measures,
    frame_at,
    guide_hearing,
    guide_switch,
    hearing_of,
    marks_where,
    not_followed,
)

_HALF_SECOND, _RANGE_DB = frame_at(0.5), 80.0
# A level that varies by less is steady to the ear, whatever its shape.
_STEADY_DB = 0.5
_PARTED_DB = 6.0


def _smooth(levels_db: FloatArray) -> FloatArray:
    return np.asarray(moving_mean(levels_db, _HALF_SECOND), np.float64)


def _levels(heard: Hearing) -> FloatArray:
    return _smooth(np.maximum(heard.level_db, heard.level_db.max() - _RANGE_DB))


def _requested(rows: FloatArray) -> tuple[int, FloatArray]:
    """Return the first frame of a curve, and its levels from there on."""
    first, last = frame_at(rows[0, 0]), frame_at(rows[-1, 0])
    return first, _smooth(np.interp(np.arange(first, last + 1) / FRAMES_PER_SECOND, *rows.T))


class DynamicsAdherence(RequestMetric):
    """The level over time against ``dynamics``, which is a curve or guide audio."""

    name = "dynamics_adherence"
    needs = ("dynamics", "audio")
    measures = (
        *fit_measures(
            "Dynamics",
            "correlation of the level over 1 s with the requested one",
            "the curve shifted in time",
        ),
        Measure(
            "error_db",
            "root mean square difference from the requested level, whatever the overall gain",
            unit="dB",
            direction="lower",
            title="Dynamics error",
        ),
        Measure(
            "dynamics_correlation",
            "MuseControlLite's measure: correlation of the smoothed energy with the request's",
            direction="higher",
            title="Dynamics correlation",
        ),
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        request, heard = case.load("dynamics"), audible(hearing_of(case))
        if isinstance(request, Audio):
            yield guide_switch("dynamics", "Dynamics guide")
            first, asked = 0, _levels(guide_hearing(case, "dynamics", "the guide"))
        else:
            request = np.array(request.items)
            first, asked = _requested(request)
        played = _levels(heard)[first:][: len(asked)]
        if len(played) < frame_at(FEWEST_SECONDS):
            raise Abstention(f"under {FEWEST_SECONDS:g} s of the curve lies within the audio")
        yield beyond_the_end(np.pad(np.ones(len(asked)), (first, 0)), FRAMES_PER_SECOND, heard)
        gain, asked = played.mean(), asked[: len(played)] - asked[: len(played)].mean()
        played = played - gain
        yield Value("error_db", float((played - asked).std()))
        correlation = papers.dynamics_correlation(measurable_audio(case), request)
        yield value_or_missing("dynamics_correlation", correlation, "a level never changes")
        seconds, step = heard.times[first:][: len(played)], 1 + len(played) // MOST_DRAWN
        parted = np.pad(np.abs(played - asked) > _PARTED_DB, (first, 0))
        yield Curve(
            "Dynamics",
            [
                Series("heard", seconds[::step], played[::step] + gain),
                Series("requested", seconds[::step], asked[::step] + gain, style="dashed"),
            ],
            y_label="dBFS",
            timeline=True,
            marks=marks_where(parted, FRAMES_PER_SECOND, "over 6 dB from the request"),
        )
        if asked.std() < _STEADY_DB / 2:
            raise Abstention("the requested level is steady, so only error_db can judge it")
        scale = len(asked) * asked.std() * max(played.std(), _STEADY_DB)
        fit, *wrong = (
            shifted_product(asked, played, by) / scale for by in (0, *wrong_shifts(asked))
        )
        yield from fit_evidence(float(fit), chance := float(max(wrong)))
        if fit <= chance:
            yield not_followed("the requested dynamics fit", fit, chance, seconds[0], seconds[-1])
