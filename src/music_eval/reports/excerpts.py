"""Pieces of audio inside a page, so that it plays without its files."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypedDict

import numpy as np

from music_eval.core.extras import is_installed
from music_eval.core.outcome import FindingData
from music_eval.core.views import ViewData
from music_eval.dsp.resample import read_resampled
from music_eval.io.audio import Audio
from music_eval.io.wav import wave_data, wave_header

BUDGET_BYTES = 12 << 20
_LEAD_SECONDS = 1.5
_LENGTH_SECONDS = 5.0
_LEAST_TAIL_SECONDS = 1.0
_WHOLE_CLIP_SECONDS = 10.0
_MOST_PER_CASE = 3
_WAVE_RATES_HZ = (8000, 24_000)
# MP3 plays in every browser and, unlike Ogg, gives the same bytes each time.
_MP3_RATES_HZ = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_MP3_COMPRESSION = 0.7  # 112 kbit/s from 32 kHz on, and 56 kbit/s below
_SHORTEST_STEM_LETTERS = 4


class Excerpt(TypedDict):
    start_seconds: float
    end_seconds: float
    type: str  # a media type
    data: str  # base64


def _stems(text: str) -> set[str]:
    words = re.findall(rf"[a-z]{{{_SHORTEST_STEM_LETTERS},}}", text)
    return {word[:_SHORTEST_STEM_LETTERS] for word in words}


def _related_moments(
    found: FindingData, findings: Sequence[FindingData], views: Sequence[ViewData]
) -> Iterator[float]:
    stems = _stems(f"{found['code']} {found['message'].partition('=')[0]}")
    timed = [f for f in findings if "start_seconds" in f and f["source"] == found["source"]]
    yield from (other["start_seconds"] for other in timed if stems & _stems(other["code"]))
    if found["severity"] == "failure":
        yield from (other["start_seconds"] for other in timed if other["severity"] == "warning")
    for view in views:
        if view.get("metric") == found["source"] and view.get("start_seconds") is not None:
            yield view["start_seconds"]


def with_listening_times(
    findings: Sequence[FindingData], views: Sequence[ViewData] = ()
) -> list[dict[str, object]]:
    """Return the findings, of which those without a time may gain ``listen_seconds``.

    A gate's failure has no time, but its metric has often found the place: ``dropout_limit``
    is heard where ``dropout_detected`` is, and another where the metric's own player starts.
    """
    placed: list[dict[str, object]] = list(map(dict, findings))
    for found, own in zip(findings, placed, strict=True):
        if "start_seconds" not in found:
            moment = next(_related_moments(found, findings, views), None)
            own.update({} if moment is None else {"listen_seconds": moment})
    return placed


def finding_moments(findings: Iterable[dict[str, Any]]) -> list[float]:
    """Return where the findings of `with_listening_times` are played from."""
    return [found.get("listen_seconds", found.get("start_seconds", 0.0)) for found in findings]


def _spans(moments: Sequence[float], duration_seconds: float) -> list[tuple[float, float]]:
    """Return a short clip whole, or else a few spans around the first moments."""
    if duration_seconds <= _WHOLE_CLIP_SECONDS:
        return [(0.0, duration_seconds)]
    spans: list[tuple[float, float]] = []
    for moment in moments or [0.0]:
        is_held = any(start <= moment < end - _LEAST_TAIL_SECONDS for start, end in spans)
        if not is_held and len(spans) < _MOST_PER_CASE:
            start = max(0.0, min(moment - _LEAD_SECONDS, duration_seconds - _LENGTH_SECONDS))
            spans.append((start, start + _LENGTH_SECONDS))
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def _writes_mp3() -> bool:
    if not is_installed("soundfile"):
        return False
    import soundfile

    return "MP3" in soundfile.available_formats()


def _mp3(samples: Any, rate: int) -> bytes:
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(
        buffer,
        samples,
        rate,
        format="MP3",
        bitrate_mode="CONSTANT",
        compression_level=_MP3_COMPRESSION,
    )
    return buffer.getvalue()


class Excerpts:
    """Cuts excerpts until the budget is spent, and counts the cases that got none."""

    def __init__(self) -> None:
        self._room = BUDGET_BYTES
        self._compress = _writes_mp3()
        self.embedded = self.left_out = 0

    @property
    def has_room(self) -> bool:
        return self._room > 0

    def _rate(self, audio: Audio) -> int:
        if self._compress:
            return next((r for r in _MP3_RATES_HZ if r >= audio.sample_rate), _MP3_RATES_HZ[-1])
        return min(max(audio.sample_rate, _WAVE_RATES_HZ[0]), _WAVE_RATES_HZ[1])

    def _excerpt(self, audio: Audio, start_seconds: float, end_seconds: float) -> Excerpt | None:
        rate = self._rate(audio)
        start, stop = round(start_seconds * rate), round(end_seconds * rate)
        with np.errstate(all="ignore"):
            planar = read_resampled(audio, rate, start, stop, mono=audio.channels > 2)
        samples = np.nan_to_num(planar).T.clip(-1, 1)
        frames, channels = samples.shape
        if not frames:
            return None
        if self._compress:
            content = _mp3(samples, rate)
        else:
            content = wave_header(frames, channels, rate) + wave_data(samples)
        return {
            "start_seconds": start / rate,
            "end_seconds": (start + frames) / rate,
            "type": "audio/mpeg" if self._compress else "audio/wav",
            "data": base64.b64encode(content).decode(),
        }

    def cut(self, sounds: Sequence[Audio | None], moments: Sequence[float]) -> list[list[Excerpt]]:
        """Return the same spans of each of a case's sounds. `moments` come in order of weight."""
        spans = _spans(moments, max((a.duration_seconds for a in sounds if a), default=0.0))
        cuts = [
            [
                own
                for span in spans
                if audio and self.has_room and (own := self._excerpt(audio, *span))
            ]
            for audio in sounds
        ]
        self._room -= sum(len(excerpt["data"]) for own in cuts for excerpt in own)
        if self._room < 0:
            self.left_out += 1
            return [[] for _ in sounds]
        self.embedded += any(cuts)
        return cuts

    def note(self, noun: str) -> str:
        """Return what to tell the reader if some cases had no room."""
        if not self.left_out:
            return ""
        remedy = "" if self._compress else " With soundfile installed, several times as many fit."
        return f"Audio is embedded for the first {self.embedded:,} {noun}(s) only.{remedy}"


def advice_for(excerpts: Excerpts | None) -> str:
    """Return what a player adds when it cannot reach a sound."""
    return "" if excerpts else "--embed-audio puts excerpts into the page."
