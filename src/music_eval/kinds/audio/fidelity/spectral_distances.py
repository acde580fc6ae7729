"""The other spectral distances that papers on codecs and vocoders print."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import Evidence, Finding, Missing, Value
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.text import listed_names
from music_eval.dsp.distortion import sdr_db
from music_eval.dsp.spectral_distances import (
    log_spectral_distance,
    multi_resolution_stft,
    multiscale_mel_distance,
    stft_distance,
)
from music_eval.dsp.stft import Pair
from music_eval.kinds.audio.fidelity.aligned import ALIGNMENT_MEASURES, AlignedMetric, Comparison

_DISTANCES = (
    Measure(
        "mrstft",
        "multi-resolution STFT distance from the reference, as auraloss computes it",
        direction="lower",
        headline=True,
        title="Multi-resolution STFT distance",
    ),
    Measure(
        "stft",
        "STFT distance from the reference, as descript-audio-codec computes it",
        direction="lower",
        headline=True,
        title="STFT distance",
    ),
    Measure(
        "mel_multiscale",
        "mel distance from the reference over seven window lengths, as descript-audio-codec is "
        "trained with",
        direction="lower",
        caveat="papers call both this and fidelity.mel_distance the mel distance",
        headline=True,
        title="Multi-scale mel distance",
    ),
    Measure(
        "lsd",
        "log-spectral distance of the channels' mean from the reference's, as ssr_eval computes it",
        direction="lower",
        caveat="in bels, a tenth of the figure in dB; nearly empty bands weigh heavily",
        headline=True,
        title="Log-spectral distance",
    ),
)
_NAMES = tuple(measure.path for measure in _DISTANCES)
_FUNCTIONS = {
    "mrstft": multi_resolution_stft,
    "stft": stft_distance,
    "mel_multiscale": multiscale_mel_distance,
}


def _lsd(pair: Pair) -> Iterator[Evidence]:
    distance, silent_share = log_spectral_distance(pair)
    if silent_share == 1:
        yield Missing("lsd", "the reference's channels cancel, and this distance takes their mean")
        return
    yield Value("lsd", distance)
    if silent_share:
        message = (
            f"{silent_share:.2%} of the reference is digital silence, which lsd scores as 12 "
            "whatever the audio holds there"
        )
        yield Finding("lsd_counts_silence", "notice", message)


class _DistanceNames(Option[str]):
    def parse(self, value: object, name: str) -> str:
        """Return the names in one order, so that equal choices have equal signatures."""
        chosen = listed_names(super().parse(value, name)) or [""]
        if unknown := [word for word in chosen if word not in _NAMES]:
            hint = suggestion(unknown[0], _NAMES)
            raise UsageError(f"{name} takes {', '.join(_NAMES)}, found {quoted(unknown[0])}{hint}")
        return ",".join(known for known in _NAMES if known in chosen)


class SpectralDistances(AlignedMetric):
    """Four spectral distances from the reference, each as its source computes it."""

    name = "spectral_distances"
    version = "1"
    only = _DistanceNames(",".join(_NAMES), "the distances to compute, with commas between them")
    codes = ("lsd_counts_silence",)
    measures = (*_DISTANCES, *ALIGNMENT_MEASURES)

    def distances(self, comparison: Comparison) -> Iterator[Evidence]:
        for path in self.only.split(","):
            if comparison.is_equal:
                yield Value(path, 0.0)
            elif path in ("mrstft", "lsd") and sdr_db(comparison.sums) is None:
                yield Missing(path, "the reference is silent, and this distance is relative to it")
            elif path in _FUNCTIONS:
                yield Value(path, _FUNCTIONS[path](comparison.pair))
            else:
                yield from _lsd(comparison.pair)
