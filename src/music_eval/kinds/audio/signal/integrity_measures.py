"""The measures that `integrity` declares."""

from __future__ import annotations

from music_eval.core.measure import Measure, unmoved

_REST = "a written rest counts too"
_SPAN = ("start_seconds", "end_seconds", "duration_seconds")

_DECLARED = (
    Measure(
        "sample_rate", "frames per second, as stored", unit="Hz", type=int, title="Sample rate"
    ),
    Measure("channels", "number of channels", type=int, title="Channels"),
    Measure("frames", "length in frames", type=int, title="Frames"),
    Measure(
        "duration_seconds",
        "length of the audio",
        unit="s",
        headline=True,
        title="Duration",
        comparatives=("shorter", "longer"),
    ),
    Measure(
        "sample_width_bytes",
        "size of a stored sample; 4 for lossy formats",
        unit="bytes",
        type=int,
        title="Sample width",
    ),
    Measure(
        "sample_format",
        "pcm, float, ulaw or alaw; lossy formats decode to float",
        type=str,
        title="Sample format",
    ),
    Measure("container", "file format, by content", type=str, title="Container"),
    Measure(
        "non_finite_samples",
        "samples that are NaN or infinite",
        direction="lower",
        type=int,
        title="Non-finite samples",
    ),
    Measure(
        "rms_dbfs",
        "RMS level of all samples",
        unit="dBFS",
        caveat="not perceived loudness",
        headline=True,
        title="RMS level",
    ),
    Measure("peak_dbfs", "level of the largest sample", unit="dBFS", title="Peak level"),
    Measure(
        "channel_rms_dbfs",
        "RMS level of each channel",
        unit="dBFS",
        type=list,
        title="Channel levels",
    ),
    Measure("dc_offset", "mean of each channel's samples", type=list, title="DC offset"),
    Measure(
        "clipped_sample_ratio",
        "share of samples at the clip threshold",
        direction="lower",
        caveat="counts a decoder's overshoot, and misses clipping that was turned down",
        headline=True,
        title="Clipped samples",
    ),
    Measure(
        "audible_clipping_seconds",
        "total length of the seconds that are clipped enough to hear, at any level",
        unit="s",
        direction="lower",
        caveat="deliberate distortion counts, and lossy coding hides mild clipping",
        title="Audible clipping",
        margin=1.0,
    ),
    Measure(
        "flat_top_runs",
        "runs of 3 or more equal samples at a local extreme",
        direction="lower",
        type=int,
        caveat="dither, resampling and lossy coding hide them; deliberate distortion has them",
        title="Flat tops",
    ),
    Measure(
        "flat_top_sample_ratio",
        "share of samples that lie in flat tops",
        direction="lower",
        title="Samples in flat tops",
    ),
    Measure(
        "longest_interruption_seconds",
        "longest hole, from 20 ms up, where the sound stops at once and comes back",
        unit="s",
        direction="lower",
        caveat="a deliberate mute with no ramp counts too",
        headline=True,
        title="Longest interruption",
        margin=0.05,
    ),
    Measure(
        "interruptions",
        "the first 100 holes where the sound stops at once and comes back",
        columns=_SPAN,
        title="Interruptions",
    ),
    Measure(
        "leading_silence_seconds",
        "silence before the first sound",
        unit="s",
        direction="lower",
        title="Leading silence",
        margin=2.0,
    ),
    Measure(
        "trailing_silence_seconds",
        "silence after the last sound",
        unit="s",
        direction="lower",
        caveat="the end of a fade counts too",
        title="Trailing silence",
        margin=5.0,
    ),
    Measure(
        "longest_inner_gap_seconds",
        "longest silence between two sounds, however it begins",
        unit="s",
        direction="lower",
        caveat=_REST,
        title="Longest inner gap",
    ),
    Measure(
        "silent_window_ratio",
        "share of silent windows",
        direction="lower",
        caveat=_REST,
        title="Share of silence",
    ),
    Measure(
        "longest_dropout_seconds",
        "longest silent gap of any length, at the ends too",
        unit="s",
        direction="lower",
        caveat="most songs end with one; gate longest_interruption_seconds instead",
        title="Longest silence",
    ),
    Measure(
        "stereo_correlation",
        "Pearson correlation of the two channels",
        caveat="not stereo quality",
        title="Stereo correlation",
    ),
    Measure(
        "mono_fold_loss_db",
        "level lost when channels are averaged: 0 alike, 3 unrelated",
        unit="dB",
        title="Loss in mono",
    ),
    Measure(
        "dead_channels",
        "channels silent throughout while another sounds, LFE aside",
        direction="lower",
        type=int,
        title="Dead channels",
    ),
    Measure(
        "longest_channel_dropout_seconds",
        "longest listed gap in one channel while another sounds",
        unit="s",
        direction="lower",
        caveat="hard panning looks the same",
        title="Longest channel gap",
    ),
    Measure(
        "channel_dropouts",
        "gaps in one channel while another sounds",
        columns=("channel", *_SPAN),
        title="Channel gaps",
    ),
    Measure(
        "duration_error_seconds",
        "distance from the expected duration_seconds, if one is set",
        unit="s",
        direction="lower",
        title="Duration error",
    ),
)
MEASURES = unmoved(
    _DECLARED, "audible_clipping_seconds", "longest_interruption_seconds", "interruptions"
)
