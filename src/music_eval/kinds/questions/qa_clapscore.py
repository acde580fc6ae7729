"""MusTBench's CLAPScore: a description against the audio around the time that was asked about."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, values
from music_eval.core.measure import Measure
from music_eval.dsp.resample import read_resampled
from music_eval.kinds.audio.learned.base import WINDOW_CODES, checkpoint_option
from music_eval.kinds.audio.learned.clap_alignment import FUSED, ClapModel
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.questions.official import official_reading, seconds_in
from music_eval.kinds.questions.question import parse_question
from music_eval.kinds.questions.reading import read_reply
from music_eval.models.windows import is_silent

_REACH_SECONDS = 10.0
_CAVEAT = "the official scorer crops at random, so its figures vary around this one"


class QaClapscore(ClapModel):
    """CLAP's cosine of a description and the 20 s around the queried time, with fixed crops."""

    name = "qa_clapscore"
    needs = ("question",)
    reads = ("response", "audio")
    codes = WINDOW_CODES
    measures = (
        Measure(
            "clapscore",
            "cosine of the audio and the description, as we read the reply; 0 if unanswered",
            direction="higher",
            caveat=_CAVEAT,
            headline=True,
            title="CLAPScore",
        ),
        Measure(
            "official_clapscore",
            "cosine of the audio and the description, as the official scorer reads the reply",
            direction="higher",
            caveat=_CAVEAT,
            title="Official CLAPScore",
        ),
        Measure(
            "clip_start_seconds",
            "where the scored clip starts",
            unit="s",
            setting=True,
            title="Clip start",
        ),
        Measure(
            "clip_end_seconds",
            "where the scored clip ends; past the audio, it is silence",
            unit="s",
            setting=True,
            title="Clip end",
        ),
    )

    checkpoint = checkpoint_option(FUSED)

    def covers(self, case: Case) -> bool:
        return str(case.get("question", {}).get("task")).strip().upper() == "TAD"

    def measure(self, case: Case) -> Iterator[Evidence]:
        question, reply = parse_question(case["question"]), case.get("response", "")
        moment = seconds_in(
            "".join(re.split(r"\bat\b", question.text, maxsplit=1, flags=re.IGNORECASE)[1:])
        )
        if moment is None:
            raise Unmeasurable('the question names no time after "at"')
        start, end = max(0.0, moment - _REACH_SECONDS), moment + _REACH_SECONDS
        first, last = round(start * self.rate_hz), round(end * self.rate_hz)
        heard = read_resampled(measurable_audio(case), self.rate_hz, first, last, mono=True)[0]
        if is_silent(heard):
            yield Finding("silent_window", "warning", "the audio is silent around the queried time")
        readings = {
            "clapscore": read_reply(question, reply)[0],
            "official_clapscore": official_reading(question, reply),
        }
        model = self.model()
        clip = np.pad(heard, (0, last - first - len(heard))).astype(np.float32)
        (sound,) = model.run("audio", [clip])
        scores = {
            key: float(sound @ model.run("texts", [text])[0]) if text else 0.0
            for key, text in readings.items()
        }
        yield from values({**scores, "clip_start_seconds": start, "clip_end_seconds": end})
