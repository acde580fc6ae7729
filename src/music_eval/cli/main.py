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

from music_eval.cli.argument_files import expand_files
from music_eval.cli.parser import commands
from music_eval.core.errors import (
    MusicEvalError,
    MusicEvalWarning,
    UsageError,
    os_cause,
    quoted,
    suggestion,
)
from music_eval.core.terminal import note
from music_eval.core.text import printable
from music_eval.core.version import VERSION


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


def _answer(flag: str) -> int:
    try:
        print(f"music-eval {VERSION}" if flag == "--version" else _overview())
    except MusicEvalError as error:  # two plugins claim one command
        note(f"music-eval: {error}", "bad")
        return ExitCode.BAD_INPUT
    return ExitCode.PASSED


def _dispatch(arguments: list[str]) -> int:
    if not arguments:
        print(_overview(), file=sys.stderr)
        return ExitCode.BAD_INPUT
    line, name = ["music-eval", *arguments], arguments[0]
    if name not in (known := commands()):
        hint = suggestion(name, known) or "; see music-eval --help"
        raise UsageError(f"unknown command {quoted(name)}{hint}")
    from music_eval.cli.dispatch import run_command

    return ExitCode.PASSED if run_command(known[name], line) else ExitCode.FAILED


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
    if arguments[:1] in (["-h"], ["--help"], ["--version"]):
        return _answer(arguments[0])
    from music_eval.cli.old_verdicts import Places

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
