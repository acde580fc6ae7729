"""What music-eval wrote into an output folder, so that it is neither read back nor left stale."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path

from music_eval.core.errors import UsageError
from music_eval.core.files import file_identity, file_sha256, write_json
from music_eval.core.text import StrPath

REPORT_FILES = ("report.json", "report.md", "report.html")
LEDGER = ".attachments.json"
_SCHEMA_VERSION = 1
_COMING: ContextVar[tuple[StrPath, ...]] = ContextVar("coming", default=())


def attached_files(folder: StrPath) -> list[str]:
    """Return the files written beside a folder's report, unless someone has changed them since."""
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        hashes = json.loads(Path(folder, LEDGER).read_bytes())["sha256"]
        present = (path for path in Path(folder).rglob("*") if path.is_file())
        names = (path.relative_to(folder).as_posix() for path in present)
        return [n for n in names if n in hashes and file_sha256(Path(folder, n)) == hashes[n]]
    return []


def replace_attachments(folder: Path, attachments: Mapping[str, str]) -> None:
    """Remove an earlier report's attachments, and note those that were just written."""
    for name in attached_files(folder):
        if name not in attachments:
            (folder / name).unlink()
    hashes = {
        name: hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
        for name, text in attachments.items()
    }
    if hashes:
        write_json(folder / LEDGER, {"schema_version": _SCHEMA_VERSION, "sha256": hashes})
    else:
        (folder / LEDGER).unlink(missing_ok=True)


def refuse_to_replace_inputs(targets: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `UsageError` if writing one of `targets` would destroy one of `inputs`."""
    existing = {found: target for target in targets if (found := file_identity(target))}
    for path in inputs if existing else ():
        if (found := file_identity(path)) and found in existing:
            raise UsageError(
                f"writing {existing[found]} would replace an input; choose another place"
            )


def refuse_to_overwrite(path: StrPath, force: bool) -> None:
    """Raise `UsageError` if `path` exists and ``--force`` was not given."""
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; pass --force to replace it")


@contextlib.contextmanager
def about_to_write(targets: Iterable[StrPath]) -> Iterator[None]:
    """Name files that follow a command's run, so that the runner can protect its inputs early."""
    token = _COMING.set(tuple(targets))
    try:
        yield
    finally:
        _COMING.reset(token)


def protect_inputs(inputs: Iterable[StrPath]) -> None:
    """Raise `UsageError` if a file that is `about_to_write` is one of these."""
    refuse_to_replace_inputs(_COMING.get(), inputs)
