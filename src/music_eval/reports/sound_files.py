"""Where a report's audio is now, and the copies that let a baseline outlive its files."""

from __future__ import annotations

import calendar
import contextlib
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from music_eval.core.errors import MusicEvalError
from music_eval.core.files import atomic_open
from music_eval.core.packed import Packed
from music_eval.core.stamps import file_stamp, remembered_sha256
from music_eval.core.text import StrPath
from music_eval.core.views import ViewData
from music_eval.io.audio import Audio, open_audio
from music_eval.io.stem_file import later_track, open_track
from music_eval.reports.moments import file_address, switch_takes
from music_eval.reports.ranking import failures_first
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import CaseResult, InputFile

# Hidden, so that a later run over the parent folder does not take the copies for inputs.
KEPT_FOLDER = Path(".audio", "kept")
# Copies that a page made for itself. Like the kept ones, they are named by their hashes.
MEASURED_FOLDER = Path(".audio", "measured")
KEPT_BYTES = 1 << 30
_MOST_UNPACKED_CASES = 200
_FOLDER_LEVELS_TRIED = 3
CHANGED = "its file has changed since it was measured"


@dataclass(frozen=True, eq=False)
class SoundFile:
    """A playable input of a case. `source` is a path or data, or None with a `problem`."""

    address: str
    sha256: str | None
    source: Any = None
    problem: str = ""

    @property
    def is_outside(self) -> bool:
        """Whether it is no file of the case, and so has a clock of its own."""
        return ":" in self.address.partition(".")[0]

    @property
    def track(self) -> str | None:
        """The track that it stands for in a file of several, of which browsers play the first."""
        return later_track(self.source, self.address.partition(".")[2])

    def open(self) -> Audio | None:
        """Return the audio; None if it cannot be read, which its case already reports."""
        with contextlib.suppress(MusicEvalError):
            if track := self.track:
                return open_track(self.source, track)
            return None if self.source is None else open_audio(self.source)
        return None


def current_sha256(path: Path) -> str | None:
    """Return the hash of a file as it is now; None if it cannot be read."""
    with contextlib.suppress(OSError):
        return remembered_sha256(path, file_stamp(path))
    return None


def _outside_sound(file: Mapping[str, str]) -> SoundFile:
    path, address = Path(file["path"]), file_address(file)
    if os.path.isfile(path) and current_sha256(path) == file["sha256"]:
        return SoundFile(address, file["sha256"], path)
    problem = CHANGED if os.path.isfile(path) else f"its file was not found at {path}"
    return SoundFile(address, file["sha256"], problem=problem)


class SoundFinder:
    """Finds the audio of a report, fresh or stored.

    A file counts only if it is still what the run measured: a new build often overwrites the old
    one, and would then be heard under the old findings. That also makes it safe to search near
    `report_folder`, where the audio lies if both were moved.
    """

    def __init__(self, report: ReportRecord, report_folder: Path | None = None) -> None:
        self._report = report
        self._playable = report.playable_fields
        run: Any = report.head["run"]
        self._folders = [Path(folder) for folder in run.get("input_folders", ())]
        self._copies = [Path(report_folder or "", name) for name in (KEPT_FOLDER, MEASURED_FOLDER)]
        self._started = 0
        with contextlib.suppress(KeyError, TypeError, ValueError):
            self._started = calendar.timegm(time.strptime(run["started_at"], "%Y-%m-%dT%H:%M:%SZ"))
        if not report.cases:
            self._folders += self._likely_folders(report_folder or Path(), run.get("command") or ())

    def _likely_folders(self, report_folder: Path, command: Collection[str]) -> list[Path]:
        here = Path(os.path.abspath(report_folder))
        bases = [Path(), here, *list(here.parents)[:_FOLDER_LEVELS_TRIED]]
        # Release 1.0.0 recorded no folders, but its command names the manifest.
        endings = [Path(), *(Path(word).parent for word in command)]
        for folder in self._folders:
            endings += [Path(*folder.parts[-n:]) for n in range(1, _FOLDER_LEVELS_TRIED + 1)]
        folders = dict.fromkeys(base / ending for base in bases for ending in endings)
        return [folder for folder in folders if os.path.isdir(folder)]

    def _places(self, row: int, address: str, written: str) -> Iterator[Path]:
        if self._report.cases and (path := self._report.cases[row].path(address)):
            yield path
            return
        for name in dict.fromkeys((written, written.replace("\\", "/"))):
            yield from (folder / name for folder in self._folders)

    def _is_measured(self, path: Path, sha256: str | None) -> bool:
        # Hashing every file again would slow each run, whose files are rarely touched meanwhile.
        if self._report.cases or not sha256:
            state = path.stat()
            if max(state.st_mtime, state.st_ctime) < self._started + (0 if sha256 else 1):
                return True
        return bool(sha256) and current_sha256(path) == sha256

    @cached_property
    def _unpacked_rows(self) -> dict[int, None]:
        """A page needs a copy of whatever lies in a data set, so only the worst cases get one."""
        return dict.fromkeys(failures_first(self._report)[:_MOST_UNPACKED_CASES])

    def in_data_sets(self) -> Iterator[SoundFile]:
        """Yield the sounds that a page must unpack. Those of one status come as they are stored."""
        cases = self._report.cases or ()
        for row in self._unpacked_rows if cases else ():
            if any(isinstance(cases[row].file_value(name), Packed) for name in cases[row].files()):
                sounds = self.of_case(row, self._report.results[row])
                yield from (sound for sound in sounds if isinstance(sound.source, Packed))

    def _find(self, row: int, address: str, file: InputFile) -> SoundFile:
        written, sha256 = file["path"], file["sha256"]
        data = self._report.cases[row].file_value(address) if self._report.cases else None
        if isinstance(data, Packed) and data.name:
            why = f"it lies in a data set, of which the page plays {_MOST_UNPACKED_CASES} cases"
            return SoundFile(address, sha256, data if row in self._unpacked_rows else None, why)
        if written is None:
            return SoundFile(address, sha256, data, "it was given from Python, not as a file")
        problem = "its file was not found"
        for path in filter(os.path.isfile, self._places(row, address, written)):
            if self._is_measured(path, sha256):
                return SoundFile(address, sha256, path)
            problem = CHANGED
        for folder in self._copies if sha256 and sha256.isalnum() else ():
            if os.path.isfile(copy := folder / f"{sha256}{Path(written).suffix}"):
                return SoundFile(address, sha256, copy)
        remedy = " (evaluate --keep-audio keeps a copy)" if sha256 else ""
        return SoundFile(address, sha256, problem=problem + remedy)

    def of_case(
        self, row: int, result: CaseResult, views: Sequence[ViewData] = ()
    ) -> list[SoundFile]:
        """Return a case's playable files, the thing under test first, and those that views play."""
        named = {file_address(take["file"]): take["file"] for _, take in switch_takes(views)}
        inside = [
            self._find(row, address, file)
            for address, file in result["inputs"].items()
            if address.partition(".")[0] in self._playable or address in named
        ]
        return inside + [_outside_sound(f) for f in named.values() if not isinstance(f, str)]


def copy_file(source: Path, target: Path) -> None:
    """Copy a file unchanged, unless `target`, which is named by its content, is there."""
    if not target.exists():
        with atomic_open(target, binary=True) as copy, open(source, "rb") as original:
            shutil.copyfileobj(original, copy)


def remove_other_files(folder: Path, names: Collection[str]) -> None:
    """Delete the copies that an earlier report left in one of our own folders."""
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            if path.name not in names:
                path.unlink()
        folder.rmdir()  # only if it is empty
        folder.parent.rmdir()


def keep_audio(report: ReportRecord, output: StrPath) -> int:
    """Copy a run's audio beside its report, unchanged, so that a later comparison can play it.

    Parameters
    ----------
    report : a run whose files are still where it read them
    output : the folder of its report.json

    Returns
    -------
    How many files were left out, because the copies stop at 1 GiB.

    Raises
    ------
    MusicEvalError : if a copy cannot be written
    """
    folder, finder = Path(output, KEPT_FOLDER), SoundFinder(report, Path(output))
    names: set[str] = set()
    room, left_out = KEPT_BYTES, 0
    for row, result in enumerate(report.results):
        for file in finder.of_case(row, result):
            if not (isinstance(file.source, Path) and file.sha256):
                continue
            name, size = f"{file.sha256}{file.source.suffix}", file.source.stat().st_size
            if name in names:
                continue
            if size > room:
                left_out += 1
                continue
            names.add(name)
            room -= size
            copy_file(file.source, folder / name)
    remove_other_files(folder, names)
    return left_out
