"""The entry point. It imports only the code of the command that was asked for."""

from __future__ import annotations

import atexit
import enum
import gc
import io
import itertools
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from music_eval.cli.argument_files import expand_files
from music_eval.cli.ci_files import FILE_FLAGS, check_targets
from music_eval.cli.old_verdicts import Places
from music_eval.cli.parser import build_parser, commands
from music_eval.core.command import FORCE, Command, Keywords, keywords_of, overridden
from music_eval.core.errors import (
    MusicEvalError,
    MusicEvalWarning,
    UsageError,
    os_cause,
    quoted,
    suggestion,
)
from music_eval.core.ledger import forced
from music_eval.core.outputs import about_to_write
from music_eval.core.terminal import note
from music_eval.core.text import printable
from music_eval.core.version import VERSION

_LARGE_BLOCK_BYTES = 16 << 20
# These say how any report is handed over, so no command sees them.
_DELIVERY = (*FILE_FLAGS, "github", "keep_audio")


class ExitCode(enum.IntEnum):
    PASSED = 0
    FAILED = 1
    BAD_INPUT = 2
    INTERRUPTED = 130


def _overview() -> str:
    known = commands()
    width = max(map(len, known))
    lines = [
        "usage: music-eval COMMAND [ARGUMENTS] [@FILE]",
        "",
        "The test runner for music models.",
    ]
    for group, members in itertools.groupby(known.values(), lambda own: own.group):
        lines += [
            "",
            f"{group}:",
            *(f"  {own.name:<{width}}  {own.summary}" for own in members),
        ]
    return "\n".join(
        [
            *lines,
            "",
            "example: music-eval evaluate outputs/ "
            "--gate 'integrity.longest_interruption_seconds<=0.05'",
            "",
            "COMMAND --help explains one command, --version prints the version, and @FILE reads",
            "arguments from a file. Flags that a team shares go in music-eval.toml.",
            "Exit 0: passed. 1: a case or gate failed. 2: bad usage or input.",
        ]
    )


def _stored(command: type[Command], parsed: dict[str, Any]) -> Keywords:
    """Return what the project file sets for a command, and say which file that is."""
    from music_eval.core.project_file import load_project_file, project_files
    from music_eval.core.project_keywords import stored_keywords

    named = parsed["config"] is not None
    if parsed["no-config"]:
        if named:
            raise UsageError("--config and --no-config contradict each other; keep one")
        return {}
    files = [load_project_file(parsed["config"])] if named else project_files(command.name)
    if not files:
        return {}
    known, project = commands(), files[-1]
    for file in files:
        for name in (name for name in file.tables if name not in known):
            raise file.error(name, None, f"[{name}] names no command{suggestion(name, known)}")
    stored = stored_keywords(project, command, in_python=False)
    if named or command.name in project.tables:
        lacking = "" if command.name in project.tables else f", which has no [{command.name}] table"
        note(f"music-eval: read {project.path}{lacking}")
    return stored


def given_keywords(command: type[Command], words: Sequence[str]) -> Keywords:
    """Return a command's arguments: its defaults, under the project file, under the words typed."""
    parsed = vars(build_parser(command).parse_intermixed_args(words))
    typed = ((own, parsed[own.key]) for own in command.parameters)
    given = keywords_of((own, value) for own, value in typed if value not in (None, []))
    given = overridden(command, _stored(command, parsed), given)
    for own in (own for own in command.parameters if own.python_name not in given):
        if own.required:
            raise UsageError(f"{own.name} is required; see music-eval {command.name} --help")
        if own.default is not None:
            given[own.python_name] = own.default() if callable(own.default) else own.default
    return given


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        print(_overview(), file=sys.stderr)
        return ExitCode.BAD_INPUT
    line, (name, *words) = ["music-eval", *arguments], arguments
    if name in ("-h", "--help", "--version"):
        print(f"music-eval {VERSION}" if name == "--version" else _overview())
        return ExitCode.PASSED
    if name not in (known := commands()):
        hint = suggestion(name, known) or "; see music-eval --help"
        raise UsageError(f"unknown command {quoted(name)}{hint}")
    given = given_keywords(known[name], words)
    if given.get("output") == "":
        raise UsageError("--output is empty, as an unset variable leaves it; name a place")
    check_targets(given)
    force = FORCE in known[name].parameters and given.pop("force", False)
    with about_to_write(given[key] for key in FILE_FLAGS if given.get(key)), forced(force):
        result = known[name](line).run({k: own for k, own in given.items() if k not in _DELIVERY})
    if result is not None and not isinstance(result, bool):
        from music_eval.cli.delivery import deliver

        deliver(result, given)
        result = result.passed
    return ExitCode.FAILED if result is False else ExitCode.PASSED


def _warning_text(message: Warning | str, category: type[Warning], *_: object, **__: object) -> str:
    kind = "warning" if issubclass(category, MusicEvalWarning) else category.__name__
    return f"music-eval: {kind}: {printable(str(message))}\n"


def _tune_process() -> None:
    """Settings for a process that is ours alone, which is why the library does not make them."""
    # Cases run in parallel, so BLAS threads only contend. This must be set before numpy loads.
    for variable in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Cases are many, long-lived and free of cycles: frequent collections find nothing.
    gc.set_threshold(50_000, 50)
    atexit.register(gc.freeze)
    if hasattr(os, "register_at_fork"):  # a collection would copy every page shared with a worker
        os.register_at_fork(before=gc.freeze)
    # Once it has seen a large block freed, glibc keeps smaller ones instead of returning each
    # audio block to the system and faulting it in again. These pages are never touched.
    bytes(_LARGE_BLOCK_BYTES)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit code."""
    if argv is None:
        _tune_process()
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed before the start
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    warnings.formatwarning = _warning_text
    arguments = list(sys.argv[1:] if argv is None else argv)
    places = Places()
    try:
        try:
            arguments = expand_files(arguments)
        finally:
            (places := Places.of(arguments)).clear()
        return _dispatch(arguments)
    except KeyboardInterrupt:
        places.write_error("interrupted")
        note("music-eval: interrupted")
        return ExitCode.INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.BAD_INPUT
    except MusicEvalError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {os_cause(error)}" if error.filename else os_cause(error)
    except MemoryError:
        message = "out of memory; try fewer --jobs or smaller inputs"
    places.write_error(message)
    for line in message.split("\n"):
        note(f"music-eval: {line}", "bad")
    return ExitCode.BAD_INPUT
