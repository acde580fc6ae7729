"""Whether audio has its onsets on the beats that were asked for."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Severity, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Series
from music_eval.dsp.hearing import HOPS_PER_FRAME, ONSETS_PER_SECOND, Hearing
from music_eval.dsp.moving import moving_maximum, moving_mean
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.requests.accents import accents, has_onsets
from music_eval.kinds.audio.requests.matching import LAGS, WRONG_TEMPI, directions
from music_eval.kinds.audio.requests.request import (
    ROUNDING_SECONDS,
    Abstention,
    RequestMetric,
    audible,
    ends_early,
    fit_evidence,
    fit_measures,
    guide_hearing,
    guide_switch,
    hearing_of,
    marks_where,
    not_followed,
)

# In steps of 11.6 ms: an onset may lie 35 ms from its beat.
_TOLERANCE = 3
_FEWEST_BEATS, _LEAST_GUIDE_ACCENT, _GUIDE_SPACING = 4, 0.6, 9
# Syncopated music often has its stronger onsets between the beats, but seldom also its bass and
# its changes of harmony.
_OFF_BEAT = 1.22
# In frames of 46 ms, on either side of a moment.
_BASS_FRAMES, _HARMONY_FRAMES = 2, 5
_BASS_BANDS = 4
_MOST_DRAWN = 3000


def _guide_beats(case: Case) -> FloatArray:
    """Return the times of a guide's strong onsets."""
    heard = guide_hearing(case, "beats", "the guide")
    if not has_onsets(heard):
        raise Abstention("no onsets are heard in the guide")
    strength = accents(heard)
    is_peak = strength == moving_maximum(strength, _GUIDE_SPACING)
    return np.flatnonzero(is_peak & (strength > _LEAST_GUIDE_ACCENT)) / ONSETS_PER_SECOND


def _at(strength: Samples, beats: FloatArray) -> Samples:
    """Return the strength at each beat, as (lags, beats)."""
    places = np.rint(beats * ONSETS_PER_SECOND).astype(np.intp) + LAGS[:, None]
    return strength.take(places, mode="clip")


def _fit(near: Samples, beats: FloatArray) -> float:
    return float(_at(near, beats).mean(axis=1).max())


def _offbeats(beats: FloatArray) -> FloatArray:
    return (beats[1:] + beats[:-1]) / 2


def _ratio(one: float, other: float) -> float:
    return (one + 1e-6) / (other + 1e-6)


def _at_another_tempo(beats: FloatArray, ratio: float) -> FloatArray:
    """Return as many beats over the same time, so that they have the same luck."""
    span = beats[-1] - beats[0] + np.median(np.diff(beats))
    moved: FloatArray = beats[0] + (beats - beats[0]) / ratio % span
    return moved


def _before_and_after(rows: Samples, frames: int) -> tuple[Samples, Samples]:
    """Return the sums of this many rows before each row, and after it."""
    padded = np.pad(rows.astype(np.float32), ((frames, frames), (0, 0)))
    sums = sliding_window_view(padded, frames, axis=0).sum(axis=2)
    return sums[: len(rows)], sums[frames + 1 :]


def _offbeat_lead(heard: Hearing, beats: FloatArray, onset_lead: float) -> float:
    """Return how many times more happens between the beats than on them.

    It is a geometric mean of the onsets, the rises of the bass and, twice, the changes of harmony.
    """

    def lead(per_frame: Samples, tolerance: int) -> float:
        places = np.arange(len(heard.onsets)) / HOPS_PER_FRAME
        near = moving_maximum(np.interp(places, np.arange(len(per_frame)), per_frame), tolerance)
        return _ratio(_fit(near, _offbeats(beats)), _fit(near, beats))

    bass = 10 ** (heard.bands_db[:, :_BASS_BANDS].astype(np.float32) / 20)
    before, after = _before_and_after(bass, _BASS_FRAMES)
    bass_lead = lead(np.maximum(after - before, 0).sum(axis=1), _TOLERANCE)
    if not heard.is_pitched:
        return float((onset_lead * bass_lead) ** (1 / 4))
    before, after = map(directions, _before_and_after(heard.chroma, _HARMONY_FRAMES))
    harmony_lead = lead(np.square(after - before).sum(axis=1), 1)
    return float((onset_lead * bass_lead * harmony_lead**2) ** (1 / 4))


class BeatAdherence(RequestMetric):
    """The strength of onsets at ``beats``, which are times or the onsets of guide audio."""

    name = "beat_adherence"
    needs = ("beats", "audio")
    codes = (*RequestMetric.codes, "off_the_beat")
    measures = (
        *fit_measures(
            "Beat",
            "mean strength of the onset within 35 ms of each beat, from 0 to 1",
            "the beats at a tempo that is 6 to 19 % off, or half a beat late if that clearly fits",
        ),
        Measure(
            "offbeat_fit",
            "the fit of the moments halfway between the beats",
            caveat="high in any music with even eighth notes",
            title="Offbeat fit",
        ),
        Measure(
            "lag_seconds",
            "how late the onsets come, within 70 ms either way",
            unit="s",
            title="Lag behind the beats",
        ),
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        request, heard = case.load("beats"), hearing_of(case)
        if isinstance(request, Audio):
            yield guide_switch("beats", "Beat guide")
        asked = _guide_beats(case) if isinstance(request, Audio) else np.array(request.items)
        beats = asked[asked < audible(heard).seconds]
        if len(beats) < _FEWEST_BEATS:
            raise Abstention(f"fewer than {_FEWEST_BEATS} beats lie within the audio")
        if not has_onsets(heard):
            raise Abstention("no onsets are heard in the audio, as in a drone")
        # A list of beats often ends with the one at which the audio does.
        yield ends_early(float((asked > heard.seconds + ROUNDING_SECONDS).mean()), heard)
        strength = accents(heard)
        near = moving_maximum(strength, _TOLERANCE)
        fit, offbeat = _fit(near, beats), _fit(near, _offbeats(beats))
        chance = max(_fit(near, _at_another_tempo(beats, ratio)) for ratio in WRONG_TEMPI)
        lag = int(_at(strength, beats).mean(axis=1).argmax())
        start, end = float(beats[0]), float(beats[-1])
        is_off_beat = offbeat > max(fit, chance) and (
            _offbeat_lead(heard, beats, _ratio(offbeat, fit)) > _OFF_BEAT
        )
        if is_off_beat or offbeat > _OFF_BEAT * max(fit, chance):
            message = (
                f"stronger onsets fall between the beats ({offbeat:.2f}) than on them ({fit:.2f})"
            )
            level: Severity = "warning" if is_off_beat else "notice"
            yield Finding("off_the_beat", level, message, start_seconds=start, end_seconds=end)
        if is_off_beat:
            chance = offbeat
        elif fit <= chance:
            yield not_followed("the requested beats fit", fit, chance, start, end)
        yield from fit_evidence(fit, chance)
        yield Value("offbeat_fit", offbeat)
        yield Value("lag_seconds", float(LAGS[lag] / ONSETS_PER_SECOND))
        on_beats, step = _at(near, beats)[lag], 1 + len(strength) // _MOST_DRAWN
        seconds = np.arange(0, len(strength), step) / ONSETS_PER_SECOND
        parted = np.interp(seconds, beats, moving_mean(on_beats, 2), 1, 1) < min(chance, fit) * 0.8
        yield Curve(
            "Beats",
            [
                Series("heard", seconds, np.maximum.reduceat(strength, range(0, len(near), step))),
                Series("requested", beats, on_beats, style="points"),
            ],
            y_label="onset strength",
            timeline=True,
            marks=marks_where(parted, ONSETS_PER_SECOND / step, "no onsets fall on the beats"),
        )
