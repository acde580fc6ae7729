"""What the three methods share while a study is made: names, lengths, levels and files."""

from __future__ import annotations

import dataclasses
import hashlib
import math
import random
import secrets
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from music_eval.core.errors import InputError, UsageError, quoted, warn
from music_eval.dsp.resample import resampled_frames
from music_eval.io.audio import Audio
from music_eval.listening.building import clips
from music_eval.listening.building.settings import StudyDesign
from music_eval.listening.criteria import NEEDED_TEXT, choose_criteria
from music_eval.listening.study import Data

# A smaller difference in length is not heard, but would show in the size of a file.
TELLING_SECONDS = 0.25
# MUSHRA removes a system's delay up to this long.
LONGEST_LAG_SECONDS = 1.0
# A lossy decoder that starts midway needs this long to settle.
_SETTLING_SECONDS = 0.5
# Whole songs are kept decoded on disk up to this size, and further ones are decoded for each use.
_DECODED_BYTES = 2 << 30
_FILE_SETTINGS = ("practice_clips", "gold_clips", "trap_clips")


@dataclass
class Plan:
    """A study's trials as raters see them and as the key holds them, and the raters' orders."""

    study_id: str
    criteria: list[str]
    sample_rate: int
    public: list[Data] = field(default_factory=list)
    private: list[Data] = field(default_factory=list)
    orders: list[list[int]] = field(default_factory=list)


def askable_criteria(design: StudyDesign, texts: Sequence[Data]) -> list[str]:
    """Return the criteria, less those about a prompt or lyrics that no trial has."""
    chosen = choose_criteria(design.method, design.criteria, design.criteria_preset)
    if unknown := sorted((design.questions or {}).keys() - set(chosen)):
        raise UsageError(f"--question words {quoted(unknown[0])}, which is not in --criteria")
    idle = [c for c in chosen if c in NEEDED_TEXT and not any(t.get(NEEDED_TEXT[c]) for t in texts)]
    for name in idle if design.criteria else ():
        cause = f'{name} cannot be asked, because no case has a "{NEEDED_TEXT[name]}" field'
        if idle == chosen:
            raise UsageError(cause)
        warn(cause)
    return [name for name in chosen if name not in idle]


def _excerpt(design: StudyDesign) -> tuple[int, int] | None:
    """Return the whole seconds between which files are needed, so that resampling stays in step."""
    if design.max_seconds is None:
        return None
    lag = LONGEST_LAG_SECONDS if design.method == "mushra" else 0
    # If a signal is early and the excerpt starts with the file, all signals start that much later.
    start, stop = design.start_seconds, max(design.start_seconds, lag) + design.max_seconds
    margin = _SETTLING_SECONDS + lag
    return max(0, math.floor(start - margin)), math.ceil(stop + margin)


class Workshop:
    """Makes a study's clips in `folder`. All chance comes from the seed and the content."""

    def __init__(self, folder: Path, design: StudyDesign, progress: bool) -> None:
        self.folder, self.design, self.progress = folder, design, progress
        self.seed = secrets.randbits(52) if design.seed is None else design.seed

    def _inspected(self, paths: Iterable[Path]) -> Iterator[tuple[Path, clips.Source]]:
        excerpt, room = _excerpt(self.design), _DECODED_BYTES
        for at, path in enumerate(paths):
            copy = self.folder / f"decoded-{at}.wav"
            yield path, clips.inspect(path, excerpt, copy, has_room=room > 0)
            room -= copy.stat().st_size if copy.exists() else 0

    def begin(self, paths: Iterable[Path], criteria: list[str], content: object) -> Plan:
        """Inspect the files, and return an empty plan whose id stands for all that shapes it."""
        self.sources = dict(self._inspected(dict.fromkeys(paths)))
        self.layout = clips.common_format(list(self.sources.values()))
        self.start = round(self.design.start_seconds * self.layout.sample_rate)
        for path in self.sources:
            if self.frames(path) < 1:
                raise InputError(f"ends before --start-seconds {self.design.start_seconds:g}", path)
        settings = {
            name: value
            for name, value in dataclasses.asdict(self.design).items()
            if name not in _FILE_SETTINGS
        }
        hashes = [source.sha256 for source in self.sources.values()]
        digest = hashlib.sha256(ascii((self.seed, settings, hashes, content)).encode()).digest()
        self.generator = random.Random(hashlib.sha256(b"private" + digest).digest())
        study_id = str(uuid.uuid5(uuid.NAMESPACE_OID, digest.hex()))
        return Plan(study_id, criteria, self.layout.sample_rate)

    def name(self, kind: str, digits: int = 16) -> str:
        """Return a random name. It is hashed, so that names do not lay the generator open."""
        return f"{kind}-{hashlib.sha256(self.generator.randbytes(16)).hexdigest()[:digits]}"

    def shuffled(self, count: int) -> list[int]:
        return self.generator.sample(range(count), count)

    def frames(self, path: Path, lag: int = 0) -> int:
        """Return how many frames of a file fall into the excerpt, at the study's rate."""
        source, rate = self.sources[path], self.layout.sample_rate
        left = resampled_frames(source.frames, source.sample_rate, rate) - self.start - lag
        most = self.design.max_seconds
        return left if most is None else min(left, max(1, round(most * rate)))

    def seconds(self, path: Path) -> float:
        return self.frames(path) / self.layout.sample_rate

    def lengths(self, paths: Sequence[Path]) -> list[int]:
        """Return the frames to keep of clips that belong together. Close lengths become equal."""
        frames = [self.frames(path) for path in paths]
        slack = max(frames) if self.design.equal_length else self.slack_frames
        cut: dict[int, int] = {}
        shortest = min(frames)
        for length in sorted(frames):
            shortest = cut[length] = shortest if length - shortest <= slack else length
        return [cut[length] for length in frames]

    @property
    def slack_frames(self) -> int:
        return round(TELLING_SECONDS * self.layout.sample_rate)

    def play(self, path: Path, frames: int, lag: int = 0) -> Audio:
        return clips.as_played(self.sources[path], self.layout, self.start + lag, frames)

    def levels(self, paths: Sequence[Path], played: Sequence[Audio]) -> list[Data]:
        """Return the loudness and the gain of clips that belong together."""
        levels = clips.trial_gains(played, self.design.match_loudness)
        pairs = zip(paths, levels, strict=True)
        unmatched = (path for path, level in pairs if level["integrated_lufs"] is None)
        for path in dict.fromkeys(unmatched):
            warn(f"{path} is silent or too short to match in loudness")
        return levels

    def write(self, audio: Audio, gain_db: float) -> str:
        """Write a clip under a name of its own, and return that name."""
        name = f"audio/{self.name('clip', 20)}.wav"
        clips.write_clip(self.folder / name, audio, gain_db, self.generator.getrandbits(64))
        return name
