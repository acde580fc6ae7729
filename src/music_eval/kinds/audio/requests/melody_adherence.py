"""Whether audio plays the melody that was asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Lanes, Spans
from music_eval.dsp.hearing import FRAMES_PER_SECOND, MIDDLE_C
from music_eval.dsp.moving import moving_mean
from music_eval.io.audio import Audio
from music_eval.io.keys import PITCH_CLASSES
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.audio.requests import matching, papers
from music_eval.kinds.audio.requests.matching import PitchFits, directions
from music_eval.kinds.audio.requests.request import (
    Abstention,
    RequestMetric,
    beyond_the_end,
    fit_measures,
    frame_at,
    guide_hearing,
    guide_switch,
    hearing_of,
    marks_where,
    pitched,
)

_REACH, _PARTED_REACH, _PARTED_FIT = 1, 10, 0.15
# Above this share of a guide's notes under middle C, the melody is sought there too.
_LOW_SHARE = 0.5
_MOST_DRAWN_FRAMES = 8000
# A note's third partial is heard as its fifth, at about this share of its strength.
_FIFTH, _THIRD_PARTIAL = 7, 0.25


def _piano_roll(notes: Sequence[tuple[float, float, float]]) -> tuple[Samples, bool]:
    """Return the pitch classes that notes hold at each frame, and whether the notes are low."""
    starts, ends, pitches = np.array(notes).T
    roll = np.zeros((frame_at(ends.max()) + 1, 12), np.float32)
    for start, end, pitch in notes:
        roll[frame_at(start) : max(frame_at(end), frame_at(start) + 1), round(pitch) % 12] = 1
    return roll, np.average(pitches < MIDDLE_C - 0.5, weights=ends - starts) > _LOW_SHARE


def _guide_roll(case: Case) -> tuple[Samples, bool]:
    heard = pitched(guide_hearing(case, "melody", "the guide"), "the guide")
    is_low = heard.treble.sum(dtype=np.float64) < 0.2 * heard.chroma.sum(dtype=np.float64)
    return (heard.chroma if is_low else heard.treble) * heard.sounding[:, None], is_low


def _strongest(name: str, rows: Samples) -> Spans:
    """Return the runs of the strongest pitch class."""
    step = 1 + len(rows) // _MOST_DRAWN_FRAMES
    rows = rows[::step]
    lanes: IntArray = np.where(rows.max(axis=1) > 0.4, rows.argmax(axis=1), -1)
    starts = np.flatnonzero(np.diff(lanes, prepend=-2))
    edges = np.stack([starts, np.append(starts[1:], len(lanes))]) * step / FRAMES_PER_SECOND
    begins, ends = edges[:, lanes[starts] >= 0]
    return Spans(name, begins, ends, 11 - lanes[starts][lanes[starts] >= 0])


class MelodyAdherence(RequestMetric):
    """The upper pitch classes against ``melody``, which is guide audio or notes."""

    name = "melody_adherence"
    needs = ("melody", "audio")
    codes = (*RequestMetric.codes, "other_key")
    measures = (
        *fit_measures(
            "Melody",
            "correlation of the pitch classes with the melody's, while it sounds",
            "transposed, or shifted in time",
        ),
        *matching.TRANSPOSITION,
        Measure(
            "chroma_cosine",
            "MusicGen's measure: share of frames with the guide audio's strongest pitch class",
            direction="higher",
            pooled=True,
            title="Chroma cosine",
        ),
        Measure(
            "melody_accuracy",
            "MuseControlLite's measure: the same share above middle C, in shorter frames",
            direction="higher",
            caveat="silent frames count, and shared chords alone raise it",
            title="Melody accuracy",
        ),
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        melody, heard = case.load("melody"), hearing_of(case)
        if isinstance(melody, Audio):
            yield guide_switch("melody", "Melody guide")
        roll, is_low = _guide_roll(case) if isinstance(melody, Audio) else _piano_roll(melody.items)
        asked = directions(roll, _REACH)
        weights = np.linalg.norm(asked, axis=1)
        if not weights[: len(heard.chroma)].any():
            raise Abstention("the melody has no note within the length of the audio")
        yield beyond_the_end(weights, FRAMES_PER_SECOND, heard)
        if isinstance(melody, Audio):  # the papers count outputs without notes too
            same, frames = papers.chroma_cosine(measurable_audio(case), melody)
            yield Value("chroma_cosine", same / frames, (same, frames))
            yield Value("melody_accuracy", papers.melody_accuracy(measurable_audio(case), melody))
        pitched(heard)
        classes = (heard.chroma if is_low else heard.treble).astype(np.float32)
        if not isinstance(melody, Audio):  # guide audio has such partials too
            classes -= _THIRD_PARTIAL * np.roll(classes, _FIFTH, axis=1)
        played = directions(classes, _REACH)
        asked, weights, played = asked[: len(played)], weights[: len(played)], played[: len(asked)]
        products = matching.pitch_products(asked, played, matching.wrong_shifts(asked))
        yield from PitchFits(products / weights.sum()).evidence("melody", heard.seconds)
        agreement, presence = moving_mean(
            np.stack([np.einsum("ij,ij->i", asked, played), weights]), _PARTED_REACH
        )
        parted = (agreement < _PARTED_FIT * presence) & (presence > 0.3)
        yield Lanes(
            "Melody",
            [
                replace(_strongest("heard", played), tone="muted"),
                replace(_strongest("requested", asked), style="outline"),
            ],
            PITCH_CLASSES[::-1],
            timeline=True,
            marks=marks_where(parted, FRAMES_PER_SECOND, "the melody is not heard"),
        )
