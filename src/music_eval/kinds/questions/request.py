"""What passes between a run and whatever answers its questions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from music_eval.core.errors import MusicEvalError, quoted
from music_eval.core.records import Fields
from music_eval.core.seeds import generator_for
from music_eval.dsp.resample import read_resampled
from music_eval.io.audio import Audio, open_audio
from music_eval.kinds.questions.failures import CUT_REPLY, EMPTY_REPLY

_NOISE_RATE_HZ = 16_000


class ReplyError(MusicEvalError):
    """One question got no reply."""


@dataclass(frozen=True)
class Request:
    """One question for a model. With `noise`, `audio` is white noise as long and as loud.

    Attributes
    ----------
    id : the case's id
    prompt, system : the user's message, and the system message if there is one
    audio_path : the music; None under the no-audio control
    max_tokens : the limit on the reply's length
    noise : the noise control is on, so use `audio` rather than `audio_path`
    """

    id: str
    prompt: str
    system: str | None
    audio_path: Path | None
    max_tokens: int
    noise: bool = False

    def audio(self) -> Audio | None:
        """Return what the model should hear, or None if that is nothing."""
        if self.audio_path is None:
            return None
        audio = open_audio(self.audio_path)
        if not self.noise:
            return audio
        music = read_resampled(audio, _NOISE_RATE_HZ, mono=True)[0]
        level = np.sqrt(np.square(music, dtype=np.float64).sum() / max(1, len(music)))
        return open_audio((generator_for(self.id).normal(0, level, len(music)), _NOISE_RATE_HZ))


@dataclass(frozen=True)
class Reply:
    """A model's words. `note` says what was amiss, and `is_cut` that they met the token limit.

    `stopped_by` is the server's reason if it ended the reply in another way, as a filter does.
    """

    text: str
    note: str | None = None
    is_cut: bool = False
    stopped_by: str | None = None

    def failure(self, max_tokens: int) -> str | None:
        """Return why this is no answer, if it is cut or empty."""
        if self.stopped_by:
            return f"the server ended the reply early, with the reason {quoted(self.stopped_by)}"
        if self.is_cut:
            return f"{CUT_REPLY} of {max_tokens}, which thoughts count against; raise --max-tokens"
        return None if self.text.strip() else EMPTY_REPLY


class Responder:
    """Something that answers questions.

    Attributes
    ----------
    settings : all that can change a reply; a run resumes only under equal settings
    batch_size, concurrency : requests per call of `answer`, and calls at once
    """

    settings: Fields
    batch_size = 1
    concurrency = 1

    def check(self) -> None:
        """Raise a `MusicEvalError` if no question could be answered."""

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        raise NotImplementedError


class FunctionResponder(Responder):
    """Answers by calling ``function(request)``, which returns the reply's text."""

    def __init__(
        self, function: Callable[[Request], str], name: str | None = None, concurrency: int = 1
    ) -> None:
        self.function, self.concurrency = function, concurrency
        own_name = getattr(function, "__qualname__", type(function).__qualname__)
        self.settings = {"model": name or f"{function.__module__}:{own_name}"}

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        texts: list[object] = [self.function(request) for request in requests]
        if not all(isinstance(text, str) for text in texts):
            raise ReplyError("the function must return text")
        return [Reply(str(text)) for text in texts]
