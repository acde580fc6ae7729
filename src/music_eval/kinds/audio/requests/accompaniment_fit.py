"""Whether audio goes with the stem that it was asked to accompany."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Series, Switch, Take
from music_eval.dsp.hearing import FRAMES_PER_SECOND, HOPS_PER_FRAME, Hearing
from music_eval.dsp.moving import moving_mean
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.requests.accents import accents, has_onsets
from music_eval.kinds.audio.requests.matching import (
    MOST_ALIKE,
    WRONG_TEMPI,
    directions,
    pitch_products,
    shifted_product,
)
from music_eval.kinds.audio.requests.request import (
    MOST_DRAWN,
    Abstention,
    RequestMetric,
    audible,
    beyond_the_end,
    fit_evidence,
    fit_measures,
    guide_hearing,
    hearing_of,
    marks_where,
    not_followed,
)

# How far moving means reach to either side: in steps of onsets, and in frames.
_ONSET_REACH, _TREND_REACH = 2, 40
_CHROMA_REACH, _LOCAL_REACH = 5, 32
_TOGETHER = Switch(
    "Output and stem",
    [
        Take("Together", "audio", along=[Take("Stem", "accompanies")]),
        Take("Output alone", "audio"),
        Take("Stem alone", "accompanies"),
    ],
)


def _unit(values: Samples) -> Samples:
    scaled: Samples = values / max(float(np.linalg.norm(values)), 1e-9)
    return scaled


def _rhythm(heard: Hearing, frames: int) -> Samples:
    strength = moving_mean(accents(heard)[: frames * HOPS_PER_FRAME], _ONSET_REACH)
    return _unit(strength - moving_mean(strength, _TREND_REACH))


def _harmony(heard: Hearing, frames: int) -> Samples:
    return _unit(directions(heard.chroma[:frames], _CHROMA_REACH) * heard.sounding[:frames, None])


def _at_tempo(values: Samples, ratio: float) -> Samples:
    return values[(np.arange(len(values)) * ratio).astype(np.intp) % len(values)]


def _at_wrong_tempi(stem: Samples, played: Samples) -> FloatArray:
    return np.array([shifted_product(_at_tempo(stem, ratio), played, 0) for ratio in WRONG_TEMPI])


def _chance(pairs: dict[str, tuple[Samples, Samples]], rhythm_fit: float) -> float:
    """Return the best fit of the stem at another tempo, or in another key."""
    wrong = np.sum([_at_wrong_tempi(*pair) for pair in pairs.values()], axis=0)
    if "harmony" in pairs:
        stem, played = pairs["harmony"]
        # A stem that stays on one chord has the same harmony at any tempo.
        wrong = wrong[_at_wrong_tempi(stem, stem) < MOST_ALIKE]
        wrong = np.append(wrong, rhythm_fit + pitch_products(stem, played, [])[0, 1:])
    return float(wrong.max() / len(pairs))


class AccompanimentFit(RequestMetric):
    """The onsets and the pitch classes against those of ``accompanies``."""

    name = "accompaniment_fit"
    needs = ("accompanies", "audio")
    codes = (*RequestMetric.codes, "other_rhythm")
    measures = (
        *fit_measures(
            "Accompaniment",
            "correlation with the stem's onsets and pitch classes, as far as both have them",
            "the stem at another tempo, or transposed",
        ),
        Measure(
            "rhythm_fit",
            "correlation of the onsets, where both have any",
            direction="higher",
            caveat="parts that answer each other score low",
            title="Rhythmic fit",
        ),
        Measure(
            "harmony_fit",
            "correlation of the pitch classes, where both have notes",
            direction="higher",
            title="Harmonic fit",
        ),
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        yield _TOGETHER
        stem = guide_hearing(case, "accompanies", "the stem")
        heard = audible(hearing_of(case))
        yield beyond_the_end(stem.sounding, FRAMES_PER_SECOND, heard)
        frames = min(len(stem.level_db), len(heard.level_db))
        pairs = {}
        if has_onsets(stem) and has_onsets(heard):
            pairs["rhythm"] = _rhythm(stem, frames), _rhythm(heard, frames)
        if stem.is_pitched and heard.is_pitched:
            pairs["harmony"] = _harmony(stem, frames), _harmony(heard, frames)
        if not pairs:
            raise Abstention("the audio and the stem share neither onsets nor notes")
        fits = {name: shifted_product(*pair, 0) for name, pair in pairs.items()}
        yield from (Value(f"{name}_fit", fit) for name, fit in fits.items())
        fit, chance = float(np.mean(list(fits.values()))), _chance(pairs, fits.get("rhythm", 0.0))
        yield from fit_evidence(fit, chance)
        if fit <= chance:
            yield not_followed("the audio fits its stem", fit, chance, 0.0, heard.seconds)
        elif "rhythm" in fits and fits["rhythm"] <= _at_wrong_tempi(*pairs["rhythm"]).max():
            message = (
                "the notes go with the stem's, but the onsets do not fall together with its own"
            )
            yield Finding("other_rhythm", "notice", message)
        local = {
            name: moving_mean(frames * (one * other).reshape(frames, -1).sum(axis=1), _LOCAL_REACH)
            for name, (one, other) in pairs.items()
        }
        step, parted = 1 + frames // MOST_DRAWN, sum(local.values()) < 0
        yield Curve(
            "Fit to the stem",
            [Series(name, heard.times[:frames:step], row[::step]) for name, row in local.items()],
            y_label="correlation over 3 s",
            timeline=True,
            marks=marks_where(np.asarray(parted), FRAMES_PER_SECOND, "the parts clash"),
        )
