"""What the signal metrics of one case share."""

from __future__ import annotations

from music_eval.core.case import Case
from music_eval.core.measure import Measure
from music_eval.dsp.levels import Levels, measure_levels
from music_eval.formats.audio import Audio, open_audio

DOWNMIX_CANCELLED = Measure(
    "downmix_cancelled",
    "the channel mean cancels, so spectra come from the channels' mean power instead",
    type=bool,
)


def measurable_audio(case: Case, field: str = "audio") -> Audio:
    """Return a field's audio; raise `Unmeasurable` if it is empty or not finite."""
    audio = case.load(field, open_audio)
    audio.check_measurable(f"the {field}")
    return audio


def _levels(case: Case, field: str) -> Levels:
    return measure_levels(case.load(field, open_audio))


def levels_of(case: Case, field: str = "audio") -> Levels:
    """Return a field's whole-file levels, measured once per case."""
    return case.derive(_levels, field)
