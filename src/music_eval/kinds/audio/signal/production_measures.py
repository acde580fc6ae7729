"""The measures that `production_quality` declares."""

from __future__ import annotations

from music_eval.core.measure import Measure, unmoved
from music_eval.kinds.audio.measurable import DOWNMIX_CANCELLED

PACKAGES = ("pyloudnorm", "scipy")
HIGH_BANDS_KHZ = (15, 18, 20)
BLOCK_SHARES = {"minimum": 0.0, "p10": 0.1, "median": 0.5, "p90": 0.9, "maximum": 1.0}
STEPS = "impulsive_discontinuities"
_BLOCK_WORDS = ("least", "10th percentile", "median", "90th percentile", "greatest")

_DECLARED = (
    *(
        Measure(
            f"implementation.{package}_version",
            f"{package}'s version, if it was used",
            type=str,
            setting=True,
            title=f"Version of {package}",
        )
        for package in PACKAGES
    ),
    *(
        Measure(
            f"implementation.{figure.replace(' ', '_')}",
            f"how the {figure} is measured",
            type=str,
            setting=True,
            title=f"Method for {figure}",
        )
        for figure in ("integrated loudness", "loudness range", "true peak")
    ),
    Measure(
        "loudness.integrated_lufs",
        "gated loudness of the whole file",
        unit="LUFS",
        caveat="louder is not better",
        headline=True,
        title="Loudness",
        comparatives=("quieter", "louder"),
        margin=3.0,
    ),
    Measure(
        "loudness.loudness_range_lu",
        "spread of short-term loudness, 10th to 95th percentile",
        unit="LU",
        caveat="unstable under 60 s; tools differ by up to 2 LU",
        headline=True,
        title="Loudness range",
    ),
    Measure(
        "loudness.max_momentary_lufs",
        "loudest 400 ms, in steps of 10 ms",
        unit="LUFS",
        title="Highest momentary loudness",
    ),
    Measure(
        "loudness.max_short_term_lufs",
        "loudest 3 s, in steps of 10 ms",
        unit="LUFS",
        title="Highest short-term loudness",
    ),
    Measure(
        "loudness.unavailable_reason",
        "why there is no integrated loudness",
        type=str,
        title="Why loudness is missing",
    ),
    Measure(
        "loudness.loudness_range_stable",
        "there is a loudness range, from at least 60 s",
        type=bool,
        title="Loudness range is stable",
    ),
    Measure(
        "loudness.loudness_range_note",
        "a caution about the loudness range of audio under 60 s",
        type=str,
        title="Note on loudness range",
    ),
    Measure(
        "loudness.sample_peak_dbfs",
        "level of the largest sample",
        unit="dBFS",
        alias_of="integrity.peak_dbfs",
        title="Sample peak",
    ),
    Measure(
        "loudness.crest_factor_db", "sample peak minus RMS level", unit="dB", title="Crest factor"
    ),
    Measure(
        "loudness.estimated_true_peak_dbtp",
        "largest value of the waveform, between samples too",
        unit="dBTP",
        caveat="reads up to 0.4 dB under an ideal interpolator",
        headline=True,
        title="True peak",
    ),
    Measure(
        "loudness.channel_true_peaks",
        "each channel's true peak",
        columns=("channel", "estimated_true_peak_dbtp"),
        title="Channel true peaks",
    ),
    *(
        Measure(
            f"loudness.block_rms_dbfs.{name}",
            f"{words} RMS level of 400 ms blocks",
            unit="dBFS",
            title=f"Block level, {words}",
        )
        for name, words in zip(BLOCK_SHARES, _BLOCK_WORDS, strict=True)
    ),
    Measure(
        "loudness.block_rms_dbfs.p90_minus_p10_db",
        "spread of the RMS levels of 400 ms blocks, 10th to 90th percentile",
        unit="dB",
        title="Block level spread",
    ),
    DOWNMIX_CANCELLED,
    Measure(
        "cutoff_hz",
        "where the spectrum ends: its highest steep edge, or 80 dB under its peak",
        unit="Hz",
        direction="higher",
        caveat="dark instruments and lossy coding lower it too",
        title="Cutoff",
        margin=3000.0,
    ),
    Measure(
        "cutoff_change_hz",
        "cutoff of the last fifth of the music minus that of the whole",
        unit="Hz",
        caveat="a closing filter sweep or a soft coda lowers it too",
        title="Cutoff change",
    ),
    *(
        Measure(
            f"spectral.rolloff_{share}_hz",
            f"frequency below which {share} % of the power lies",
            unit="Hz",
            caveat="follows the instruments as much as the bandwidth",
            title=f"Roll-off at {share} %",
        )
        for share in (95, 99)
    ),
    *(
        Measure(
            f"spectral.energy_ratio_above_{khz}khz",
            f"share of the power from {khz} kHz up",
            title=f"Power above {khz} kHz",
        )
        for khz in HIGH_BANDS_KHZ
    ),
    Measure(
        f"{STEPS}.method",
        "the rule for a large step between neighbouring samples",
        type=str,
        setting=True,
        title="Rule for large steps",
    ),
    Measure(
        f"{STEPS}.absolute_delta_floor",
        "least size of a large step",
        setting=True,
        title="Step floor",
    ),
    Measure(
        f"{STEPS}.mad_multiplier",
        "robust standard deviations by which a large step exceeds the median step",
        setting=True,
        title="Step multiplier",
    ),
    Measure(
        f"{STEPS}.effective_delta_threshold",
        "size from which a step between samples counts as large in this file",
        title="Step threshold",
    ),
    Measure(
        f"{STEPS}.maximum_absolute_delta",
        "largest step between neighbouring samples",
        title="Largest step",
    ),
    Measure(
        f"{STEPS}.candidate_count",
        "steps between samples at or above the threshold",
        direction="lower",
        type=int,
        caveat="misses clicks in quiet music and counts an impulse twice; see clicks.count",
        title="Large steps",
    ),
    Measure(
        f"{STEPS}.candidate_rate_per_second",
        "large steps between samples, per second",
        unit="1/s",
        direction="lower",
        title="Large step rate",
    ),
    Measure(
        f"{STEPS}.first_candidate_seconds",
        "times of the first 20 large steps",
        unit="s",
        type=list,
        title="First large steps",
    ),
    Measure(
        "clicks.count",
        "isolated discontinuities and spikes that stand out from the music around them",
        direction="lower",
        type=int,
        caveat="an intended tick counts; dense crackle and clicks under noise do not",
        headline=True,
        title="Clicks",
    ),
    Measure(
        "clicks.loud_count",
        "clicks that rise above the music around them, or reach -10 dBFS",
        direction="lower",
        caveat="one that recurs with the same sound after it is taken for a drum",
        type=int,
        title="Loud clicks",
        margin=1.0,
    ),
    Measure(
        "clicks.rate_per_second",
        "clicks per second",
        unit="1/s",
        direction="lower",
        title="Click rate",
    ),
    Measure(
        "clicks.events",
        "the first 100 clicks",
        columns=("at_seconds", "size_dbfs", "contrast_db"),
        title="Click list",
    ),
)
MEASURES = unmoved(
    _DECLARED, "clicks.count", "clicks.loud_count", "clicks.rate_per_second", "clicks.events"
)
