"""Taking the last run's verdict away before anything can go wrong with this one.

The places are read leniently, so that they are known even if the arguments are refused later.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from music_eval.cli.ci_files import FILE_FLAGS
from music_eval.cli.parser import commands
from music_eval.core.command import Command
from music_eval.core.errors import MusicEvalError
from music_eval.core.files import file_identity, write_together
from music_eval.core.ledger import REPORT_FILES, file_start
from music_eval.core.outputs import possible_inputs
from music_eval.core.project_file import find_project_file, load_project_file
from music_eval.reports.kept import is_kept_list
from music_eval.reports.parquet_table import is_our_parquet

_PLACES = ("output", *FILE_FLAGS)
_RUNS_NOTHING = {"-h", "--help", "--version"}
_OUR_CSV = b'"id","status","source","prompt","seed",'


def _typed(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the places and the project file that were typed, and all other words."""
    flags = {f"--{name}": name for name in (*_PLACES, "config")}
    found, others = {}, []
    for before, word in pairwise(["", *words]):
        flag, equals, value = word.partition("=")
        if before in flags and not word.startswith("-"):
            found[flags[before]] = word
        elif equals and flag in flags:
            found[flags[flag]] = value
        else:
            others.append(word)
    return found, others


def _stored(command: str, config: str | None) -> dict[str, str]:
    with contextlib.suppress(MusicEvalError, OSError):  # the command itself will say what is wrong
        if project := find_project_file(command) if config is None else load_project_file(config):
            table = project.tables.get(command, {})
            return {k: project.place(table[k]) for k in _PLACES if isinstance(table.get(k), str)}
    return {}


def _is_junit(path: str) -> bool:
    return b"<testsuite" in file_start(path)[:200]


@dataclass
class Places:
    """Where a command line's verdict goes, and the `others` among its words."""

    output: str = ""
    junit: str = ""
    csv: str = ""
    parquet: str = ""
    passed: str = ""
    others: Sequence[str] = ()
    command: type[Command] = Command

    @classmethod
    def of(cls, arguments: Sequence[str]) -> Places:
        if not arguments or _RUNS_NOTHING.intersection(arguments):
            return cls()
        name, (typed, others) = arguments[0], _typed(arguments[1:])
        config = typed.pop("config", None)
        found = {**({} if "--no-config" in others else _stored(name, config)), **typed}
        command = Command
        with contextlib.suppress(MusicEvalError):
            command = commands().get(name, Command)
        usual = (own.default for own in command.parameters if own.name == "--output")
        found.setdefault("output", next(filter(None, usual), ""))
        return cls(**found, others=others, command=command)

    def clear(self) -> None:
        """Set the old reports aside, and remove the old verdicts for CI. A dry run leaves them."""
        if "--dry-run" in self.others:
            return
        inputs = list(possible_inputs(self.others))
        is_ours = {
            self.csv: file_start(self.csv).startswith(_OUR_CSV),
            self.junit: _is_junit(self.junit),
            self.parquet: is_our_parquet(self.parquet),
            self.passed: is_kept_list(self.passed),
        }
        for path in filter(is_ours.get, is_ours):
            if file_identity(path) not in map(file_identity, inputs):
                os.unlink(path)
        if self.output:
            self.command.set_aside(self.output, [*inputs, *is_ours])

    def write_error(self, message: str) -> None:
        """Put an error into the JUnit file that was asked for, unless that is some other file."""
        if not self.junit or (path := Path(self.junit)).name in REPORT_FILES:
            return
        from music_eval.reports.checks import Check
        from music_eval.reports.junit import junit_xml

        with contextlib.suppress(OSError, ValueError, MusicEvalError):  # the first error is told
            is_empty = path.is_file() and not path.stat().st_size
            if not path.exists() or is_empty or _is_junit(self.junit):
                check = Check("run", "music-eval", tuple(message.split("\n")), crashed=True)
                write_together({path: junit_xml("music-eval", lambda: [check])})
