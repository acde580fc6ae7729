"""Guards for ``--junit`` and ``--csv``: they replace no input, no report and not each other."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from music_eval.core.command import Keywords
from music_eval.core.errors import UsageError
from music_eval.core.ledger import REPORT_FILES
from music_eval.core.outputs import possible_inputs, refuse_to_replace_inputs
from music_eval.core.text import StrPath

_OUTPUT_FLAGS = ("junit", "csv", "output")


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
    others = (value for name, value in given.items() if name not in _OUTPUT_FLAGS)
    refuse_to_replace_inputs(targets.values(), possible_inputs(others))
    refuse_to_replace_inputs(targets.values(), inputs)
