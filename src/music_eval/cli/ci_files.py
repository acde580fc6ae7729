"""Guards for ``--junit`` and ``--csv``: they replace no input, and tell of no earlier run."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from music_eval.core.command import Keywords
from music_eval.core.errors import MusicEvalError, UsageError
from music_eval.core.outputs import REPORT_FILES, refuse_to_replace_inputs
from music_eval.core.text import StrPath

_OUTPUT_FLAGS = ("junit", "csv", "output")


def _given_paths(given: Keywords) -> Iterable[str]:
    """Yield every argument that may be an input, also as the report in a folder."""
    for name, value in given.items():
        items = value.values() if isinstance(value, dict) else value
        for item in items if isinstance(value, list | dict) else [value]:
            if isinstance(item, str) and name not in _OUTPUT_FLAGS:
                yield from (item, os.path.join(item, "report.json"))


def check_targets(
    given: Keywords, inputs: Iterable[StrPath] = (), attachments: Iterable[str] = ()
) -> None:
    """Raise `UsageError` if the files would replace an input, a report or each other."""
    targets = {f"--{flag}": path for flag in ("junit", "csv") if (path := given.get(flag))}
    names = (*REPORT_FILES, *attachments) if targets else ()
    taken = {os.path.realpath(Path(given.get("output", ""), name)): "a report" for name in names}
    for flag, path in targets.items():
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise UsageError(f"{flag} {path} would replace {other}; choose another name")
    refuse_to_replace_inputs(targets.values(), _given_paths(given))
    refuse_to_replace_inputs(targets.values(), inputs)


def write_error_junit(arguments: Sequence[str], message: str) -> None:
    """Put an error into the JUnit file that was asked for, unless that is some other file."""
    named = [after for flag, after in pairwise(arguments) if flag == "--junit"]
    named += [item.partition("=")[2] for item in arguments if item.startswith("--junit=")]
    if not named or named[-1].startswith("-"):
        return
    from music_eval.core.files import write_together
    from music_eval.reports.checks import Check
    from music_eval.reports.junit import junit_xml

    path = Path(named[-1])
    with contextlib.suppress(OSError, MusicEvalError):  # the first error is the one to tell
        if path.exists() and not (path.is_file() and _is_junit(path)):
            return
        if path.name not in REPORT_FILES:
            check = Check("run", "music-eval", tuple(message.split("\n")), crashed=True)
            write_together({path: junit_xml("music-eval", lambda: [check])})


def _is_junit(path: Path) -> bool:
    with open(path, "rb") as file:
        head = file.read(200)
    return not head or b"<testsuite" in head
