"""Whether a clip goes anywhere, as `temporal_consistency` tells it: patterns, lulls and changes."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.evidence import Evidence, Finding, Missing, Value
from music_eval.core.measure import Measure
from music_eval.dsp.changes import largest_changes
from music_eval.dsp.loops import Loop
from music_eval.dsp.lull import FALL_DB, Lull, find_lulls
from music_eval.dsp.pattern import find_pattern
from music_eval.dsp.signature import sound_signature
from music_eval.dsp.spectrum import Moments
from music_eval.dsp.survey import Survey
from music_eval.io.audio import Audio

CODES = ("falls_away", "one_pattern")
_PATTERN_CORRELATION = 0.75
_LULL_SECONDS = 2.0
# Songs have breaks and long fades, so a lull must be this share of the audio too.
_LULL_SHARE, _LAST_LULL_SHARE = 0.06, 0.15
# What is deeper is silence, which `integrity` tells of.
_SILENT_DB = 45.0

MEASURES = (
    Measure(
        "pattern_correlation",
        "how well the notes of the whole audio repeat after one period of up to 6 s",
        direction="lower",
        caveat="0 unless a period fits four times; a groove that was asked for scores high too",
        title="Pattern repetition",
    ),
    Measure(
        "longest_lull_seconds",
        f"longest stretch, after the opening, that is {FALL_DB:g} dB under the loud level",
        unit="s",
        direction="lower",
        caveat="a break or a fade counts too",
        title="Longest lull",
    ),
    Measure(
        "largest_changes_seconds",
        "times at which the sound changes most; those that a system's clips share are a seam",
        unit="s",
        type=list,
        title="Largest changes",
    ),
    Measure(
        "sound_signature",
        "256 bits by which a run knows two clips for the same audio",
        type=str,
        title="Sound signature",
    ),
)


def _falls_away(lull: Lull, seconds: float) -> bool:
    share = _LULL_SHARE if lull.returns else _LAST_LULL_SHARE
    return lull.seconds >= max(_LULL_SECONDS, share * seconds) and lull.depth_db < _SILENT_DB


def _lulls(audio: Audio, survey: Survey) -> Iterator[Evidence]:
    lulls, seconds = find_lulls(survey), audio.duration_seconds
    yield Value("longest_lull_seconds", max((lull.seconds for lull in lulls), default=0.0))
    if long := [lull for lull in lulls if _falls_away(lull, seconds)]:
        lull = max(long, key=lambda own: own.seconds)
        then = f"for {lull.seconds:.1f} s" if lull.returns else "and never comes back"
        yield Finding(
            "falls_away",
            "notice",
            f"at {lull.start_seconds:.1f} s the music falls by {FALL_DB:g} dB or more {then}",
            start_seconds=lull.start_seconds,
            end_seconds=min(lull.end_seconds, seconds),
        )


def evidence(
    audio: Audio, survey: Survey, moments: Moments, stuck: Loop | None
) -> Iterator[Evidence]:
    """Yield the `MEASURES` and their findings. A stuck loop is not told of again as a pattern."""
    if survey.is_still:
        for path in ("pattern_correlation", "longest_lull_seconds"):
            yield Missing(path, "nothing sounds")
        return
    pattern = find_pattern(moments)
    yield Value("pattern_correlation", pattern.correlation if pattern else 0.0)
    if pattern and pattern.correlation >= _PATTERN_CORRELATION and not stuck:
        yield Finding(
            "one_pattern",
            "notice",
            f"one pattern of about {pattern.period_seconds:.1f} s repeats throughout",
            start_seconds=0.0,
            end_seconds=audio.duration_seconds,
        )
    yield from _lulls(audio, survey)
    yield Value("largest_changes_seconds", largest_changes(moments))
    yield Value("sound_signature", sound_signature(moments))
