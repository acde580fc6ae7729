"""The base of the metrics that convert and align audio before they measure its distance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Value, value_or_missing
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.dsp.conversion import layout_in_words
from music_eval.dsp.distortion import pair_sums
from music_eval.dsp.spectral_distances import short_mel_distance
from music_eval.dsp.stft import Pair
from music_eval.io.audio import Audio
from music_eval.kinds.audio.fidelity.reference import (
    DIVERGENCE_DBFS,
    MAX_LAG_SECONDS,
    comparable_audio,
    lag_of,
    not_compared,
    overlap_at,
    slack_seconds,
)
from music_eval.kinds.audio.measurable import measurable_audio

# Below this correlation a lag may be chance, as after a vocoder that invents its own phases.
_SURE_CORRELATION = 0.9
_TRIAL_SECONDS = 10.0
_CLEARLY_WORSE = 1.02

ALIGNMENT_MEASURES = (
    Measure(
        "lag_seconds",
        "the lag that was removed: how much later the audio is than its reference",
        unit="s",
        caveat="one lag in whole frames for the file; drift is not followed",
        title="Removed lag",
    ),
    Measure(
        "compared_seconds",
        "the length of the part of the reference that was compared",
        unit="s",
        title="Compared length",
    ),
)


@dataclass(frozen=True)
class Comparison:
    """The frames to compare, and their `pair_sums` over all channels."""

    pair: Pair
    sums: FloatArray

    @property
    def is_equal(self) -> bool:
        return not self.sums[-1]


def _shared_frames(audio: Audio, reference: Audio, lag: int) -> Pair:
    return Pair(audio, reference, max(0, -lag), min(reference.frames, audio.frames - lag), lag)


def _believable_lag(case: Case, max_seconds: float) -> int | None:
    """Return the waveforms' lag, unless they are unlike and it moves the spectra apart."""
    lag = case.derive(lag_of, max_seconds)
    if not lag:
        return lag
    overlap = case.derive(overlap_at, lag, DIVERGENCE_DBFS)
    if abs(overlap.correlation() or 0) >= _SURE_CORRELATION:
        return lag
    pair = _shared_frames(case.derive(comparable_audio), measurable_audio(case, "reference"), lag)
    trim = max(0, pair.frames - pair.reference.frames_in(_TRIAL_SECONDS)) // 2
    middle = replace(pair, start=pair.start + trim, stop=pair.stop - trim)
    moved, unmoved = short_mel_distance(middle), short_mel_distance(replace(middle, lag=0))
    return lag if moved <= _CLEARLY_WORSE * unmoved else None


def _against_silence(reference: Audio, start: int, stop: int) -> FloatArray:
    """Return the `pair_sums` of silence and a stretch of the reference."""
    sums = np.zeros(6)
    for first in range(start, stop, reference.block_frames):
        block = reference.read(first, min(first + reference.block_frames, stop), dtype=np.float64)
        sums += pair_sums(np.zeros_like(block), block)
    return sums


def _comparison(case: Case, lag: int) -> Comparison:
    """Compare what both sides hold. What a clearly shorter file lacks counts as silence."""
    original, reference = measurable_audio(case), measurable_audio(case, "reference")
    audio, rate = case.derive(comparable_audio), reference.sample_rate
    if audio is not original:
        message = (
            f"the audio has {layout_in_words(original)}, and was converted to the reference's "
            f"{layout_in_words(reference)} to be compared"
        )
        case.notice("audio", Finding("converted_to_reference", "notice", message))
    pair = _shared_frames(audio, reference, lag)
    sums = case.derive(overlap_at, lag, DIVERGENCE_DBFS).sums.sum(axis=1)
    slack = slack_seconds(reference)
    lost = reference.duration_seconds - original.duration_seconds
    left_out = (reference.frames - pair.frames) / rate
    if lost > slack:
        sums += _against_silence(reference, 0, pair.start)
        sums += _against_silence(reference, pair.stop, reference.frames)
        pair = replace(pair, start=0, stop=reference.frames)
        message = f"the audio lacks {left_out:.3f} s of its reference; that counts as silence"
        case.notice("audio", Finding("shorter_than_reference", "notice", message))
    elif left_out > slack:
        # A delay in a file of unchanged length pushes out at one end what it adds at the other.
        message = (
            f"once the lag of {lag / rate:.3f} s is removed, the audio lacks {left_out:.3f} s of "
            "its reference, which are not compared"
        )
        case.notice("audio", Finding("partly_compared", "notice", message))
    if (excess := -lost - lag / rate) > slack + max(-lag, 0) / rate:
        message = f"the last {excess:.3f} s of the audio outlast its reference and are not compared"
        case.notice("audio", Finding("longer_than_reference", "notice", message))
    return Comparison(pair, sums)


class AlignedMetric(Metric):
    """A distance from the reference. Subclasses write `distances`."""

    needs = ("audio", "reference")
    reads = ()
    revision_of_findings = 1
    align = Option(True, "remove a constant lag first; false compares as papers do")
    max_lag_seconds = MAX_LAG_SECONDS

    def distances(self, comparison: Comparison) -> Iterator[Evidence]:
        raise NotImplementedError

    def measure(self, case: Case) -> Iterator[Evidence]:
        measurable_audio(case)
        rate = measurable_audio(case, "reference").sample_rate
        lag = case.derive(_believable_lag, self.max_lag_seconds) if self.align else 0
        comparison = case.derive(_comparison, lag or 0)
        yield from self.distances(comparison)
        pair, scores = comparison.pair, [m.path for m in self.measures if m.direction != "neither"]
        yield from not_compared(case, pair.start, pair.stop, pair.lag, scores)
        if self.align:
            reason = (
                f"no lag within {self.max_lag_seconds:g} s makes the waveforms alike, "
                "so none was removed"
            )
            yield value_or_missing("lag_seconds", None if lag is None else lag / rate, reason)
        yield Value("compared_seconds", pair.frames / rate)
