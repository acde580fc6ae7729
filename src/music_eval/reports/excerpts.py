"""Pieces of audio inside a page, so that it plays without its files."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from music_eval.core.extras import is_installed
from music_eval.core.views import ViewData
from music_eval.core.wording import counted
from music_eval.dsp.resample import read_resampled
from music_eval.io.audio import Audio
from music_eval.io.wav import wave_data, wave_header
from music_eval.reports.moments import Moment, file_address, switch_takes
from music_eval.reports.sound_files import SoundFile

BUDGET_BYTES = 12 << 20
_LEAD_SECONDS = 1.5
_LENGTH_SECONDS = 5.0
_LEAST_TAIL_SECONDS = 1.0
_WHOLE_CLIP_SECONDS = 10.0
_LONGEST_SECONDS = 12.0
_MOST_PER_CASE = 4
_WAVE_RATES_HZ = (8000, 24_000)
# MP3 plays in every browser and, unlike Ogg, gives the same bytes each time.
_MP3_RATES_HZ = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_MP3_COMPRESSION = 0.7  # 112 kbit/s from 32 kHz on, and 56 kbit/s below

Span = tuple[float, float]


class Excerpt(TypedDict):
    start_seconds: float
    end_seconds: float
    type: str  # a media type
    data: str  # base64


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier = merged.pop()
            start, end = earlier[0], max(end, earlier[1])
        merged.append((start, end))
    return merged


def _spans(moments: Sequence[Moment], duration_seconds: float) -> list[Span]:
    """Return a short clip whole, or else a few spans around the first moments."""
    if duration_seconds <= _WHOLE_CLIP_SECONDS:
        return [(0.0, duration_seconds)]
    spans: list[Span] = []
    for first, last, _ in moments or [Moment(0.0, 0.0)]:
        is_held = any(start <= first < end - _LEAST_TAIL_SECONDS for start, end in spans)
        start = max(0.0, min(first - _LEAD_SECONDS, duration_seconds - _LENGTH_SECONDS))
        end = min(max(start + _LENGTH_SECONDS, last), start + _LONGEST_SECONDS)
        if is_held:
            spans = [(a, max(b, min(last, end)) if a <= first < b else b) for a, b in spans]
        elif len(spans) < _MOST_PER_CASE:
            spans.append((start, end))
    return _merged(spans)


def _spans_in(sound: SoundFile, spans: Sequence[Span], views: Sequence[ViewData]) -> list[Span]:
    """Return the case's spans in one file, with the places from which switches play them."""
    found = [] if sound.is_outside else list(spans)
    for view, take in switch_takes(views):
        if file_address(take["file"]) == sound.address:
            first, last = view["start_seconds"] or 0.0, view["end_seconds"] or math.inf
            lag, stretch = take["lag_seconds"], take.get("stretch", 1.0)
            found += [
                (max(0.0, lag + stretch * max(start, first)), lag + stretch * min(end, last))
                for start, end in spans
                if start < last and first < end
            ]
    return _merged(span for span in found if span[0] < span[1])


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

    def cut(
        self,
        sounds: Mapping[SoundFile, Audio | None],
        moments: Sequence[Moment],
        views: Sequence[ViewData] = (),
    ) -> dict[SoundFile, list[Excerpt]]:
        """Return the same passages of each of a case's sounds. The weightiest moment is first."""
        opened = {sound: audio for sound, audio in sounds.items() if audio}
        lengths = (audio.duration_seconds for s, audio in opened.items() if not s.is_outside)
        spans = _spans(moments, max(lengths, default=0.0))
        cuts = {
            sound: [
                excerpt
                for span in _spans_in(sound, spans, views)
                if (excerpt := self._excerpt(audio, *span))
            ]
            for sound, audio in opened.items()
        }
        self._room -= sum(len(excerpt["data"]) for cut in cuts.values() for excerpt in cut)
        if self._room < 0:
            self.left_out += 1
            return {}
        self.embedded += any(cuts.values())
        return cuts

    def note(self, noun: str) -> str:
        """Return what to tell the reader if some cases had no room."""
        if not self.left_out:
            return ""
        remedy = "" if self._compress else " With soundfile installed, several times as many fit."
        return f"Audio is embedded for the first {counted(self.embedded, noun)} only.{remedy}"


def advice_for(excerpts: Excerpts | None) -> str:
    """Return what a player adds when it cannot reach a sound."""
    return "" if excerpts else "--embed-audio puts excerpts into the page."
