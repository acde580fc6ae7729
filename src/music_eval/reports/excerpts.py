"""Short pieces of audio around findings, so that a page plays without its files."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import MusicEvalError
from music_eval.core.outcome import FindingData
from music_eval.dsp.resample import read_resampled
from music_eval.formats.audio import Audio, open_audio
from music_eval.formats.wav import wave_data, wave_header

BUDGET_BYTES = 12 << 20
_LEAD_SECONDS = 1.0
_LENGTH_SECONDS = 3.0
_HIGHEST_RATE_HZ = 24_000
_MOST_PER_CASE = 3


def playable_files(case: Case) -> list[str]:
    """Return the addresses of the files that a page offers in its player."""
    return [address for address, field in case.files().items() if field.playable]


def _encoded(audio: Audio, start_seconds: float) -> str:
    rate = min(max(audio.sample_rate, 8000), _HIGHEST_RATE_HZ)
    start = round(start_seconds * rate)
    stop = start + round(_LENGTH_SECONDS * rate)
    with np.errstate(all="ignore"):
        samples = np.nan_to_num(read_resampled(audio, rate, start, stop, mono=audio.channels > 2))
    channels, frames = samples.shape
    content = wave_header(frames, channels, rate) + wave_data(samples.T.clip(-1, 1))
    return base64.b64encode(content).decode()


class Excerpts:
    """Cuts excerpts until the budget is spent, and counts those that did not fit."""

    def __init__(self) -> None:
        self.room = BUDGET_BYTES
        self.left_out = 0

    def around(self, case: Case, findings: Sequence[FindingData]) -> list[dict[str, Any]]:
        """Return excerpts for a case's timed findings, failures first."""
        case = replace(case)  # a fresh memory, so that the audio is freed afterwards
        excerpts: list[dict[str, Any]] = []
        for found in sorted(findings, key=lambda found: found["severity"] != "failure"):
            moment = found.get("start_seconds")
            if moment is None or any(
                item["start_seconds"] <= moment < item["end_seconds"] for item in excerpts
            ):
                continue
            start = max(0.0, moment - _LEAD_SECONDS)
            sounds = {}
            if self.room > 0 and len(excerpts) < _MOST_PER_CASE:
                for name in playable_files(case):
                    with contextlib.suppress(MusicEvalError):  # the case already says why
                        sounds[name] = _encoded(case.load(name, open_audio), start)
                self.room -= sum(map(len, sounds.values()))
            if sounds and self.room >= 0:
                end = start + _LENGTH_SECONDS
                excerpts.append({"start_seconds": start, "end_seconds": end, "sounds": sounds})
            else:
                self.left_out += bool(playable_files(case))
        return excerpts
