"""Is the audio the same waveform as its reference, and if not, how does it differ?"""

from __future__ import annotations

import math
from collections.abc import Iterator

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Missing, Table, Value, value_or_missing
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.views import Curve, Series
from music_eval.core.wording import counted
from music_eval.dsp.alignment import Overlap
from music_eval.dsp.conversion import layout_in_words
from music_eval.dsp.units import decibels
from music_eval.io.audio import Audio, open_audio
from music_eval.kinds.audio.fidelity.reference import (
    DIVERGENCE_DBFS,
    MAX_LAG_SECONDS,
    is_identical,
    lag_of,
    not_compared,
    overlap_at,
    reference_levels,
)
from music_eval.kinds.audio.measurable import levels_of

_WAVEFORM = "compares waveforms: two good renditions of one prompt score like noise"
_STRICT = (
    Measure(
        "reference_waveform_correlation",
        "Pearson correlation of all samples with the reference's, without aligning them",
        direction="higher",
        caveat=f"ignores gain; {_WAVEFORM}",
        headline=True,
        title="Waveform correlation",
    ),
    Measure(
        "reference_nrmse",
        "RMS of the difference over the reference's RMS, without aligning them",
        direction="lower",
        caveat=_WAVEFORM,
        headline=True,
        title="Waveform error",
    ),
)
_ALIGNED = (
    Measure(
        "reference_lag_frames",
        "how many frames the audio is later than its reference; negative when early",
        unit="frames",
        type=int,
        title="Lag in frames",
    ),
    Measure(
        "reference_lag_seconds",
        "how much later the audio is than its reference; negative when early",
        unit="s",
        caveat="one lag for the file; drift is not followed",
        title="Lag",
    ),
    Measure(
        "reference_gain_db",
        "least-squares gain from the reference to the audio, once the lag is removed",
        unit="dB",
        title="Gain",
    ),
    Measure(
        "reference_polarity_inverted",
        "the audio fits its reference best with every sample's sign changed",
        direction="lower",
        type=bool,
        title="Inverted polarity",
    ),
    Measure(
        "reference_aligned_correlation",
        "Pearson correlation with the reference, once the lag is removed",
        direction="higher",
        title="Aligned correlation",
    ),
    Measure(
        "reference_aligned_residual",
        "share of the audio's RMS that lag and gain leave unexplained",
        direction="lower",
        title="Aligned residual",
    ),
)
_DIVERGENCE = (
    Measure(
        "reference_first_difference_seconds",
        "first time at which any sample differs from the reference's, without aligning them",
        unit="s",
        direction="higher",
        title="First difference",
    ),
    Measure(
        "reference_first_divergence_seconds",
        "first time the difference passes divergence_dbfs, allowing for lag but not gain",
        unit="s",
        direction="higher",
        title="First divergence",
    ),
    Measure(
        "reference_matching_seconds",
        "time before the audio diverges from its reference; its whole duration if it never does",
        unit="s",
        direction="higher",
        title="Matching time",
    ),
)
_FORMAT = (
    Measure(
        "reference_duration_seconds", "the reference's length", unit="s", title="Reference length"
    ),
    Measure(
        "reference_sample_rate",
        "the reference's sample rate",
        unit="Hz",
        type=int,
        title="Reference rate",
    ),
    Measure(
        "reference_channels",
        "the reference's number of channels",
        type=int,
        title="Reference channels",
    ),
    Measure(
        "reference_duration_delta_seconds",
        "absolute difference in length between the audio and its reference",
        unit="s",
        direction="lower",
        title="Length difference",
    ),
    Measure(
        "reference_pcm_exact",
        "the audio has its reference's rate, shape and decoded samples",
        direction="higher",
        type=bool,
        title="Exact match",
    ),
    Measure(
        "reference_rms_delta_db",
        "the audio's RMS level minus the reference's",
        unit="dB",
        title="Level difference",
    ),
)


class Pairwise(Metric):
    """Whether audio is the same waveform as its reference; if not, its lag, gain and divergence."""

    name = "pairwise"
    version = "1"
    revision_of_findings = 2
    needs = ("audio", "reference")
    reads = ()
    empty_when_absent = True
    max_lag_seconds = MAX_LAG_SECONDS
    divergence_dbfs = Option(
        DIVERGENCE_DBFS, "a sample difference above this level is a divergence"
    )
    codes = ("waveform_not_compared",)
    measures = (
        *_FORMAT,
        *_STRICT,
        *_ALIGNED,
        *_DIVERGENCE,
        Measure(
            "reference_per_channel",
            "each channel against the reference's, once the lag is removed",
            columns=("channel", "correlation", "nrmse", "gain_db"),
            title="Channels",
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio, reference = case.load("audio", open_audio), case.load("reference", open_audio)
        yield Value("reference_duration_seconds", reference.duration_seconds)
        yield Value("reference_sample_rate", reference.sample_rate)
        yield Value("reference_channels", reference.channels)
        yield Value(
            "reference_duration_delta_seconds",
            abs(audio.duration_seconds - reference.duration_seconds),
        )
        audio.check_measurable()
        reference.check_measurable("the reference")
        ours, theirs = levels_of(case), reference_levels(case)
        delta = 20 * math.log10(ours.rms / theirs.rms) if ours.rms and theirs.rms else None
        yield value_or_missing("reference_rms_delta_db", delta, "one side is digital silence")
        reach = max(1.0, theirs.peak)
        outline = Series(
            "reference",
            theirs.envelope_seconds,
            low=theirs.envelope_low,
            high=theirs.envelope_high,
            file="reference",
        )
        yield Curve("Reference waveform", [outline], y_range=(-reach, reach), timeline=True)

        if (audio.sample_rate, audio.channels) != (reference.sample_rate, reference.channels):
            reason = (
                f"the audio has {layout_in_words(audio)} and the reference "
                f"{reference.channels} at {reference.sample_rate} Hz"
            )
            message = f"no samples were compared one by one: {reason}; fidelity converts the audio"
            yield Value("reference_pcm_exact", False)
            # Opus always decodes at 48 kHz, and a higher rate can hold all of the reference.
            holds_all = (
                audio.channels == reference.channels and audio.sample_rate > reference.sample_rate
            )
            yield Finding("waveform_not_compared", "notice" if holds_all else "warning", message)
            yield from (
                Missing(measure.path, reason) for measure in (*_STRICT, *_ALIGNED, *_DIVERGENCE)
            )
            return
        lag = case.derive(lag_of, self.max_lag_seconds)
        unaligned = case.derive(overlap_at, 0, self.divergence_dbfs)
        aligned = case.derive(overlap_at, lag or 0, self.divergence_dbfs)
        yield Value("reference_pcm_exact", case.derive(is_identical))
        yield from self._strict(audio, reference, unaligned)
        yield from self._aligned(audio, lag, aligned)
        if lag is not None:
            start, scores = max(0, -lag), [m.path for m in _ALIGNED if m.direction != "neither"]
            yield from not_compared(case, start, start + aligned.frames, lag, scores)
        yield from self._divergence(audio, reference, lag or 0, unaligned, aligned)

    def _strict(self, audio: Audio, reference: Audio, overlap: Overlap) -> Iterator[Evidence]:
        if audio.frames != reference.frames or audio.frames * audio.channels == 1:
            reason = (
                f"the audio has {counted(audio.frames, 'frame')} and the reference "
                f"{reference.frames:,}"
            )
            yield from (Missing(measure.path, reason) for measure in _STRICT)
        else:
            yield value_or_missing(
                "reference_waveform_correlation", overlap.correlation(), "one side is constant"
            )
            yield value_or_missing("reference_nrmse", overlap.nrmse(), "the reference is silent")

    def _aligned(self, audio: Audio, lag: int | None, overlap: Overlap) -> Iterator[Evidence]:
        if lag is None:
            reason = f"no lag within {self.max_lag_seconds:g} s makes the waveforms alike"
            yield from (Missing(measure.path, reason) for measure in _ALIGNED)
        else:
            gain, silent = overlap.gain(), "one side is silent or constant"
            yield Value("reference_lag_frames", lag)
            yield Value("reference_lag_seconds", lag / audio.sample_rate)
            yield value_or_missing(
                "reference_gain_db", decibels(abs(gain)) if gain else None, silent
            )
            yield value_or_missing(
                "reference_polarity_inverted", gain < 0 if gain else None, silent
            )
            yield value_or_missing("reference_aligned_correlation", overlap.correlation(), silent)
            yield value_or_missing("reference_aligned_residual", overlap.residual(), silent)
        gains = [overlap.gain(channel) for channel in range(audio.channels)]
        yield Table(
            "reference_per_channel",
            [
                {
                    "channel": channel,
                    "correlation": overlap.correlation(channel),
                    "nrmse": overlap.nrmse(channel),
                    "gain_db": decibels(abs(gain)) if gain else None,
                }
                for channel, gain in enumerate(gains)
            ],
        )

    def _divergence(
        self, audio: Audio, reference: Audio, lag: int, unaligned: Overlap, aligned: Overlap
    ) -> Iterator[Evidence]:
        def parting(frame: int | None, shift: int = 0) -> float:
            """Return the frame of the audio at which the two part; running out counts."""
            if frame is not None:
                return frame + shift
            same_end = audio.frames == reference.frames + shift or (
                shift and audio.frames == reference.frames
            )
            return math.inf if same_end else min(audio.frames, reference.frames + shift)

        difference = parting(unaligned.first_difference_frame)
        # Audio that loses a piece midway fits best at a lag, yet matches at none until then.
        divergence = parting(unaligned.first_divergence_frame)
        if lag and aligned.first_divergence_frame != max(0, -lag):
            divergence = max(divergence, parting(aligned.first_divergence_frame, lag))
        for path, frame, reason in (
            ("reference_first_difference_seconds", difference, "no sample differs"),
            ("reference_first_divergence_seconds", divergence, "the waveforms never diverge"),
        ):
            yield value_or_missing(
                path, frame / audio.sample_rate if frame < math.inf else None, reason
            )
        yield Value("reference_matching_seconds", min(divergence, audio.frames) / audio.sample_rate)
