"""A project file's table as the flags of its command."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from music_eval.cli.commands import COMMANDS
from music_eval.cli.terminal import note
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.project_file import (
    FILE_NAME,
    ProjectFile,
    find_project_file,
    load_project_file,
    project_file_above,
)
from music_eval.core.project_keywords import OPTION_FLAGS, without_overridden

# By its metavar, a flag takes a path, a NAME=path, or a name that may also be a file.
_PATH = re.compile(r"(?P<named>\[?\w+=\]?)?(?P<or_name>\w+\|)?(FILE|DIR|FOLDER|PATH|REPORT|CSV)")
_OWN_FLAGS = ("help", "config", "no-config")


def add_project_flags(parser: argparse.ArgumentParser) -> None:
    """Add ``--config`` and ``--no-config``."""
    group = parser.add_argument_group("project file")
    group.add_argument(
        "--config",
        metavar="FILE",
        help=f"take flags from this file (default: {FILE_NAME}, or else pyproject.toml)",
    )
    group.add_argument("--no-config", action="store_true", help="read no project file")


def _given_flags(arguments: Sequence[str]) -> list[tuple[str, str]]:
    """Return each long flag on a command line, without its dashes, and the word after it."""
    words = list(arguments[: arguments.index("--")] if "--" in arguments else arguments)
    return [
        (flag[2:], value if equals else after)
        for word, after in zip(words, [*words[1:], ""], strict=False)
        for flag, equals, value in [word.partition("=")]
        if flag.startswith("--")
    ]


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _placed(project: ProjectFile, action: argparse.Action, text: str) -> str:
    kind = _PATH.fullmatch(str(action.metavar))
    if kind is None or (kind["or_name"] and not os.path.isfile(project.place(text))):
        return text
    name, equals, path = text.partition("=")
    return f"{name}={project.place(path)}" if kind["named"] and equals else project.place(text)


def _words(project: ProjectFile, flag: str, action: argparse.Action, value: Any) -> list[str]:
    """Return one key as it would be typed, or raise `ValueError` with what is wrong with it."""
    if action.nargs == 0 or (action.nargs == "?" and isinstance(value, bool)):
        if not isinstance(value, bool):
            raise ValueError(f"must be true or false, found {quoted(value)}")
        others = [name for name in action.option_strings if name != f"--{flag}"]
        is_pair = isinstance(action, argparse.BooleanOptionalAction)
        return [f"--{flag}"] if value else others if is_pair else []
    if isinstance(value, dict) and "=" in str(action.metavar):
        from music_eval.core.evidence import flatten

        value = [f"{key}={_text(own)}" for key, own in flatten(value).items()]
    items = value if isinstance(value, list) else [value]
    repeats = isinstance(action, argparse._AppendAction)
    takes_several = action.nargs not in (None, "?")
    if isinstance(value, list) and not (repeats or takes_several):
        if "," not in str(action.metavar):
            raise ValueError(f"takes one value, found {quoted(value)}")
        items = [",".join(map(_text, items))]
    if any(isinstance(item, bool | list | dict) for item in items):
        raise ValueError(f"needs text or a number, found {quoted(value)}")
    texts = [_placed(project, action, str(item)) for item in items]
    for text in texts:
        parsed = action.type(text) if callable(action.type) else text
        if action.choices is not None and parsed not in action.choices:
            raise ValueError(f"must be one of {', '.join(map(str, action.choices))}")
    if repeats and not isinstance(action.nargs, int):
        return [f"--{flag}={text}" for text in texts]
    if isinstance(action.nargs, int) and len(texts) != action.nargs:
        raise ValueError(f"takes {action.nargs} values, found {len(texts)}")
    return [f"--{flag}", *texts] if takes_several else [f"--{flag}={text}" for text in texts]


def _flags(
    project: ProjectFile,
    command: str,
    parser: argparse.ArgumentParser,
    given: list[tuple[str, str]],
) -> Iterator[str]:
    actions = {
        name[2:]: action
        for name, action in parser._option_string_actions.items()
        if name.startswith("--") and name[2:] not in _OWN_FLAGS
    }
    named = {flag.removeprefix("no-") for flag, _ in given}
    for flag, value in project.settings(command).items():
        if flag not in actions:
            hint = suggestion(flag, actions) or f"; see music-eval {command} --help"
            raise project.error(command, flag, f"is no flag of {command}{hint}")
        if flag == "set":
            keys = [text.partition("=")[0].strip() for own, text in given if own == "set"]
            keys += [f"*.{own.replace('-', '_')}" for own in named.intersection(OPTION_FLAGS)]
            value = without_overridden(project.options(command), keys)
        try:
            words = _words(project, flag, actions[flag], value)
        except (ValueError, TypeError, argparse.ArgumentTypeError) as error:
            raise project.error(command, flag, str(error)) from None
        if flag in ("gate", "set") or flag.removeprefix("no-") not in named:
            yield from words


def with_project_flags(
    command: str, parser: argparse.ArgumentParser, arguments: Sequence[str]
) -> list[str]:
    """Return a command's arguments with those of the project file, and say which file that is."""
    given = _given_flags(arguments)
    flags = dict(given)
    if "config" in flags and "no-config" in flags:
        raise UsageError("--config and --no-config contradict each other; keep one")
    if "no-config" in flags or "help" in flags or "-h" in arguments:
        return list(arguments)
    project = load_project_file(flags["config"]) if "config" in flags else find_project_file()
    for name in project.tables if project else ():
        if project and name not in COMMANDS:
            cause = f"[{name}] names no command{suggestion(name, COMMANDS)}"
            raise project.error(name, None, cause)
    if project is None and (above := project_file_above()) and command in above.tables:
        message = f"{above.path} is not read from this folder; pass --config {above.path}"
        note(f"music-eval: warning: {message}", "warn")
    if project is None or not (command in project.tables or "config" in flags):
        return list(arguments)
    words = list(_flags(project, command, parser, given))
    lacking = "" if command in project.tables else f", which has no [{command}] table"
    note(f"music-eval: read {project.path}{lacking}")
    # The last flag keeps a list of values before it from swallowing the command's inputs.
    return [*words, f"--config={project.path}", *arguments]
