"""Every command by name, and its parser, which is made from its declared parameters."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Callable
from typing import Any, NoReturn

from music_eval.builtin import COMMAND_PACKAGES
from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.extras import require
from music_eval.core.late import resolve
from music_eval.core.registry import working_kinds

_GROUPS = ("Start", "Evaluate", "Compare", "Ask models", "Ask listeners", "Test the metrics")
CONFIG = Parameter(
    "--config",
    "FILE",
    "take flags from this file (default: the nearest music-eval.toml or pyproject.toml)",
    is_path=True,
    group="project file",
)
NO_CONFIG = Parameter("--no-config", "", "read no project file", group="project file")


class Completion(Command):
    """Print a script that completes music-eval's commands, flags and file names in a shell.

    Save it where your shell looks for completions, or load it from your shell's start-up file.

    examples:
      music-eval completion bash > ~/.local/share/bash-completion/completions/music-eval
      music-eval completion zsh > ~/.zfunc/_music-eval
    """

    name, group = "completion", "Start"
    summary = "print a script that completes commands and flags in a shell"
    parameters = (
        Parameter("shell", "", "the shell to write it for", choices=("bash", "zsh", "tcsh")),
    )

    def run(self, given: Keywords) -> None:
        shtab = require("shtab", "completion", "shell completion")
        parser = argparse.ArgumentParser(prog="music-eval")
        choices = parser.add_subparsers()
        for name, command in commands().items():
            for action in _add_arguments(choices.add_parser(name, help=command.summary), command):
                if action.nargs != 0 and not action.choices:
                    vars(action)["complete"] = shtab.FILE
        print(shtab.complete(parser, given["shell"]))


def commands() -> dict[str, type[Command]]:
    """Return every command by name, in the order of the groups in ``--help``."""
    found: dict[str, type[Command]] = {}
    ours = (c for name in COMMAND_PACKAGES for c in resolve(f"music_eval.{name}.commands:COMMANDS"))
    for command in (*ours, Completion, *(c for kind, _ in working_kinds() for c in kind.commands)):
        if (other := found.setdefault(command.name, command)) is not command:
            both = " and ".join(f"{c.__module__}.{c.__qualname__}" for c in (other, command))
            raise UsageError(
                f"the command name {quoted(command.name)} is taken by {both}; rename one"
            )
    groups = dict.fromkeys([*_GROUPS, *(command.group for command in found.values())])
    return {name: own for group in groups for name, own in found.items() if own.group == group}


class _Parser(argparse.ArgumentParser):
    flags: list[str]

    def error(self, message: str) -> NoReturn:
        unknown = message.removeprefix("unrecognized arguments: ").split()
        is_unknown = message.startswith("unrecognized") and unknown
        hint = suggestion(unknown[0].partition("=")[0], self.flags) if is_unknown else ""
        raise UsageError(f"{message}{hint or f'; see {self.prog} --help'}")


def _explaining(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def parsed(text: str) -> Any:
        try:
            return parse(text)
        except ValueError as error:  # argparse would drop its message
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed


def _settings(own: Parameter) -> Keywords:
    place: Keywords = {"dest": own.key} if own.is_flag else {}
    if own.is_negatable:
        return {**place, "action": argparse.BooleanOptionalAction}
    if own.is_switch:
        return {**place, "action": "store_const", "const": own.value}
    return {
        **place,
        "action": ("extend" if own.nargs else "append") if own.repeats else "store",
        "type": _explaining(own.type),
        "nargs": own.nargs,
        "choices": own.choices or None,
        "metavar": tuple(own.metavar.split()) if " " in own.metavar else own.metavar or None,
        "const": own.value if own.nargs == "?" and own.is_flag else None,
    }


def _add_arguments(
    parser: argparse.ArgumentParser, command: type[Command]
) -> list[argparse.Action]:
    parameters = (*command.parameters, CONFIG, NO_CONFIG)
    titles = dict.fromkeys(own.group for own in parameters if own.group)
    groups = {title: parser.add_argument_group(title) for title in titles}
    return [
        groups.get(own.group, parser).add_argument(
            own.name,
            help=own.meaning.replace("%", "%%") + " (required)" * own.required,
            **_settings(own),
        )
        for own in parameters
    ]


def build_parser(command: type[Command]) -> argparse.ArgumentParser:
    """Return a command's parser. It stores each parameter under its key, and None if not given."""
    first, _, rest = (command.__doc__ or command.summary).partition("\n")
    parser = _Parser(
        prog=f"music-eval {command.name}",
        description=f"{first}\n{textwrap.dedent(rest)}".replace("%(", "%%("),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.flags = [flag for own in _add_arguments(parser, command) for flag in own.option_strings]
    return parser
