"""Whether audio has the tempo that was asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Missing, Value, values
from music_eval.core.extras import package_version
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Series
from music_eval.dsp.tempo import FEWEST_SECONDS, estimate_tempo
from music_eval.metrics._audio import measurable_audio

_RELATIONS = {"same": 1.0, "double": 2.0, "half": 0.5}


class TempoAdherence(Metric):
    """An estimate against ``tempo_bpm``, aware of half and double. It abstains without a pulse."""

    name = "tempo_adherence"
    version = "1"
    needs = ("tempo_bpm", "audio")
    reads = ()
    extra = "mir"
    modules = ("librosa",)
    measures = (
        Measure(
            "estimated_bpm",
            "the tempo that is heard",
            "bpm",
            caveat="half and double are often as right",
        ),
        Measure("error_percent", "its distance from the request", "%", "lower"),
        Measure(
            "folded_error_percent", "the same, half and double aside", "%", "lower", headline=True
        ),
        Measure("relation", "same, double, half or other", type=str),
        Measure("matches", "within the tolerance of the request", "", "higher", bool),
        Measure(
            "matches_folded",
            "within the tolerance of it, its half or its double",
            "",
            "higher",
            bool,
            headline=True,
        ),
        Measure("drift_percent", "the local tempo's trend from start to end; + speeds up", "%"),
        Measure(
            "spread_percent",
            "range of the middle 80 % of local tempi",
            "%",
            caveat="rubato is not a fault",
        ),
        Measure("pulse_clarity", "how periodic the onsets are, up to 1"),
    )

    tolerance_percent = Option(4.0, "how far a matching tempo may be off", above=0)

    def provenance(self) -> Mapping[str, Any]:
        return {"librosa_version": package_version("librosa")}

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, asked = measurable_audio(case), case["tempo_bpm"]
        tempo = estimate_tempo(audio) if audio.duration_seconds >= FEWEST_SECONDS else None
        if tempo is None or tempo.bpm is None:
            reason = (
                "no steady pulse is heard"
                if tempo
                else f"a tempo needs {FEWEST_SECONDS:g} s of audio"
            )
            yield Finding("abstained", "warning", reason)
            yield from (Missing(measure.path, reason) for measure in self.measures)
            return
        errors = {
            name: 100 * abs(tempo.bpm / (asked * ratio) - 1) for name, ratio in _RELATIONS.items()
        }
        nearest = min(_RELATIONS, key=errors.__getitem__)
        close = errors[nearest] <= self.tolerance_percent
        times, local = tempo.local.T
        followed = len(times) >= 3
        found = {
            "estimated_bpm": tempo.bpm,
            "error_percent": errors["same"],
            "folded_error_percent": errors[nearest],
            "relation": nearest if close else "other",
            "matches": close and nearest == "same",
            "matches_folded": close,
            "drift_percent": 100
            * np.polyfit(times, local, 1)[0]
            * audio.duration_seconds
            / tempo.bpm
            if followed
            else None,
            "spread_percent": 100 * np.ptp(np.percentile(local, [10, 90])) / tempo.bpm
            if followed
            else None,
        }
        yield from values(found, reason="following the tempo needs a pulse over about 20 s")
        yield Value("pulse_clarity", tempo.clarity)
        target = Series(
            f"requested ({nearest})", [0, audio.duration_seconds], [asked * _RELATIONS[nearest]] * 2
        )
        yield Curve(
            "Tempo",
            [Series("heard", times, local, style="line+points"), target],
            y_label="bpm",
            timeline=True,
        )
