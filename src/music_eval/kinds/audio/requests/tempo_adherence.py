"""Whether audio has the tempo that was asked for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Value, values
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.views import Curve, Series
from music_eval.dsp.tempo import FEWEST_SECONDS, estimate_tempo
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.audio.requests.request import Abstention, RequestMetric, hearing_of

_RELATIONS = {"same": 1.0, "double": 2.0, "half": 0.5}
# A clear miss is this many tolerances off.
_CLEAR_MISS = 2
_FEWEST_LOCAL_TEMPI = 3


class TempoAdherence(RequestMetric):
    """An estimate against ``tempo_bpm``, aware of half and double. It abstains without a pulse."""

    name = "tempo_adherence"
    version = "3"
    needs = ("tempo_bpm", "audio")
    codes = ("abstained", "tempo_doubled", "tempo_mismatch")
    measures = (
        Measure(
            "matches_folded",
            "the likeliest tempo is within the tolerance of the request, its half or its double",
            direction="higher",
            type=bool,
            headline=True,
            title="Folded tempo matches",
        ),
        Measure(
            "folded_error_percent",
            "distance of the likeliest tempo from the request, its half or its double",
            unit="%",
            direction="lower",
            headline=True,
            title="Folded tempo error",
        ),
        Measure(
            "estimated_bpm",
            "the likeliest tempo",
            unit="bpm",
            caveat="half and double are often as right",
            title="Tempo",
            comparatives=("slower", "faster"),
        ),
        Measure(
            "estimated_strength",
            "the likeliest tempo's share of the two tempi's strength, from 0.5 to 1",
            title="Tempo strength",
        ),
        Measure("second_bpm", "the second likeliest tempo", unit="bpm", title="Second tempo"),
        Measure(
            "second_strength",
            "the second tempo's share of the two tempi's strength",
            title="Second tempo strength",
        ),
        Measure(
            "error_percent",
            "distance of the likeliest tempo from the request",
            unit="%",
            direction="lower",
            title="Tempo error",
        ),
        Measure(
            "relation",
            "the likeliest tempo against the request: same, double, half or other",
            type=str,
            title="Tempo relation",
        ),
        Measure(
            "matches",
            "the likeliest tempo is within the tolerance of the request",
            direction="higher",
            type=bool,
            title="Tempo matches",
        ),
        Measure(
            "drift_percent",
            "the local tempo's trend from start to end; + speeds up",
            unit="%",
            title="Tempo drift",
        ),
        Measure(
            "spread_percent",
            "range of the middle 80 % of local tempi",
            unit="%",
            caveat="rubato is not a fault",
            title="Tempo spread",
        ),
        Measure("pulse_clarity", "how periodic the onsets are, up to 1", title="Pulse clarity"),
    )

    tolerance_percent = Option(4.0, "how far a matching tempo may be off", above=0)

    def verify(self, case: Case) -> Iterator[Evidence]:
        seconds, asked = measurable_audio(case).duration_seconds, case["tempo_bpm"]
        if seconds < FEWEST_SECONDS:
            raise Abstention(f"a tempo needs {FEWEST_SECONDS:g} s of audio")
        tempo = estimate_tempo(hearing_of(case))
        if tempo.bpm is None:
            raise Abstention("no steady pulse is heard")
        errors = {
            name: 100 * abs(tempo.bpm / (asked * ratio) - 1) for name, ratio in _RELATIONS.items()
        }
        nearest = min(_RELATIONS, key=errors.__getitem__)
        close = errors[nearest] <= self.tolerance_percent
        times, local = tempo.local.T
        drift = spread = None
        if len(times) >= _FEWEST_LOCAL_TEMPI:
            drift = 100 * np.polyfit(times, local, 1)[0] * seconds / tempo.bpm
            spread = 100 * np.ptp(np.percentile(local, [10, 90])) / tempo.bpm
        found = {
            "estimated_bpm": tempo.bpm,
            "estimated_strength": tempo.strength,
            "second_bpm": tempo.second_bpm,
            "second_strength": 1 - tempo.strength,
            "error_percent": errors["same"],
            "folded_error_percent": errors[nearest],
            "relation": nearest if close else "other",
            "matches": close and nearest == "same",
            "matches_folded": close,
            "drift_percent": drift,
            "spread_percent": spread,
        }
        yield from values(found, reason="following the tempo needs a pulse over about 20 s")
        yield Value("pulse_clarity", tempo.clarity)
        second_fits = 100 * abs(tempo.second_bpm / asked - 1) <= self.tolerance_percent
        if errors[nearest] > _CLEAR_MISS * self.tolerance_percent and not second_fits:
            message = f"{asked:g} bpm was requested, and {tempo.bpm:.0f} bpm is heard"
            yield Finding(
                "tempo_mismatch", "warning", message, start_seconds=0.0, end_seconds=seconds
            )
        if close and nearest == "double":
            message = (
                f"{asked:g} bpm was requested, and its double is read; our estimator favours the "
                "faster of the two, so the request may well be met"
            )
            yield Finding("tempo_doubled", "notice", message)
        target = Series(f"requested ({nearest})", [0, seconds], [asked * _RELATIONS[nearest]] * 2)
        yield Curve(
            "Tempo",
            [Series("heard", times, local, style="line+points"), target],
            y_label="bpm",
            timeline=True,
        )
