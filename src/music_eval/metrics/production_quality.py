"""Loudness, peaks, bandwidth and clicks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Table, Value, value_or_missing, values
from music_eval.core.extras import check_installed, package_version
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Image, Series
from music_eval.dsp.clicks import find_clicks
from music_eval.dsp.levels import Levels, block_rms_dbfs
from music_eval.dsp.loudness import Loudness, measure_loudness
from music_eval.dsp.pyloudnorm_meter import polyphase_true_peaks, with_pyloudnorm_figures
from music_eval.dsp.repetition import percentiles
from music_eval.dsp.spectrum import welch_spectrum
from music_eval.dsp.steps import MAD_MULTIPLIER, STEP_FLOOR, find_steps
from music_eval.dsp.true_peak import true_peaks
from music_eval.dsp.units import decibels
from music_eval.formats.audio import Audio
from music_eval.metrics._audio import DOWNMIX_CANCELLED, levels_of, measurable_audio

_STABLE_RANGE_SECONDS = 60
_MOST_CLICKS_LISTED = 100
_CURVE_POINTS = 200
_CURVE_FLOOR_LUFS = -60.0
_HIGH_BANDS_KHZ = (15, 18, 20)
_BLOCK_SHARES = {"minimum": 0.0, "p10": 0.1, "median": 0.5, "p90": 0.9, "maximum": 1.0}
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
_PACKAGES = ("pyloudnorm", "scipy")
_STEPS = "impulsive_discontinuities"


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


class ProductionQuality(Metric):
    """Loudness (ITU-R BS.1770, EBU R 128), true peak, bandwidth and clicks."""

    name = "production_quality"
    version = "1"
    reads = ()
    meter = Option(
        "native",
        "pyloudnorm reproduces that library's figures; it needs [production]",
        choices=tuple(_METHODS),
    )
    measures = (
        *(
            Measure(
                f"implementation.{package}_version",
                f"{package}'s version, if it was used",
                type=str,
                setting=True,
            )
            for package in _PACKAGES
        ),
        *(
            Measure(f"implementation.{figure}", "the method used", type=str, setting=True)
            for figure in _METHODS["native"]
        ),
        Measure(
            "loudness.integrated_lufs",
            "gated loudness of the whole file",
            "LUFS",
            caveat="louder is not better",
            headline=True,
        ),
        Measure(
            "loudness.loudness_range_lu",
            "spread of short-term loudness, 10th to 95th percentile",
            "LU",
            caveat="unstable under 60 s; tools differ by up to 2 LU",
            headline=True,
        ),
        Measure("loudness.max_momentary_lufs", "loudest 400 ms, in steps of 10 ms", "LUFS"),
        Measure("loudness.max_short_term_lufs", "loudest 3 s, in steps of 10 ms", "LUFS"),
        Measure("loudness.unavailable_reason", "why there is no integrated loudness", type=str),
        Measure(
            "loudness.loudness_range_stable", "there is a range, from at least 60 s", type=bool
        ),
        Measure("loudness.loudness_range_note", "a caution for audio under 60 s", type=str),
        Measure(
            "loudness.sample_peak_dbfs", "largest sample", "dBFS", alias_of="integrity.peak_dbfs"
        ),
        Measure("loudness.crest_factor_db", "sample peak minus RMS level", "dB"),
        Measure(
            "loudness.estimated_true_peak_dbtp",
            "largest value between samples too",
            "dBTP",
            caveat="reads up to 0.4 dB under an ideal interpolator",
            headline=True,
        ),
        Measure(
            "loudness.channel_true_peaks",
            "each channel's true peak",
            columns=("channel", "estimated_true_peak_dbtp"),
        ),
        *(
            Measure(
                f"loudness.block_rms_dbfs.{name}",
                f"{name} of the RMS levels of 400 ms blocks",
                "dBFS",
            )
            for name in _BLOCK_SHARES
        ),
        Measure("loudness.block_rms_dbfs.p90_minus_p10_db", "spread of those levels", "dB"),
        DOWNMIX_CANCELLED,
        *(
            Measure(
                f"spectral.rolloff_{share}_hz",
                f"frequency below which {share} % of the power lies",
                "Hz",
                caveat="follows the instruments as much as the bandwidth",
            )
            for share in (95, 99)
        ),
        *(
            Measure(
                f"spectral.energy_ratio_above_{khz}khz", f"share of the power from {khz} kHz up"
            )
            for khz in _HIGH_BANDS_KHZ
        ),
        Measure(f"{_STEPS}.method", "the rule for a candidate", type=str, setting=True),
        Measure(
            f"{_STEPS}.absolute_delta_floor", "least step that can be a candidate", setting=True
        ),
        Measure(
            f"{_STEPS}.mad_multiplier",
            "robust standard deviations above the median step",
            setting=True,
        ),
        Measure(f"{_STEPS}.effective_delta_threshold", "the greater of those two bounds"),
        Measure(f"{_STEPS}.maximum_absolute_delta", "largest step between neighbouring samples"),
        Measure(
            f"{_STEPS}.candidate_count",
            "steps at or above the threshold",
            "",
            "lower",
            int,
            "misses clicks in quiet music and counts an impulse twice; see clicks.count",
        ),
        Measure(f"{_STEPS}.candidate_rate_per_second", "the same per second", "1/s", "lower"),
        Measure(f"{_STEPS}.first_candidate_seconds", "times of the first 20", "s", type=list),
        Measure(
            "clicks.count",
            "isolated discontinuities that stand out from the music around them",
            "",
            "lower",
            int,
            "an intended tick counts; dense crackle and clicks under noise do not",
            headline=True,
        ),
        Measure("clicks.rate_per_second", "the same per second", "1/s", "lower"),
        Measure(
            "clicks.events",
            "the first 100 clicks",
            columns=("at_seconds", "size_dbfs", "contrast_db"),
        ),
    )

    def check(self, cases: Sequence[Case]) -> None:
        if self.meter == "pyloudnorm":
            check_installed("pyloudnorm", "production", "production_quality.meter=pyloudnorm")

    def identity(self) -> Mapping[str, str]:
        return (
            {"pyloudnorm": package_version("pyloudnorm") or ""}
            if self.meter == "pyloudnorm"
            else {}
        )

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, levels = measurable_audio(case), levels_of(case)
        for package in _PACKAGES:
            version = package_version(package) if self.meter == "pyloudnorm" else "not used"
            yield Value(f"implementation.{package}_version", version)
        yield from values(_METHODS[self.meter], prefix="implementation")
        yield from self._spectrum(audio, levels)
        yield from self._loudness(audio)
        yield from self._peaks(audio, levels)
        yield from self._steps(audio)
        yield from self._clicks(audio)
        if not levels.peak:
            raise Unmeasurable("the audio is digital silence")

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

    def _peaks(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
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
        blocks = dict(
            zip(
                _BLOCK_SHARES,
                percentiles(block_rms_dbfs(audio), tuple(_BLOCK_SHARES.values())),
                strict=True,
            )
        )
        yield from values(
            {**blocks, "p90_minus_p10_db": blocks["p90"] - blocks["p10"]},
            prefix="loudness.block_rms_dbfs",
        )

    def _spectrum(self, audio: Audio, levels: Levels) -> Iterator[Evidence]:
        spectrum = welch_spectrum(audio, downmix=not levels.downmix_cancels)
        yield Value("downmix_cancelled", levels.downmix_cancels)
        for share in (95, 99):
            yield Value(f"spectral.rolloff_{share}_hz", spectrum.rolloff_hz(share / 100))
        for khz in _HIGH_BANDS_KHZ:
            reason = f"{khz} kHz is above half the sample rate"
            yield value_or_missing(
                f"spectral.energy_ratio_above_{khz}khz", spectrum.share_above(1000 * khz), reason
            )
        yield Image(
            "Spectrogram",
            spectrum.picture_db,
            x_range=(0, audio.duration_seconds),
            y_range=spectrum.picture_range_hz,
            value_range=(-100, -10),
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
        yield from values(figures, prefix=_STEPS)

    def _clicks(self, audio: Audio) -> Iterator[Evidence]:
        clicks = find_clicks(audio)
        yield Value("clicks.count", len(clicks))
        yield Value("clicks.rate_per_second", len(clicks) / audio.duration_seconds)
        yield Table("clicks.events", [asdict(click) for click in clicks[:_MOST_CLICKS_LISTED]])
        if clicks:
            worst = max(clicks, key=lambda click: click.size_dbfs)
            message = (
                f"{len(clicks)} click(s); "
                f"the largest is {worst.size_dbfs:.1f} dBFS at {worst.at_seconds:.3f} s"
            )
            yield Finding("clicks_detected", "warning", message, start_seconds=worst.at_seconds)
