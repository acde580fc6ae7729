"""What music-eval wrote into an output folder: it is current, or plainly is not.

A run first renames the last one's files to ``stale-…``, so that no failure or kill leaves an old
verdict in place of its own. It deletes them once it has written its own. A file that music-eval
did not write, or that was edited since, is replaced only when the user says so.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

from music_eval.core.errors import UsageError
from music_eval.core.files import (
    OutputError,
    file_identity,
    file_sha256,
    json_text,
    write_json,
    write_together,
)
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.text import StrPath

REPORT_FILES = ("report.json", "report.md", "report.html")
LEDGER = ".attachments.json"
STALE = "stale-"
_SCHEMA_VERSION = 1
_FORCED: ContextVar[bool] = ContextVar("forced", default=False)
# How the reports of releases that listed only attachments begin.
_OUR_JSON = re.compile(
    rb'\s*\{\s*"schema_version": ?\d+,\s*'
    rb'(?:"run": ?\{\s*"tool": ?"music-eval"|"kind": ?"(?P<kind>\w+)")'
)
_OUR_TITLE = re.compile(rb"(?:\A# |<title>)(?P<ours>music-eval )?")
_KINDS = (b"audit", b"comparison", b"distributions", b"listening", b"ordering", b"table")


@contextlib.contextmanager
def forced(force: bool) -> Iterator[None]:
    """With `force`, let the reports that are written meanwhile replace any file."""
    token = _FORCED.set(force or _FORCED.get())
    try:
        yield
    finally:
        _FORCED.reset(token)


def file_start(path: StrPath) -> bytes:
    """Return the first bytes of a regular file; none if it cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(1024)
    return b""


def _stale_name(name: str) -> str:
    path = PurePosixPath(name)
    return path.with_name(STALE + path.name).as_posix()


def _is_stale(name: str) -> bool:
    return PurePosixPath(name).name.startswith(STALE)


def _title(markdown: str) -> str:
    return markdown.partition("\n")[0].strip()


class Ledger:
    """The hashes of our files in one folder, kept in a hidden file there."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = Path(folder)
        self._hashes: dict[str, str] = {}
        # The title of a report that came with no ledger. Its command's tables are ours too.
        self._unlisted: str | None = None
        # The outputs that belong to no report, such as embeddings.
        self._singles: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            stored = json.loads((self.folder / LEDGER).read_bytes())
            listed, root = {**stored["sha256"], **stored.get("reports", {})}, self.folder.resolve()
            self._hashes = {n: h for n, h in listed.items() if root in (root / n).resolve().parents}
            self._unlisted = stored.get("unlisted")
            self._singles = {**stored.get("singles", {})}

    def _adopt_earlier_report(self) -> None:
        """Take in a report that is ours by its content, though the ledger does not list it."""
        found = _OUR_JSON.match(file_start(self.folder / REPORT_FILES[0]))
        if REPORT_FILES[0] in self._hashes or not found or found["kind"] not in (None, *_KINDS):
            return
        if not os.path.lexists(self.folder / LEDGER):
            self._unlisted = _title(file_start(self.folder / "report.md").decode(errors="replace"))
        for name in REPORT_FILES:
            title = _OUR_TITLE.search(file_start(self.folder / name))
            # A listening study has a title of the user's choice.
            is_ours = title and (title["ours"] or found["kind"] == b"listening")
            if is_ours or name == REPORT_FILES[0]:
                self._hashes[name] = file_sha256(self.folder / name)

    def _is_unchanged(self, name: str) -> bool:
        path, listed = self.folder / name, self._hashes.get(name) or self._singles.get(name)
        return bool(listed) and path.is_file() and file_sha256(path) == listed

    def attached_files(self) -> list[str]:
        """Return what we wrote beside the report, unless someone has changed it since."""
        return [n for n in self._hashes if n not in REPORT_FILES and self._is_unchanged(n)]

    def refuse_to_replace(self, names: Iterable[str]) -> None:
        """Raise `UsageError` if one of these files is the user's, unless that is `forced`."""
        self._adopt_earlier_report()
        for name in () if _FORCED.get() else names:
            if os.path.isfile(self.folder / name) and not self._is_unchanged(name):
                is_listed = name in self._hashes or name in self._singles
                why = "was edited" if is_listed else "is not a file of music-eval's"
                raise UsageError(
                    f"{self.folder / name} {why}, and this run would replace it; move it, choose "
                    "another --output, or pass --force"
                )

    def _data(self) -> dict[str, object]:
        # Release 1.1.0 deletes what "sha256" lists and it has not attached, so reports stand apart.
        reports = {name: own for name, own in self._hashes.items() if name in REPORT_FILES}
        return {
            "schema_version": _SCHEMA_VERSION,
            "sha256": {name: own for name, own in self._hashes.items() if name not in reports},
            "reports": reports,
            **({"unlisted": self._unlisted} if self._unlisted else {}),
            **({"singles": self._singles} if self._singles else {}),
        }

    def _rename_as_stale(self, names: Collection[str], hashes: dict[str, str]) -> None:
        self.refuse_to_replace(map(_stale_name, names))
        for name in names:
            hashes[_stale_name(name)] = hashes[name]
        write_json(self.folder / LEDGER, self._data())  # whichever name a kill leaves is listed
        for name in names:
            try:
                os.replace(self.folder / name, self.folder / _stale_name(name))
            except OSError as error:
                raise OutputError.at(self.folder / name, error) from None
            del hashes[name]
        write_json(self.folder / LEDGER, self._data())

    def set_aside(self, inputs: Iterable[StrPath] = ()) -> None:
        """Rename the last run's files as stale, unless this run is to read one of them."""
        self._adopt_earlier_report()
        ours = [name for name in self._hashes if not _is_stale(name) and self._is_unchanged(name)]
        files = {file_identity(self.folder / name) for name in ours}
        if ours and files.isdisjoint(map(file_identity, inputs)):
            self._rename_as_stale(ours, self._hashes)

    def set_aside_single(self, name: str, opening: bytes, inputs: Iterable[StrPath]) -> None:
        """Rename one output as stale, if it is ours and no input. If unlisted, `opening` tells."""
        path = self.folder / name
        if name not in self._singles and re.match(opening, file_start(path)):
            self._singles[name] = file_sha256(path)
        is_ours = name in self._singles and self._is_unchanged(name)
        if is_ours and file_identity(path) not in map(file_identity, inputs):
            self._rename_as_stale([name], self._singles)

    def list_single(self, name: str) -> None:
        """List an output that was just written, and delete its stale forerunner."""
        stale = _stale_name(name)
        if stale in self._singles and self._is_unchanged(stale):
            (self.folder / stale).unlink()
        self._singles.pop(stale, None)
        self._singles[name] = file_sha256(self.folder / name)
        write_json(self.folder / LEDGER, self._data())

    def write(self, contents: Mapping[str, Iterable[str]]) -> None:
        """Write a report's files by name, all or none, and delete what is left of the last one."""
        self._adopt_earlier_report()
        is_rerun = self._unlisted == _title("".join(contents["report.md"]))
        self.refuse_to_replace(
            name for name in contents if not is_rerun or name in (*REPORT_FILES, *self._hashes)
        )
        old = [name for name in self._hashes if name not in contents and self._is_unchanged(name)]
        self._hashes, self._unlisted = {}, None

        def hashed(name: str, pieces: Iterable[str]) -> Iterator[str]:
            digest = hashlib.sha256()
            for piece in [pieces] if isinstance(pieces, str) else pieces:
                digest.update(piece.encode(errors="backslashreplace"))
                yield piece
            self._hashes[name] = digest.hexdigest()

        def listing() -> Iterator[str]:  # it is written last, when the hashes are known
            yield json_text(self._data())

        files = {self.folder / name: hashed(name, pieces) for name, pieces in contents.items()}
        write_together({**files, self.folder / LEDGER: listing()})
        for name in old:
            (self.folder / name).unlink(missing_ok=True)


def set_aside_file(path: StrPath, opening: bytes, inputs: Iterable[StrPath]) -> None:
    """Rename the last run's one file as stale."""
    Ledger(Path(path).parent).set_aside_single(Path(path).name, opening, inputs)


@contextlib.contextmanager
def replacing(path: StrPath, inputs: Iterable[StrPath]) -> Iterator[None]:
    """Guard a block that may write one file, once the last run's has been set aside."""
    folder, name, before = Path(path).parent, Path(path).name, file_identity(path)
    refuse_to_replace_inputs([path], inputs)
    Ledger(folder).refuse_to_replace([name])
    yield
    if file_identity(path) != before:
        Ledger(folder).list_single(name)
