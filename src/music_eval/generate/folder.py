"""The folder of a run: its takes, its manifest, and the journal from which it resumes."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from music_eval.core.errors import InputError, UsageError
from music_eval.core.files import file_identity, file_sha256, make_folder, write_records, write_text
from music_eval.core.journal import append_line, saved_lines
from music_eval.core.json_input import check_version
from music_eval.core.ledger import STALE
from music_eval.core.records import Fields, Record
from music_eval.core.text import StrPath
from music_eval.io import failed_takes
from music_eval.io.containers.recognition import container_of
from music_eval.io.take_folders import JOURNAL, MANIFEST, REPEATS
from music_eval.io.wav import is_wave

SCHEMA_VERSION = 1
_SCRATCH, _REPLACED, _LOCK = ".making", ".replaced", ".lock"
UNFINISHED = f"audio/-unfinished{failed_takes.SUFFIX}"
STOPPED = "generate was stopped before it came to this case"
_SUFFIXES = {"mp4": "m4a", "matroska": "mka"}
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_.+-]{0,119}")


def _file_stem(case_id: str) -> str:
    """Return a name that no other id has, even where the file system ignores case."""
    if _PLAIN_NAME.fullmatch(case_id):
        return case_id
    words = re.sub(r"[^A-Za-z0-9_+-]+", "-", case_id).strip("-")[:80] or "take"
    return f"{words}~{hashlib.sha256(ascii(case_id).encode()).hexdigest()[:8]}"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. SQLite's lock works on every system, and a kill frees it."""
    with contextlib.ExitStack() as held:
        try:
            lock = sqlite3.connect(make_folder(folder) / _LOCK, timeout=0, isolation_level=None)
            held.callback(lock.close)
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:  # some cluster file systems have no locks
            if "locked" in str(error):
                raise UsageError(
                    f"another run is generating into {folder}; wait for it to end, or choose "
                    "another --output"
                ) from None
        yield


class TakeFolder:
    """Takes by id. An entry has `request`, `file`, `sha256`, and `fields` for the manifest."""

    def __init__(self, path: Path, run_id: str | None, force: bool) -> None:
        self.path, self._journal, self._force = path, path / JOURNAL, force
        self.scratch, self._run_id = path / _SCRATCH, run_id
        self.entries: dict[str, Record] = {}
        self._ours: dict[str, set[str]] = {}
        was_whole = False
        for line, record in saved_lines(self._journal) if self._journal.exists() else ():
            if not isinstance(record, dict) or not {"file", "sha256"} <= record.keys():
                raise InputError("is damaged; choose another --output", self._journal, line)
            check_version(record.get("schema_version"), SCHEMA_VERSION, self._journal)
            self._ours.setdefault(str(record["file"]), set()).add(str(record["sha256"]))
            was_whole = record.get("is_whole") is True
            if "id" in record:
                self.entries[str(record["id"])] = record
        # With no id to say that the model is the same, a run that was whole is not resumed.
        self._resumes = bool(run_id) or not was_whole

    def _is_ours(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and file_sha256(path) in self._ours.get(name.removeprefix(STALE), ())

    def set_aside(self, inputs: Iterable[StrPath]) -> None:
        """Rename the last run's manifest, so that a run that cannot start does not pass on it."""
        manifest, stale = self.path / MANIFEST, self.path / (STALE + MANIFEST)
        own = {file_identity(manifest), file_identity(self.path)}
        is_input = not own.isdisjoint(map(file_identity, inputs))
        if self._is_ours(MANIFEST) and not is_input and not stale.exists():
            os.replace(manifest, stale)

    def finished(self, case_id: str, request: str) -> bool:
        """Return whether this run has already made a take, which is still as it was."""
        entry = self.entries.get(case_id, {})
        is_same = (entry.get("request"), entry.get("run_id")) == (request, self._run_id)
        is_made = self._resumes and is_same and "fields" in entry and "error" not in entry
        path = self.path / entry.get("file", "")
        return is_made and path.is_file() and file_sha256(path) == entry["sha256"]

    def begin(self, kept: Iterable[str]) -> None:
        """Put away every take but these, so that none can be taken for this run's."""
        self.entries = {name: self.entries[name] for name in kept}
        staying = {entry["file"] for entry in self.entries.values()}
        files = (f for sub in ("audio", REPEATS) for f in (self.path / sub).glob("[!.]*"))
        names = [file.relative_to(self.path).as_posix() for file in files if file.is_file()]
        names += [name for name in (MANIFEST, STALE + MANIFEST) if (self.path / name).exists()]
        staying |= {entry["repeat"] for entry in self.entries.values() if "repeat" in entry}
        going = [name for name in names if name not in staying]
        if not self._force and (foreign := next((n for n in going if not self._is_ours(n)), None)):
            raise UsageError(
                f"{self.path / foreign} is not as generate wrote it; choose another --output, or "
                "pass --force to replace it"
            )
        for name in going:
            # A mistyped command must not cost the takes of the run before.
            make_folder((self.path / _REPLACED / name).parent)
            os.replace(self.path / name, self.path / _REPLACED / name)
        shutil.rmtree(self.scratch, ignore_errors=True)
        make_folder(self.scratch)
        repeats = sorted(staying - {entry["file"] for entry in self.entries.values()})
        noted = [self._line(name, sha256) for name in repeats for sha256 in self._ours[name]]
        write_records(self._journal, [*noted, *self.entries.values()])
        self._place(self._note(STOPPED), UNFINISHED)

    def _line(self, name: str, sha256: str, **facts: object) -> Record:
        return {"schema_version": SCHEMA_VERSION, "file": name, "sha256": sha256, **facts}

    def _note(self, cause: str) -> Path:
        write_text(self.scratch / "note", failed_takes.note_text(cause))
        return self.scratch / "note"

    def _place(self, draft: Path, name: str, **facts: object) -> Record:
        """Note a file before it is moved in, so that a kill leaves none that we do not know."""
        append_line(self._journal, line := self._line(name, file_sha256(draft), **facts))
        make_folder((self.path / name).parent)
        os.replace(draft, self.path / name)
        return line

    def _audio_name(self, subfolder: str, case_id: str, draft: Path) -> str:
        with open(draft, "rb") as file:
            container = "wav" if is_wave(file.read(12)) else container_of(file) or "wav"
        return f"{subfolder}/{_file_stem(case_id)}.{_SUFFIXES.get(container, container)}"

    def add(
        self, case_id: str, request: str, made: Path | str, repeat: Path | None, fields: Fields
    ) -> None:
        """Keep a take, or the cause of its failure."""
        facts: Record = {"id": case_id, "request": request, "run_id": self._run_id}
        if repeat:
            facts["repeat"] = self._audio_name(REPEATS, case_id, repeat)
            self._place(repeat, facts["repeat"])
        if isinstance(made, str):
            draft, name = self._note(made), f"audio/{_file_stem(case_id)}{failed_takes.SUFFIX}"
            facts["error"] = made
        else:
            draft, name = made, self._audio_name("audio", case_id, made)
        self.entries[case_id] = self._place(draft, name, **facts, fields=fields)

    def write_manifest(self, rows: Iterable[Mapping[str, object]], *, is_whole: bool) -> None:
        write_records(self.scratch / MANIFEST, rows)
        self._place(self.scratch / MANIFEST, MANIFEST, is_whole=is_whole)

    def end(self, *, is_complete: bool) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
        if is_complete:
            (self.path / UNFINISHED).unlink(missing_ok=True)
