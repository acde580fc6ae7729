"""Where a report's audio is now, and the copies that let a baseline outlive its files."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core.errors import MusicEvalError
from music_eval.core.files import atomic_open, file_sha256
from music_eval.core.text import StrPath
from music_eval.io.audio import Audio, open_audio
from music_eval.io.stem_file import later_track, open_track
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import CaseResult, InputFile

# Hidden, so that a later run over the parent folder does not take the copies for inputs.
KEPT_FOLDER = Path(".audio", "kept")
KEPT_BYTES = 1 << 30
_FOLDER_LEVELS_TRIED = 3


@dataclass(frozen=True)
class SoundFile:
    """A playable input of a case. `source` is a path or data, or None with a `problem`."""

    address: str
    sha256: str | None
    source: Any = None
    problem: str = ""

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


def _has_content(path: Path, sha256: str) -> bool:
    with contextlib.suppress(OSError):
        return file_sha256(path) == sha256
    return False


class SoundFinder:
    """Finds the audio of a report, fresh or stored.

    With `verify`, a file counts only if it still has the hash that the run recorded: a new build
    often overwrites the old one, and would then be heard on both sides of a comparison. That also
    makes it safe to search near `report_folder`, where the audio lies if both were moved.
    """

    def __init__(
        self, report: ReportRecord, report_folder: Path | None = None, *, verify: bool = False
    ) -> None:
        self._report, self._verify = report, verify
        self._playable = report.playable_fields
        run: Any = report.head["run"]
        self._folders = [Path(folder) for folder in run.get("input_folders", ())]
        self._kept = report_folder and report_folder / KEPT_FOLDER
        if verify and not report.cases:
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

    def _find(self, row: int, address: str, file: InputFile) -> SoundFile:
        written, sha256 = file["path"], file["sha256"]
        if written is None:
            data = self._report.cases[row].file_value(address) if self._report.cases else None
            return SoundFile(address, sha256, data, "it was given from Python, not as a file")
        problem = "its file was not found"
        for path in filter(os.path.isfile, self._places(row, address, written)):
            if not self._verify or (sha256 and _has_content(path, sha256)):
                return SoundFile(address, sha256, path)
            problem = "its file has changed since the run"
        if self._kept and sha256 and sha256.isalnum():
            kept = self._kept / f"{sha256}{Path(written).suffix}"
            if os.path.isfile(kept):
                return SoundFile(address, sha256, kept)
        remedy = " (evaluate --keep-audio keeps a copy)" if self._verify and sha256 else ""
        return SoundFile(address, sha256, problem=problem + remedy)

    def of_case(self, row: int, result: CaseResult) -> list[SoundFile]:
        """Return a case's playable files, the thing under test first."""
        return [
            self._find(row, address, file)
            for address, file in result["inputs"].items()
            if address.partition(".")[0] in self._playable
        ]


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
    folder, finder = Path(output, KEPT_FOLDER), SoundFinder(report, verify=not report.cases)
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
            if not (folder / name).exists():
                with (
                    atomic_open(folder / name, binary=True) as copy,
                    open(file.source, "rb") as own,
                ):
                    shutil.copyfileobj(own, copy)
    remove_other_files(folder, names)
    return left_out
