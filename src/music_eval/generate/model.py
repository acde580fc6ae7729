"""What `generate` asks of the model under test, however that is run."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from music_eval.core.errors import MusicEvalError
from music_eval.core.files import file_sha256

# The fields of one case by the names that a placeholder or a parameter may use. Files are `Path`s.
Request = Mapping[str, Any]

MOST_AT_ONCE = 1024
MOST_BYTES = 1 << 30
TOO_LARGE = "the take is larger than the limit of 1 GiB"
_MESSAGE_CHARACTERS = 600
_HASHED_BYTES = 64 << 20


class TakeFailed(MusicEvalError):
    """The model made no take.

    Attributes
    ----------
    may_pass : another attempt could succeed
    wait_seconds : how long the server asked to be left alone
    is_outage : the model could not be reached at all
    """

    def __init__(
        self,
        cause: str,
        *,
        may_pass: bool = False,
        wait_seconds: float = 0.0,
        is_outage: bool = False,
    ) -> None:
        words = " ".join(cause.encode(errors="replace").decode().split())
        is_long = len(words) > _MESSAGE_CHARACTERS
        super().__init__(words[:_MESSAGE_CHARACTERS] + "…" if is_long else words)
        self.may_pass, self.wait_seconds, self.is_outage = may_pass, wait_seconds, is_outage


def timed_out(timeout_seconds: float) -> TakeFailed:
    return TakeFailed(f"it took longer than the --timeout of {timeout_seconds:g} s")


@dataclass(frozen=True)
class Take:
    """Audio that a model has just made.

    Attributes
    ----------
    path : in the folder that the model was given
    seconds : from the request to the last of the audio
    chunks : for a stream, when each piece came and where in the audio it ends, both in seconds
    has_seams : the pieces are the model's own, and not the network's
    values : numbers that the model gave with it
    """

    path: Path
    seconds: float
    chunks: Sequence[tuple[float, float]] = ()
    has_seams: bool = True
    values: Mapping[str, Any] = field(default_factory=dict)


class Model:
    """A command, a function or an endpoint.

    Attributes
    ----------
    identity : JSON data that changes with whatever decides the audio, besides the request
    needs : the names without which a request cannot be sent
    uses : further names that the user asked to send; some case must have each
    default_retries : further attempts, unless the user says how many
    """

    identity: object = None
    needs: Collection[str] = ()
    uses: Collection[str] = ()
    default_retries = 0

    def sends(self, name: str) -> bool:
        """Return whether a request's field reaches the model."""
        return name in self.needs

    def make(self, request: Request, folder: Path, timeout_seconds: float) -> Take:
        """Make one take in an empty folder, or raise `TakeFailed`. Threads call this at once."""
        raise NotImplementedError

    def close(self) -> None:
        """End whatever is still running."""


def content_mark(path: str | Path) -> str | None:
    """Return what changes with a file's content. Weights are too large to hash at every start."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    status = os.stat(path)
    if status.st_size > _HASHED_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return file_sha256(path)
