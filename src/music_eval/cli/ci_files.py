"""Guards for ``--junit``, ``--csv`` and the like: they replace no input, report or one another."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from music_eval.core.command import Keywords
from music_eval.core.errors import UsageError
from music_eval.core.extras import check_installed
from music_eval.core.ledger import REPORT_FILES
from music_eval.core.outputs import possible_inputs, refuse_to_replace_inputs
from music_eval.core.text import StrPath

FILE_FLAGS = ("junit", "csv", "parquet", "passed")
_OUTPUT_FLAGS = (*FILE_FLAGS, "output")


def check_targets(
    given: Keywords, inputs: Iterable[StrPath] = (), attachments: Iterable[str] = ()
) -> None:
    """Raise `UsageError` if the files would replace an input, a report or each other."""
    targets = {f"--{flag}": path for flag in FILE_FLAGS if (path := given.get(flag))}
    if "--parquet" in targets:  # now, rather than after hours of work
        check_installed("pyarrow", "data", "--parquet")
    names = (*REPORT_FILES, *attachments) if targets else ()
    taken = {os.path.realpath(Path(given.get("output", ""), name)): "a report" for name in names}
    for flag, path in targets.items():
        if (other := taken.setdefault(os.path.realpath(path), flag)) != flag:
            raise UsageError(f"{flag} {path} would replace {other}; choose another name")
    others = (value for name, value in given.items() if name not in _OUTPUT_FLAGS)
    refuse_to_replace_inputs(targets.values(), possible_inputs(others))
    refuse_to_replace_inputs(targets.values(), inputs)
