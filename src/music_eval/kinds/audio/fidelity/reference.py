"""What the metrics that hold audio against its reference work out once for a case.

The functions that take a case are meant for ``case.derive``.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from music_eval.core.case import Case
from music_eval.core.evidence import LeftOut
from music_eval.core.options import Option
from music_eval.dsp.alignment import Overlap, compare_at_lag, estimate_lag, same_samples
from music_eval.dsp.conversion import converted, share_lost
from music_eval.dsp.levels import Levels, measure_levels
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.dsp.units import amplitude_of
from music_eval.io.audio import Audio, open_audio
from music_eval.kinds.audio.measurable import levels_of

DIVERGENCE_DBFS = -60.0
_LONGEST_LAG_SECONDS = 30
# Codecs and vocoders work in whole blocks, so their output ends a little early or late.
_SLACK_SECONDS = 0.1
_SLACK_SHARE = 0.1
MAX_LAG_SECONDS = Option(
    1.0, "how far to look for a lag, either way", above=0, maximum=_LONGEST_LAG_SECONDS
)


def is_identical(case: Case) -> bool:
    """Return whether the audio has its reference's rate, shape and samples."""
    return same_samples(case.load("audio", open_audio), case.load("reference", open_audio))


def reference_levels(case: Case) -> Levels:
    """Return the reference's levels, which identical audio shares."""
    return levels_of(case, "audio" if case.derive(is_identical) else "reference")


def comparable_audio(case: Case) -> Audio:
    """Return the audio at the reference's rate and channels, as far as any lag can reach."""
    audio, reference = case.load("audio", open_audio), case.load("reference", open_audio)
    reach = reference.frames + reference.frames_in(_LONGEST_LAG_SECONDS)
    return converted(audio, reference.sample_rate, reference.speakers, reach)


def overlap_at(case: Case, lag: int, divergence_dbfs: float) -> Overlap:
    """Return the sums over the frames that the two sides share at a lag."""
    if not lag and case.derive(is_identical):
        return Overlap.with_itself(levels_of(case))
    audio, reference = case.derive(comparable_audio), case.load("reference", open_audio)
    return compare_at_lag(audio, reference, lag, amplitude_of(divergence_dbfs))


def lag_of(case: Case, max_seconds: float) -> int | None:
    """Return how many of the reference's frames the audio is late; None if no lag fits."""
    if case.derive(overlap_at, 0, DIVERGENCE_DBFS).first_difference_frame is None:
        return 0
    audio, reference = case.derive(comparable_audio), case.load("reference", open_audio)
    ours = levels_of(case) if audio is case.load("audio", open_audio) else measure_levels(audio)
    powers = ours.channel_mean_squares * reference_levels(case).channel_mean_squares
    return estimate_lag(audio, reference, int(powers.argmax()), max_seconds)


def slack_seconds(reference: Audio) -> float:
    """Return by how much a faithful copy's ends may differ from its reference's."""
    return min(_SLACK_SECONDS, _SLACK_SHARE * reference.duration_seconds)


def _share_outside(case: Case, field: str, start_seconds: float, end_seconds: float) -> float:
    return sound_share_outside(case.load(field, open_audio), start_seconds, end_seconds)


def _share_lost(case: Case) -> float:
    return share_lost(case.load("audio", open_audio), case.derive(comparable_audio))


def not_compared(
    case: Case, start: int, stop: int, lag: int, paths: Sequence[str]
) -> Iterator[LeftOut]:
    """Yield the sound that lies outside these frames of the reference, or outside its format."""
    reference = case.load("reference", open_audio)
    if share := case.derive(_share_lost):
        what = "the audio has sound for which the reference has no channel or too low a rate"
        yield LeftOut(share, what, paths)
    slack = slack_seconds(reference)
    for field, shift in (("audio", lag), ("reference", 0)):
        first, last = ((frame + shift) / reference.sample_rate for frame in (start, stop))
        seconds = case.load(field, open_audio).duration_seconds
        first, last = first if first > slack else 0.0, last if seconds - last > slack else seconds
        if first or last < seconds:
            what = (
                f"of the {field}'s {seconds:.3f} s, only {first:.3f} to {last:.3f} s are compared"
            )
            yield LeftOut(case.derive(_share_outside, field, first, last), what, paths)
