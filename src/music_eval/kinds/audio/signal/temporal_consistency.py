"""Does the sound hold together over time? Loops, collapses, tuning, jumps and the ending."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Missing, Table, Value, values
from music_eval.core.metric import Metric
from music_eval.dsp import temporal
from music_eval.dsp.collapse import Collapse, longest_collapse
from music_eval.dsp.ending import cut_frame, measure_ending
from music_eval.dsp.loops import Loop
from music_eval.dsp.repetition import measure_repetition
from music_eval.dsp.summaries import describe, rows_of
from music_eval.dsp.survey import Survey
from music_eval.dsp.tuning import Drift, measure_tuning
from music_eval.io.audio import Audio
from music_eval.kinds.audio.measurable import (
    loop_of,
    measurable_audio,
    spectrum_of,
    stuck_loop_of,
    survey_of,
)
from music_eval.kinds.audio.signal import form
from music_eval.kinds.audio.signal.temporal_measures import MEASURES, SETTINGS

_COLLAPSE_SECONDS = 8.0
# A song may have a break or an outro of this much noise or drone.
_BREAK_SECONDS, _BREAK_SHARE = 10.0, 0.1
# A sequenced section of sixteen bars lasts no longer, and the song then goes on in time with it.
_SECTION_SECONDS, _SECTION_SHARE = 45.0, 0.5
# The sections of a song, played on other instruments, differ more in tuning than one clip does.
_DRIFT_CENTS, _DRIFT_CENTS_OF_A_SONG = 33.0, 45.0
_CLIP_AND_SONG_SECONDS = (60.0, 120.0)
# A lone voice is near a scale only now and then, and each such phrase has a tuning of its own.
_LEAST_FOLLOWED_SHARE = 1 / 3
_BEFORE_A_CUT_SECONDS = 2.0


def _stall_findings(
    loop: Loop | None, collapse: Collapse | None, seconds: float
) -> Iterator[Finding]:
    """Yield a finding for each. A drone that beats is a loop too, and is told of once."""
    if collapse and collapse.seconds < _COLLAPSE_SECONDS:
        collapse = None
    if loop and collapse:
        start = max(loop.start_seconds, collapse.start_seconds)
        shared = min(loop.end_seconds, collapse.end_seconds) - start
        if shared > loop.seconds / 2:
            loop = None
        elif shared > collapse.seconds / 2:
            collapse = None
    if loop:
        message = (
            f"a passage of {loop.period_seconds:.2f} s repeats unchanged for {loop.seconds:.0f} s "
            f"from {loop.start_seconds:.1f} s"
        )
        is_short = loop.seconds < min(_SECTION_SECONDS, _SECTION_SHARE * seconds)
        yield _finding("stuck_loop", message, loop, may_be_meant=is_short and loop.is_in_the_metre)
    if collapse:
        message = (
            f"the sound is {'steady noise' if collapse.is_noise else 'a drone'} with no pulse "
            f"for {collapse.seconds:.0f} s from {collapse.start_seconds:.1f} s"
        )
        is_a_break = collapse.seconds < min(_BREAK_SECONDS, _BREAK_SHARE * seconds)
        yield _finding("collapse", message, collapse, may_be_meant=is_a_break)


def _finding(
    code: str, message: str, span: Loop | Collapse | Drift, *, may_be_meant: bool = False
) -> Finding:
    return Finding(
        code,
        "notice" if may_be_meant else "warning",
        message,
        start_seconds=span.start_seconds,
        end_seconds=span.end_seconds,
    )


def _tuning(timeline: temporal.Timeline, collapse: Collapse | None) -> Iterator[Evidence]:
    """Follow the music around a collapse, if there is any: a drone's own pitch is no drift."""
    around = collapse and measure_tuning(timeline, (collapse.start_seconds, collapse.end_seconds))
    tuning = around or measure_tuning(timeline)
    if tuning is None:
        reason = "no notes of an equal-tempered scale are heard"
        yield from (Missing(f"tuning.{name}_cents", reason) for name in ("offset", "drift"))
        return
    yield Value("tuning.offset_cents", tuning.offset_cents)
    if (drift := tuning.steady_drift or tuning.drift) is None:
        yield Missing("tuning.drift_cents", "following the tuning needs 10 s of pitched sound")
        return
    yield Value("tuning.drift_cents", drift.cents)
    if drift.cents >= _DRIFT_CENTS:
        message = (
            f"the tuning {'rises' if drift.rises else 'falls'} by {drift.cents:.0f} cents "
            f"between {drift.start_seconds:.0f} s and {drift.end_seconds:.0f} s"
        )
        cents = _DRIFT_CENTS, _DRIFT_CENTS_OF_A_SONG
        least = np.interp(timeline.end_seconds[-1], _CLIP_AND_SONG_SECONDS, cents)
        may_be_meant = bool(drift.cents < least) or tuning.followed_share < _LEAST_FOLLOWED_SHARE
        yield _finding("pitch_drift", message, drift, may_be_meant=may_be_meant)


def _ending(audio: Audio, survey: Survey) -> Iterator[Evidence]:
    if survey.is_still:
        yield Missing("ending.kind", "nothing sounds")
    elif (frame := cut_frame(audio, survey)) is None:
        yield Value("ending.kind", "resolved")
    else:
        at = frame / audio.sample_rate
        yield Value("ending.kind", "cut")
        yield Finding(
            "cut_ending",
            "notice",
            f"the music is cut off at {at:.2f} s while it still sounds",
            start_seconds=max(0.0, at - _BEFORE_A_CUT_SECONDS),
            end_seconds=at,
        )


class TemporalConsistency(Metric):
    """How the sound changes over time: loops, collapses, tuning, jumps and the ending."""

    name = "temporal_consistency"
    version = "2"
    reads = ()
    codes = ("collapse", "cut_ending", "pitch_drift", "stuck_loop", *form.CODES)
    measures = (*MEASURES, *form.MEASURES)

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, survey = measurable_audio(case), survey_of(case)
        downmix = not survey.levels.downmix_cancels
        timeline = temporal.measure_timeline(audio, downmix=downmix)
        level, centroid = (timeline.features[name] for name in ("rms_dbfs", "spectral_centroid_hz"))
        jumps = {
            "rms_jump_db": np.abs(np.diff(level)),
            "centroid_jump_hz": np.abs(np.diff(centroid)),
            "spectral_similarity": timeline.similarity(slice(-1), slice(1, None)),
        }
        yield Value("preprocessing.channels", "mono mean" if downmix else "mean channel power")
        yield from (Value(f"preprocessing.{key}", setting[0]) for key, setting in SETTINGS.items())
        yield Value("downmix_cancelled", not downmix)
        spans = {"start_seconds": timeline.start_seconds, "end_seconds": timeline.end_seconds}
        yield Table("windows", rows_of({**spans, **timeline.features}))
        yield Table("transitions", rows_of({"at_seconds": timeline.start_seconds[1:], **jumps}))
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
        yield from values(measure_ending(audio, downmix=downmix), prefix="ending")
        loop, collapse = loop_of(case), longest_collapse(audio, survey, timeline)
        yield Value("longest_loop_seconds", loop.seconds if loop else 0.0)
        yield Value("longest_collapse_seconds", collapse.seconds if collapse else 0.0)
        yield from _stall_findings(stuck_loop_of(case), collapse, audio.duration_seconds)
        yield from _tuning(timeline, collapse)
        yield from _ending(audio, survey)
        if not survey.levels.peak:
            raise Unmeasurable("the audio is digital silence")
        yield from form.evidence(audio, survey, spectrum_of(case).moments, stuck_loop_of(case))
