"""The entry point. It imports only the command that was asked for."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from music_eval.cli.argument_files import expand_files
from music_eval.cli.ci_files import check_targets, write_error_junit
from music_eval.cli.commands import COMMANDS, GROUPS, module_of
from music_eval.cli.project_flags import add_project_flags, with_project_flags
from music_eval.cli.terminal import ExitCode, note
from music_eval.core.errors import (
    MusicEvalError,
    MusicEvalWarning,
    UsageError,
    os_cause,
    quoted,
    suggestion,
)
from music_eval.core.text import printable
from music_eval.core.version import VERSION

_LARGE_BLOCK_BYTES = 16 << 20


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        unknown = message.removeprefix("unrecognized arguments: ")
        hint = (
            suggestion(unknown.split()[0].partition("=")[0], self._option_string_actions)
            if unknown != message and unknown.strip()
            else ""
        )
        raise UsageError(f"{message}{hint or f'; see {self.prog} --help'}")


def _overview() -> str:
    width = max(map(len, COMMANDS))
    lines = [
        "usage: music-eval COMMAND [ARGUMENTS] [@FILE]",
        "",
        "The test runner for music models.",
    ]
    for group, commands in GROUPS.items():
        lines += [
            "",
            f"{group}:",
            *(f"  {name:<{width}}  {summary}" for name, summary in commands.items()),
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


def build_parser(command: str) -> argparse.ArgumentParser:
    """Return one command's parser; its module's docstring holds the examples."""
    module = importlib.import_module(module_of(command))
    parser = _Parser(
        prog=f"music-eval {command}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.configure(parser)
    add_project_flags(parser)
    parser.set_defaults(run=module.run)
    return parser


def _dispatch(arguments: list[str]) -> int:
    """Run a command. `arguments` gains the project file's flags, so that errors can obey them."""
    if not arguments:
        print(_overview(), file=sys.stderr)
        return ExitCode.BAD_INPUT
    command, *rest = arguments
    if command in ("-h", "--help", "--version"):
        print(f"music-eval {VERSION}" if command == "--version" else _overview())
        return ExitCode.PASSED
    if command not in COMMANDS:
        hint = suggestion(command, COMMANDS) or "; see music-eval --help"
        raise UsageError(f"unknown command {quoted(command)}{hint}")
    namespace = argparse.Namespace(command_line=["music-eval", *arguments])
    parser = build_parser(command)
    arguments[1:] = with_project_flags(command, parser, rest)
    parsed = parser.parse_intermixed_args(arguments[1:], namespace)
    if getattr(parsed, "output", None) == "":
        raise UsageError("--output is empty, as an unset variable leaves it; name a place")
    check_targets(parsed)
    return int(parsed.run(parsed))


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
    try:
        arguments = expand_files(arguments)
        return _dispatch(arguments)
    except KeyboardInterrupt:
        write_error_junit(arguments, "interrupted")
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
    write_error_junit(arguments, message)
    for line in message.split("\n"):
        note(f"music-eval: {line}", "bad")
    return ExitCode.BAD_INPUT
