"""The measures that `temporal_consistency` declares."""

from __future__ import annotations

from music_eval.core.measure import Measure, unmoved
from music_eval.dsp import temporal
from music_eval.dsp.summaries import STATISTICS
from music_eval.kinds.audio.measurable import DOWNMIX_CANCELLED

# Name → value, title, meaning and unit.
SETTINGS = {
    "window_seconds": (temporal.WINDOW_SECONDS, "Window", "length of a window", "s"),
    "hop_seconds": (temporal.HOP_SECONDS, "Hop", "distance between windows", "s"),
    "profile_bins": (temporal.PROFILE_BANDS, "Profile bands", "bands in a spectral profile", ""),
    "profile_range_db": (
        temporal.PROFILE_RANGE_DB,
        "Profile range",
        "a profile's range below its largest band",
        "dB",
    ),
    "nonlocal_minimum_separation_seconds": (
        temporal.NONLOCAL_SECONDS,
        "Least separation",
        "least distance of two windows that are compared for repetition",
        "s",
    ),
    "near_duplicate_similarity": (
        temporal.NEAR_DUPLICATE,
        "Duplicate threshold",
        "similarity that counts as a duplicate",
        "",
    ),
}
_TIMBRE = "spectral envelope only: says nothing of melody, harmony or form"
_JUMPS = "music has intended jumps"
_STATISTIC_WORDS = ("mean", "5th percentile", "95th percentile", "least", "greatest")


def _distribution(path: str, title: str, meaning: str, unit: str, caveat: str) -> list[Measure]:
    return [
        Measure(
            f"{path}.{statistic}",
            f"{words} {meaning}",
            unit=unit,
            caveat=caveat,
            title=f"{title}, {words}",
        )
        for statistic, words in zip(STATISTICS, _STATISTIC_WORDS, strict=True)
    ]


_DECLARED = (
    Measure(
        "longest_loop_seconds",
        "longest stretch in which a passage of up to 6 s plays 4 times or more, unchanged",
        unit="s",
        direction="lower",
        caveat="0 under 7 s; a sequenced bar that nothing is added to counts too",
        headline=True,
        title="Longest loop",
        margin=20.0,
    ),
    Measure(
        "longest_collapse_seconds",
        "longest stretch of steady noise or drone, with no new note and no pulse",
        unit="s",
        direction="lower",
        caveat="0 under 8 s, unless it fills a clip of 4 s or more; an intended drone counts too",
        headline=True,
        title="Longest collapse",
        margin=5.0,
    ),
    Measure(
        "tuning.offset_cents",
        "distance of the notes from equal temperament at 440 Hz, from -50 to 50",
        unit="cents",
        caveat="another concert pitch is no fault",
        title="Tuning offset",
    ),
    Measure(
        "tuning.drift_cents",
        "range over which the tuning wanders",
        unit="cents",
        direction="lower",
        caveat="needs 10 s of pitched sound; reads a third or more too low under 21 s",
        title="Tuning drift",
    ),
    Measure(
        "preprocessing.channels",
        "what was analysed",
        type=str,
        setting=True,
        title="Analysed signal",
    ),
    *(
        Measure(
            f"preprocessing.{key}", meaning, unit=unit, type=type(value), setting=True, title=title
        )
        for key, (value, title, meaning, unit) in SETTINGS.items()
    ),
    DOWNMIX_CANCELLED,
    Measure(
        "windows",
        "level and spectral features of each window",
        columns=("start_seconds", "end_seconds", *temporal.FEATURES),
        by_window=True,
        title="Windows",
    ),
    Measure(
        "transitions",
        "the change from each window to the next",
        columns=("at_seconds", "rms_jump_db", "centroid_jump_hz", "spectral_similarity"),
        by_window=True,
        title="Transitions",
    ),
    *_distribution(
        "transition_summary.rms_jump_db",
        "Level jump",
        "level change between neighbouring windows",
        "dB",
        _JUMPS,
    ),
    *_distribution(
        "transition_summary.centroid_jump_hz",
        "Centroid jump",
        "centroid change between neighbouring windows",
        "Hz",
        _JUMPS,
    ),
    *_distribution(
        "transition_summary.spectral_similarity",
        "Neighbour similarity",
        "similarity of neighbouring windows",
        "",
        _TIMBRE,
    ),
    Measure(
        "first_to_last.rms_delta_db",
        "level of the last window minus the first",
        unit="dB",
        title="Level change, first to last",
    ),
    Measure(
        "first_to_last.centroid_delta_hz",
        "centroid of the last window minus the first",
        unit="Hz",
        title="Centroid change, first to last",
    ),
    Measure(
        "first_to_last.spectral_similarity",
        "similarity of the first and last window",
        caveat=_TIMBRE,
        title="Similarity, first to last",
    ),
    Measure(
        "nonlocal_repetition.pair_count",
        "pairs of sounding windows at least 8 s apart",
        type=int,
        title="Distant pairs",
    ),
    *_distribution(
        "nonlocal_repetition.similarity",
        "Distant similarity",
        "similarity of windows at least 8 s apart",
        "",
        _TIMBRE,
    ),
    Measure(
        "nonlocal_repetition.comparable_window_count",
        "sounding windows that have another at least 8 s away",
        type=int,
        title="Comparable windows",
    ),
    Measure(
        "nonlocal_repetition.near_duplicate_window_ratio",
        "share of comparable windows with a near duplicate at least 8 s away",
        caveat="a sequenced loop or a drone scores like a model that is stuck",
        title="Near-duplicate windows",
    ),
    Measure(
        "ending.kind",
        "cut if the music stops while it still sounds, else resolved; padding is ignored",
        type=str,
        caveat="judges the level, not the harmony; excerpts and seamless loops are cut",
        title="Ending",
    ),
    Measure(
        "ending.tail_seconds", "length of the tail", unit="s", setting=True, title="Tail length"
    ),
    Measure(
        "ending.tail_rms_dbfs",
        "level of the last 250 ms",
        unit="dBFS",
        caveat="a loop ends loud on purpose",
        title="Tail level",
    ),
    Measure(
        "ending.tail_to_previous_rms_delta_db",
        "level of the last 250 ms minus that of the 250 ms before",
        unit="dB",
        title="Tail decay",
    ),
    Measure("ending.last_sample_absolute", "size of the last sample", title="Last sample"),
)
MEASURES = unmoved(
    _DECLARED, "longest_collapse_seconds", "tuning.offset_cents", "tuning.drift_cents"
)
