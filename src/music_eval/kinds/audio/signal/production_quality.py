"""Loudness, peaks, bandwidth, clicks and the marks that a neural decoder leaves."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Table, Value, value_or_missing, values
from music_eval.core.extras import check_installed, package_version
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Image, Series
from music_eval.core.wording import agreeing, counted
from music_eval.dsp.bursts import Burst, edge_bursts, find_spikes
from music_eval.dsp.clicks import Click, find_clicks, loud_clicks
from music_eval.dsp.cutoff import measure_cutoff
from music_eval.dsp.ending import cut_frame
from music_eval.dsp.levels import Levels
from music_eval.dsp.loudness import Loudness, measure_loudness
from music_eval.dsp.picture import SHADED_DB
from music_eval.dsp.pyloudnorm_meter import polyphase_true_peaks, with_pyloudnorm_figures
from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.steps import MAD_MULTIPLIER, STEP_FLOOR, find_steps
from music_eval.dsp.summaries import percentiles
from music_eval.dsp.survey import Survey
from music_eval.dsp.true_peak import true_peaks
from music_eval.dsp.units import decibels
from music_eval.io.audio import Audio
from music_eval.kinds.audio.measurable import (
    interruptions_of,
    measurable_audio,
    spectrum_of,
    stuck_loop_of,
    survey_of,
)
from music_eval.kinds.audio.signal import artefacts
from music_eval.kinds.audio.signal.production_measures import (
    BLOCK_SHARES,
    HIGH_BANDS_KHZ,
    MEASURES,
    PACKAGES,
    STEPS,
)

_STABLE_RANGE_SECONDS = 60
_MOST_CLICKS_LISTED = 100
_EDGE_SECONDS = 0.03
# A loop's ends are known no better than this, and its first and last seams lie at them.
_LOOP_EDGE_SECONDS = 0.6
_CURVE_POINTS = 200
_CURVE_FLOOR_LUFS = -60.0
# Ordinary lossy coding leaves 15 kHz or more.
_FULL_BAND_HZ, _LEAST_SHARE_OF_BAND = 16_000.0, 0.75
_METHODS = {
    "native": {
        "integrated_loudness": "ITU-R BS.1770, LFE excluded",
        "loudness_range": "EBU Tech 3342, 10 Hz, no padding",
        "true_peak": "49-tap interpolation: 4x below 96 kHz, 2x below 192 kHz",
    },
    "pyloudnorm": {
        "integrated_loudness": "pyloudnorm, default filter",
        "loudness_range": "pyloudnorm, which appends 1.5 s of silence",
        "true_peak": "scipy.signal.resample_poly, 4x",
    },
}


def _loudness_curve(loudness: Loudness) -> Curve:
    series = []
    for name, levels, hops in (
        ("momentary", loudness.momentary_lufs, 4),
        ("short-term", loudness.short_term_lufs, 30),
    ):
        shown = np.arange(0, len(levels), 1 + len(levels) // _CURVE_POINTS)
        curve = np.maximum(levels[shown], _CURVE_FLOOR_LUFS).round(1)
        series.append(Series(name, (shown + hops / 2) * loudness.hop_seconds, curve))
    top = max(0.0, loudness.max_momentary_lufs or 0.0)
    return Curve(
        "Loudness", series, y_label="LUFS", y_range=(_CURVE_FLOOR_LUFS, top), timeline=True
    )


def _cutoff(audio: Audio, spectrum: Spectrum) -> Iterator[Evidence]:
    cutoff, end = measure_cutoff(spectrum), audio.duration_seconds
    if cutoff is None:
        yield from values(
            dict.fromkeys(("cutoff_hz", "cutoff_change_hz")),
            reason="nearly all of the audio is silent",
        )
        return
    yield Value("cutoff_hz", cutoff.hz)
    yield Value("cutoff_change_hz", cutoff.late_hz - cutoff.hz)
    least = _LEAST_SHARE_OF_BAND * min(_FULL_BAND_HZ, spectrum.nyquist_hz)
    if cutoff.late_hz < min(least, _LEAST_SHARE_OF_BAND * cutoff.hz):
        start = cutoff.late_share * end
        message = (
            f"the top of the spectrum falls from {cutoff.hz / 1000:.1f} kHz to "
            f"{cutoff.late_hz / 1000:.1f} kHz at about {start:.0f} s"
        )
        yield Finding("cutoff_drop", "notice", message, start_seconds=start, end_seconds=end)
    elif cutoff.hz < least:
        message = f"the spectrum ends at {cutoff.hz / 1000:.1f} kHz"
        yield Finding("low_cutoff", "notice", message, start_seconds=0.0, end_seconds=end)


def _unexplained(clicks: list[Click], case: Case, audio: Audio, bursts: list[Burst]) -> list[Click]:
    """Return the clicks that are no burst, edge of a hole or a cut, or seam of a stuck loop."""
    frames = [frame for hole in interruptions_of(case) for frame in hole]
    if (cut := cut_frame(audio, survey_of(case))) is not None:
        frames.append(cut)
    edges = sorted([*(f / audio.sample_rate for f in frames), *(b.at_seconds for b in bursts)])
    loop = stuck_loop_of(case)

    def is_explained(at: float) -> bool:
        at_edge = bisect_left(edges, at - _EDGE_SECONDS) < bisect_left(edges, at + _EDGE_SECONDS)
        return at_edge or (
            loop is not None
            and max(loop.start_seconds - at, at - loop.end_seconds) <= _LOOP_EDGE_SECONDS
        )

    return [click for click in clicks if not is_explained(click.at_seconds)]


class ProductionQuality(Metric):
    """Loudness (ITU-R BS.1770, EBU R 128), true peak, bandwidth, clicks, tones and hiss."""

    name = "production_quality"
    version = "2"
    reads = ()
    meter = Option(
        "native",
        "pyloudnorm reproduces that library's figures; it needs [production]",
        choices=tuple(_METHODS),
    )
    codes = ("clicks_detected", "cutoff_drop", "low_cutoff", *artefacts.CODES)
    measures = (*MEASURES, *artefacts.MEASURES)

    def check(self, cases: Sequence[Case]) -> None:
        if self.meter == "pyloudnorm":
            check_installed("pyloudnorm", "production", "production_quality.meter=pyloudnorm")

    def identity(self) -> Mapping[str, str]:
        if self.meter == "native":
            return {}
        return {"pyloudnorm": package_version("pyloudnorm") or ""}

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, survey = measurable_audio(case), survey_of(case)
        levels = survey.levels
        for package in PACKAGES:
            version = package_version(package) if self.meter == "pyloudnorm" else "not used"
            yield Value(f"implementation.{package}_version", version)
        yield from values(_METHODS[self.meter], prefix="implementation")
        yield from self._spectrum(audio, levels, spectrum_of(case))
        yield from self._loudness(audio)
        yield from self._peaks(audio, survey)
        yield from self._steps(audio)
        bursts = edge_bursts(survey)
        yield from self._clicks(case, audio, survey, bursts or [])
        if not levels.peak:
            raise Unmeasurable("the audio is digital silence")
        yield from artefacts.burst_evidence(bursts, audio)
        yield from artefacts.spectral_evidence(audio, survey, spectrum_of(case))

    def _loudness(self, audio: Audio) -> Iterator[Evidence]:
        loudness = measure_loudness(audio)
        if self.meter == "pyloudnorm":
            loudness = with_pyloudnorm_figures(loudness, audio)
        for name in (
            "integrated_lufs",
            "loudness_range_lu",
            "max_momentary_lufs",
            "max_short_term_lufs",
        ):
            yield value_or_missing(
                f"loudness.{name}", getattr(loudness, name), loudness.reasons[name]
            )
        unavailable = (
            loudness.reasons["integrated_lufs"] if loudness.integrated_lufs is None else None
        )
        short = audio.duration_seconds < _STABLE_RANGE_SECONDS
        yield Value("loudness.unavailable_reason", unavailable)
        yield Value(
            "loudness.loudness_range_stable", loudness.loudness_range_lu is not None and not short
        )
        yield Value(
            "loudness.loudness_range_note",
            "the range of audio under 60 s is unstable" if short else None,
        )
        if len(loudness.momentary_lufs):
            yield _loudness_curve(loudness)

    def _peaks(self, audio: Audio, survey: Survey) -> Iterator[Evidence]:
        levels = survey.levels
        peaks = (
            true_peaks(audio, levels.peaks)
            if self.meter == "native"
            else polyphase_true_peaks(audio)
        )
        figures = {
            "sample_peak_dbfs": decibels(levels.peak),
            "crest_factor_db": decibels(levels.peak) - decibels(levels.rms),
            "estimated_true_peak_dbtp": decibels(peaks.max()),
        }
        yield from values(
            figures if levels.peak else dict.fromkeys(figures),
            prefix="loudness",
            reason="the audio is digital silence",
        )
        yield Table(
            "loudness.channel_true_peaks",
            [
                {"channel": channel, "estimated_true_peak_dbtp": decibels(peak)}
                for channel, peak in enumerate(peaks)
            ],
        )
        ranked = percentiles(survey.block_dbfs, tuple(BLOCK_SHARES.values()))
        blocks = dict(zip(BLOCK_SHARES, ranked, strict=True))
        yield from values(
            {**blocks, "p90_minus_p10_db": blocks["p90"] - blocks["p10"]},
            prefix="loudness.block_rms_dbfs",
        )

    def _spectrum(self, audio: Audio, levels: Levels, spectrum: Spectrum) -> Iterator[Evidence]:
        yield Value("downmix_cancelled", levels.downmix_cancels)
        for share in (95, 99):
            yield Value(f"spectral.rolloff_{share}_hz", spectrum.rolloff_hz(share / 100))
        for khz in HIGH_BANDS_KHZ:
            reason = f"{khz} kHz is above half the sample rate"
            yield value_or_missing(
                f"spectral.energy_ratio_above_{khz}khz", spectrum.share_above(1000 * khz), reason
            )
        yield from _cutoff(audio, spectrum)
        yield Image(
            "Spectrogram",
            spectrum.picture_db,
            x_range=(0, audio.duration_seconds),
            y_range=spectrum.picture_range_hz,
            value_range=SHADED_DB,
            y_label="Hz",
            y_log=True,
            timeline=True,
        )

    def _steps(self, audio: Audio) -> Iterator[Evidence]:
        steps = find_steps(audio)
        figures = {
            "method": "step between samples >= max(floor, median + multiplier * 1.4826 * MAD)",
            "absolute_delta_floor": STEP_FLOOR,
            "mad_multiplier": MAD_MULTIPLIER,
            "effective_delta_threshold": steps.threshold,
            "maximum_absolute_delta": steps.largest,
            "candidate_count": steps.count,
            "candidate_rate_per_second": steps.count / audio.duration_seconds,
            "first_candidate_seconds": [frame / audio.sample_rate for frame in steps.first_frames],
        }
        yield from values(figures, prefix=STEPS)

    def _clicks(
        self, case: Case, audio: Audio, survey: Survey, bursts: list[Burst]
    ) -> Iterator[Evidence]:
        clicks = find_clicks(audio, find_spikes(audio, survey))
        loud = loud_clicks(clicks, audio, survey)
        yield Value("clicks.count", len(clicks))
        yield Value("clicks.loud_count", len(loud))
        yield Value("clicks.rate_per_second", len(clicks) / audio.duration_seconds)
        yield Table("clicks.events", [asdict(click) for click in clicks[:_MOST_CLICKS_LISTED]])
        if clicks and (own := _unexplained(clicks, case, audio, bursts)):
            worst = max(own, key=lambda click: (click in loud, click.size_dbfs))
            count = len(loud.intersection(own))
            yield Finding(
                "clicks_detected",
                "warning" if count else "notice",
                f"{counted(count or len(own), 'loud click' if count else 'faint click')}; "
                f"{agreeing(count or len(own), 'it', 'the largest')} is "
                f"{worst.size_dbfs:.1f} dBFS at {worst.at_seconds:.3f} s",
                start_seconds=worst.at_seconds,
            )
