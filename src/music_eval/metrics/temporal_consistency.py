"""Does the sound hold together over time? Jumps, drift, repetition and the ending."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Table, Value, values
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.dsp import temporal
from music_eval.dsp.repetition import STATISTICS, describe, measure_repetition
from music_eval.dsp.units import FloatArray
from music_eval.metrics._audio import DOWNMIX_CANCELLED, levels_of, measurable_audio

_SETTINGS = {
    "window_seconds": (temporal.WINDOW_SECONDS, "window length", "s"),
    "hop_seconds": (temporal.HOP_SECONDS, "distance between windows", "s"),
    "profile_bins": (temporal.PROFILE_BANDS, "bands in a spectral profile", ""),
    "profile_range_db": (
        temporal.PROFILE_RANGE_DB,
        "a profile's range below its largest band",
        "dB",
    ),
    "nonlocal_minimum_separation_seconds": (
        temporal.NONLOCAL_SECONDS,
        "least distance of a compared pair",
        "s",
    ),
    "near_duplicate_similarity": (
        temporal.NEAR_DUPLICATE,
        "similarity that counts as a duplicate",
        "",
    ),
}
_TIMBRE = "spectral envelope only: says nothing of melody, harmony or form"
_STATISTIC_WORDS = ("mean", "5th percentile", "95th percentile", "least", "greatest")


def _distribution(path: str, meaning: str, unit: str = "", caveat: str = "") -> list[Measure]:
    return [
        Measure(f"{path}.{statistic}", f"{words} {meaning}", unit, caveat=caveat)
        for statistic, words in zip(STATISTICS, _STATISTIC_WORDS, strict=True)
    ]


def _rows(columns: Mapping[str, FloatArray]) -> list[dict[str, float | None]]:
    cells = np.column_stack(list(columns.values()))
    rows = np.where(np.isnan(cells), np.array(None), cells).tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]


class TemporalConsistency(Metric):
    """How the sound changes over time: jumps between windows, drift, repetition and the ending."""

    name = "temporal_consistency"
    version = "1"
    reads = ()
    measures = (
        Measure("preprocessing.channels", "what was analysed", type=str, setting=True),
        *(
            Measure(f"preprocessing.{key}", meaning, unit, type=type(value), setting=True)
            for key, (value, meaning, unit) in _SETTINGS.items()
        ),
        DOWNMIX_CANCELLED,
        Measure(
            "windows",
            "level and spectral features of each window",
            columns=("start_seconds", "end_seconds", *temporal.FEATURES),
        ),
        Measure(
            "transitions",
            "the change from each window to the next",
            columns=("at_seconds", "rms_jump_db", "centroid_jump_hz", "spectral_similarity"),
        ),
        *_distribution(
            "transition_summary.rms_jump_db",
            "level change between neighbouring windows",
            "dB",
            "music has intended jumps",
        ),
        *_distribution(
            "transition_summary.centroid_jump_hz",
            "centroid change between neighbouring windows",
            "Hz",
            "music has intended jumps",
        ),
        *_distribution(
            "transition_summary.spectral_similarity",
            "similarity of neighbouring windows",
            caveat=_TIMBRE,
        ),
        Measure("first_to_last.rms_delta_db", "level of the last window minus the first", "dB"),
        Measure(
            "first_to_last.centroid_delta_hz", "centroid of the last window minus the first", "Hz"
        ),
        Measure(
            "first_to_last.spectral_similarity",
            "similarity of the first and last window",
            caveat=_TIMBRE,
        ),
        Measure(
            "nonlocal_repetition.pair_count",
            "pairs of sounding windows at least 8 s apart",
            type=int,
        ),
        *_distribution(
            "nonlocal_repetition.similarity", "similarity of those pairs", caveat=_TIMBRE
        ),
        Measure(
            "nonlocal_repetition.comparable_window_count",
            "windows that are in such a pair",
            type=int,
        ),
        Measure(
            "nonlocal_repetition.near_duplicate_window_ratio",
            "share of those with a near duplicate",
            caveat="a sequenced loop or a drone scores like a model that is stuck",
            headline=True,
        ),
        Measure("ending.tail_seconds", "length of the tail", "s", setting=True),
        Measure(
            "ending.tail_rms_dbfs",
            "level of the last 250 ms",
            "dBFS",
            caveat="a loop ends loud on purpose",
        ),
        Measure("ending.tail_to_previous_rms_delta_db", "that level minus the 250 ms before", "dB"),
        Measure("ending.last_sample_absolute", "size of the last sample"),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, levels = measurable_audio(case), levels_of(case)
        downmix = not levels.downmix_cancels
        timeline = temporal.measure_timeline(audio, downmix=downmix)
        level, centroid = (timeline.features[name] for name in ("rms_dbfs", "spectral_centroid_hz"))
        jumps = {
            "rms_jump_db": np.abs(np.diff(level)),
            "centroid_jump_hz": np.abs(np.diff(centroid)),
            "spectral_similarity": timeline.similarity(slice(-1), slice(1, None)),
        }
        yield Value("preprocessing.channels", "mono mean" if downmix else "mean channel power")
        yield from (Value(f"preprocessing.{key}", setting[0]) for key, setting in _SETTINGS.items())
        yield Value("downmix_cancelled", not downmix)
        spans = {"start_seconds": timeline.start_seconds, "end_seconds": timeline.end_seconds}
        yield Table("windows", _rows({**spans, **timeline.features}))
        yield Table("transitions", _rows({"at_seconds": timeline.start_seconds[1:], **jumps}))
        yield from values(
            {name: describe(sizes) for name, sizes in jumps.items()},
            prefix="transition_summary",
            reason="there are no two neighbouring windows with sound",
        )
        ends = float(timeline.similarity(0, -1))
        yield from values(
            {
                "rms_delta_db": level[-1] - level[0],
                "centroid_delta_hz": centroid[-1] - centroid[0],
                "spectral_similarity": None if np.isnan(ends) else ends,
            },
            prefix="first_to_last",
            reason="the first or last window is silent",
        )
        yield from values(
            asdict(measure_repetition(timeline)),
            prefix="nonlocal_repetition",
            reason="no two windows with sound start 8 s apart",
        )
        yield from values(temporal.measure_ending(audio, downmix=downmix), prefix="ending")
        if not levels.peak:
            raise Unmeasurable("the audio is digital silence")
