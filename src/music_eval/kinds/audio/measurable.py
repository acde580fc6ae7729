"""What the signal metrics of one case share."""

from __future__ import annotations

from music_eval.core.case import Case
from music_eval.core.measure import Measure
from music_eval.dsp.interruptions import find_interruptions
from music_eval.dsp.levels import Levels, measure_levels
from music_eval.dsp.loops import Loop, longest_loop
from music_eval.dsp.spectrum import Spectrum, welch_spectrum
from music_eval.dsp.survey import WINDOW_SECONDS, Survey, survey_audio
from music_eval.io.audio import Audio, open_audio

# Sequenced music often repeats a bar for eight bars, and seldom for sixteen.
_STUCK_SECONDS, _STUCK_SHARE = 25.0, 0.6
_LOSSLESS_FLOATS = ("array", "wav", "flac", "aiff", "caf", "au")
DOWNMIX_CANCELLED = Measure(
    "downmix_cancelled",
    "the channel mean cancels, so spectra come from the channels' mean power instead",
    type=bool,
    title="Downmix cancelled",
)


def measurable_audio(case: Case, field: str = "audio") -> Audio:
    """Return a field's audio, once it is known to hold something to measure.

    Parameters
    ----------
    case : the case that a metric was given
    field : the name of a field that holds audio

    Returns
    -------
    The `Audio`, which the case's other metrics share.

    Raises
    ------
    Unmeasurable : the audio is empty, or has samples that are not finite
    """
    audio = case.load(field, open_audio)
    audio.check_measurable(f"the {field}")
    return audio


def is_lossy(audio: Audio) -> bool:
    """Return whether a file is in a format whose coder cuts the treble and overshoots."""
    return audio.encoding.format == "float" and audio.container not in _LOSSLESS_FLOATS


def _survey(case: Case, window_seconds: float) -> Survey:
    return survey_audio(case.load("audio", open_audio), window_seconds)


def survey_of(case: Case, window_seconds: float = WINDOW_SECONDS) -> Survey:
    """Return the levels of a case's non-empty audio at every scale, measured once."""
    return case.derive(_survey, window_seconds)


def _levels(case: Case, field: str) -> Levels:
    audio = case.load(field, open_audio)
    return survey_of(case).levels if field == "audio" and audio.frames else measure_levels(audio)


def levels_of(case: Case, field: str = "audio") -> Levels:
    """Return a field's whole-file levels, measured once per case."""
    return case.derive(_levels, field)


def _spectrum(case: Case) -> Spectrum:
    downmix = not survey_of(case).levels.downmix_cancels
    return welch_spectrum(case.load("audio", open_audio), downmix=downmix)


def spectrum_of(case: Case) -> Spectrum:
    """Return the spectrum of a case's non-empty audio, which every search for a fault shares."""
    return case.derive(_spectrum)


def _interruptions(case: Case) -> list[tuple[int, int]]:
    return find_interruptions(case.load("audio", open_audio), survey_of(case))


def interruptions_of(case: Case) -> list[tuple[int, int]]:
    """Return the holes in a case's audio, in frames."""
    return case.derive(_interruptions)


def _loop(case: Case) -> Loop | None:
    return longest_loop(case.load("audio", open_audio), survey_of(case))


def loop_of(case: Case) -> Loop | None:
    """Return the longest loop in a case's audio."""
    return case.derive(_loop)


def stuck_loop_of(case: Case) -> Loop | None:
    """Return the longest loop if a listener would call it stuck: it is long, or fills the clip."""
    loop, audio = loop_of(case), case.load("audio", open_audio)
    filling = max(_STUCK_SHARE * audio.duration_seconds, _STUCK_SECONDS / 2)
    return loop if loop and loop.seconds >= min(_STUCK_SECONDS, filling) else None
