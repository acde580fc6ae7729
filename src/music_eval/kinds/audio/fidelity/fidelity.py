"""How far a codec, a vocoder or a lower precision moved the sound from its reference."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Missing, Value, value_or_missing
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Image, Series, Switch, Take, View
from music_eval.dsp.distortion import CEILING_DB, sdr_db, si_sdr_db
from music_eval.dsp.spectral_distances import MelDistance, mel_distance
from music_eval.dsp.stft import Pair
from music_eval.kinds.audio.fidelity.aligned import ALIGNMENT_MEASURES, AlignedMetric, Comparison

_CAPPED = f"at most {CEILING_DB:g} dB, which identical audio gets"
_WAVEFORM = "compares waveforms, so it hardly sees lost treble and punishes inaudible phase shifts"
# Vocoders reach a mel distance of 0.7 to 1.7, and unrelated recordings 2.2 or more.
_ANEW_SI_SDR_DB, _ANEW_MEL = -3.0, 1.8
_MOMENT_SECONDS = 1.0
_PLAYED_SECONDS = 3.0
_PICTURE_ROWS = 40
_PICTURE_LOWEST_HZ = 40.0
_PICTURE_RANGE_DB = (0.0, 20.0)


def _worst_moment(pair: Pair, mel: MelDistance) -> Switch:
    """Return a player of the seconds around the largest difference, on the reference's clock."""
    rate = pair.reference.sample_rate
    seconds = (pair.start + mel.column_frames) / rate
    near = np.abs(seconds[:, None] - seconds) <= _MOMENT_SECONDS / 2
    worst = float(seconds[(near @ mel.absolute_db.mean(axis=1) / near.sum(axis=1)).argmax()])
    first, last = max(pair.start, -pair.lag) / rate, pair.stop / rate
    start = max(first, min(worst - _PLAYED_SECONDS / 2, last - _PLAYED_SECONDS))
    takes = [Take("Candidate", "audio", pair.lag / rate), Take("Reference", "reference")]
    return Switch("Worst moment", takes, start, min(last, start + _PLAYED_SECONDS))


def _views(pair: Pair, mel: MelDistance) -> Iterator[View]:
    rate, begin = pair.reference.sample_rate, pair.start + pair.lag
    yield _worst_moment(pair, mel)
    over_time = Series(
        "mel error", (begin + mel.column_frames) / rate, mel.absolute_db.mean(axis=1)
    )
    yield Curve("Error over time", [over_time], y_label="mean over bands (dB)", timeline=True)
    rows_hz = np.geomspace(_PICTURE_LOWEST_HZ, rate / 2, 2 * _PICTURE_ROWS + 1)[1::2]
    nearest = np.abs(rows_hz[:, None] - mel.centres_hz).argmin(axis=1)
    yield Image(
        "Error by time and band, from 0 to 20 dB",
        mel.absolute_db.T[nearest],
        x_range=(begin / rate, (begin + pair.frames) / rate),
        y_range=(_PICTURE_LOWEST_HZ, rate / 2),
        value_range=_PICTURE_RANGE_DB,
        y_label="Hz",
        y_log=True,
        timeline=True,
    )
    kilohertz = mel.centres_hz / 1000
    by_band = [
        Series("mean error", kilohertz, mel.absolute_db.mean(axis=0)),
        Series("level minus the reference's", kilohertz, mel.bias_db),
    ]
    yield Curve("Error by band", by_band, x_label="frequency (kHz)", y_label="dB")


class Fidelity(AlignedMetric):
    """How far the sound lies from its reference, as a waveform and as a mel spectrogram."""

    name = "fidelity"
    version = "1"
    codes = ("waveform_made_anew",)
    measures = (
        Measure(
            "mel_distance",
            "distance between the mel spectrograms of the audio and its reference, as "
            "descript-audio-codec's evaluation computes it; 0 for identical audio",
            direction="lower",
            caveat="no model of hearing; it depends on the level and the sample rate",
            headline=True,
            title="Mel distance",
            margin=0.05,
        ),
        Measure(
            "si_sdr_db",
            f"scale-invariant signal-to-distortion ratio, which ignores gain; {_CAPPED}",
            unit="dB",
            direction="higher",
            caveat=_WAVEFORM,
            headline=True,
            title="SI-SDR",
            margin=1.0,
        ),
        Measure(
            "sdr_db",
            f"signal-to-distortion ratio: the reference's energy over the error's; {_CAPPED}",
            unit="dB",
            direction="higher",
            caveat=_WAVEFORM,
            title="SDR",
        ),
        *ALIGNMENT_MEASURES,
    )

    def runs_by_default(self, case: Case) -> bool:
        return not case.is_context("audio")

    def distances(self, comparison: Comparison) -> Iterator[Evidence]:
        pair, sums = comparison.pair, comparison.sums
        mel = None if comparison.is_equal else mel_distance(pair)
        yield Value("mel_distance", mel.value if mel else 0.0)
        if mel:
            yield from _views(pair, mel)
        if (plain := sdr_db(sums)) is None:
            yield from (
                Missing(path, "the reference is silent") for path in ("si_sdr_db", "sdr_db")
            )
            return
        scaled = si_sdr_db(sums, pair.frames * pair.reference.channels)
        yield value_or_missing("si_sdr_db", scaled, "one side is silent or constant")
        yield Value("sdr_db", plain)
        if mel and scaled is not None and scaled <= _ANEW_SI_SDR_DB and mel.value <= _ANEW_MEL:
            message = (
                f"SI-SDR is {scaled:.0f} dB, yet the mel distance is only {mel.value:.2f}: the "
                "waveform was made anew, as by a vocoder, so judge it by the mel distance"
            )
            yield Finding("waveform_made_anew", "notice", message)
