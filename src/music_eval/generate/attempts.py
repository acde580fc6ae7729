"""Making one case's take: its attempts, its repeat, and what the manifest is told of it."""

from __future__ import annotations

import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from music_eval.core.errors import InputError, MusicEvalError
from music_eval.core.records import Record
from music_eval.generate.model import MOST_BYTES, TOO_LARGE, Model, Request, Take, TakeFailed
from music_eval.io.audio import open_audio
from music_eval.io.audio_formats import looks_like_audio
from music_eval.kinds.audio.generation_record import RECORD_VERSION

_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 0.5, 60.0
_MOST_OUTAGES = 3


@dataclass(frozen=True)
class Made:
    """A case's take or the cause of its failure, in a folder that is the caller's to remove."""

    case_id: str
    folder: Path
    take: Path | str
    repeat: Path | None = None
    fields: Record = field(default_factory=dict)


def relative_difference(first: Path, second: Path) -> float:
    """Return the RMS of two takes' difference over that of the louder; 1 for unlike layouts."""
    one, other = (open_audio(path, in_memory=False) for path in (first, second))
    if (one.sample_rate, one.channels) != (other.sample_rate, other.channels):
        return 1.0
    energies = np.zeros(3)
    for start in range(0, max(one.frames, other.frames), one.block_frames):
        span = start, start + one.block_frames
        a, b = (
            np.nan_to_num(x.read_padded(*span, dtype=float), posinf=0, neginf=0)
            for x in (one, other)
        )
        energies += [np.square(block).sum() for block in (a - b, a, b)]
    return float(np.sqrt(energies[0] / energies[1:].max())) if energies[0] else 0.0


@dataclass
class Maker:
    """Calls a model. Once it has been out of reach for several takes in a row, it gives up."""

    model: Model
    scratch: Path
    concurrency: int
    timeout_seconds: float
    retries: int
    check_seed: bool
    _outages: list[str] = field(default_factory=list)

    def _attempt(self, request: Request, folder: Path) -> Take:
        take = self.model.make(request, Path(tempfile.mkdtemp(dir=folder)), self.timeout_seconds)
        if take.path.stat().st_size > MOST_BYTES:
            raise TakeFailed(TOO_LARGE)
        if not looks_like_audio(take.path):
            raise TakeFailed("what the model made is not audio", may_pass=True)
        if take.path.is_symlink():  # its target may be replaced by the next take
            copy = shutil.copyfile(take.path, take.path.with_name("linked"))
            copy.replace(take.path)
        return take

    def _take(self, request: Request, folder: Path, setbacks: list[str]) -> Take:
        if len(self._outages) >= _MOST_OUTAGES:
            raise TakeFailed(f"it was not tried, after others had failed: {self._outages[-1]}")
        while True:
            try:
                take = self._attempt(request, folder)
            except TakeFailed as error:
                if not error.may_pass or len(setbacks) >= self.retries:
                    self._outages = [*self._outages, str(error)] if error.is_outage else []
                    raise
                wait = max(_FIRST_WAIT_SECONDS * 2 ** min(len(setbacks), 8), error.wait_seconds)
                setbacks.append(str(error))
                time.sleep(min(wait, _LONGEST_WAIT_SECONDS))
            else:
                self._outages = []
                return take

    def warm_up(self, request: Request) -> None:
        """Make a take and drop it. Its seed is another, so that no cache answers the real one."""
        seed = {"seed": request["seed"] ^ 1 << 20} if "seed" in request else {}
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder:
            try:
                self._attempt({**request, **seed}, Path(folder))
            except MusicEvalError:
                return  # the take that counts will say what is wrong

    def make(self, request: Request) -> Made:
        folder, setbacks = Path(tempfile.mkdtemp(dir=self.scratch)), list[str]()
        record: Record = {"schema_version": RECORD_VERSION, "concurrency": self.concurrency}
        fields: Record = {"generation": record}
        try:
            take = self._take(request, folder, setbacks)
            repeat = self._take(request, folder, []).path if self.check_seed else None
            if repeat:
                record["repeat_difference"] = relative_difference(take.path, repeat)
        except (TakeFailed, InputError) as error:
            cause = f"the take {error.cause}" if isinstance(error, InputError) else str(error)
            record.update(attempts=len(setbacks) + 1, error=cause)
            return Made(request["id"], folder, cause, None, fields)
        record.update(seconds=round(take.seconds, 6), attempts=len(setbacks) + 1)
        if setbacks:
            record["retried_after"] = setbacks[-1]
        if take.chunks:
            record["chunks"] = [[round(at, 6), round(end, 6)] for at, end in take.chunks]
        if take.has_seams and len(take.chunks) > 1:
            fields["joins_seconds"] = [end for _, end in take.chunks[:-1]]
        if take.values:
            fields["values"] = dict(take.values)
        return Made(request["id"], folder, take.path, repeat, fields)
