"""What every speech recogniser takes and gives."""

from __future__ import annotations

from dataclasses import dataclass

from music_eval.models.windows import Clip, is_silent

RATE_HZ = 16_000


@dataclass(frozen=True)
class Language:
    """A language code. One that was only guessed is dropped by a model that does not know it."""

    code: str | None
    declared: bool = False


@dataclass(frozen=True)
class Segment:
    """Words heard in a span. `hit_token_limit` is set if the model was stopped before it ended."""

    start_seconds: float
    end_seconds: float
    text: str
    hit_token_limit: bool = False

    def is_on_silence(self, samples: Clip) -> bool:
        return is_silent(
            samples[int(self.start_seconds * RATE_HZ) : int(self.end_seconds * RATE_HZ)]
        )
