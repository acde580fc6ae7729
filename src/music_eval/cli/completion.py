"""Print a script that completes music-eval's commands, flags and file names in a shell.

Save it where your shell looks for completions, or load it from your shell's start-up file.

examples:
  music-eval completion bash > ~/.local/share/bash-completion/completions/music-eval
  music-eval completion zsh > ~/.zfunc/_music-eval
"""

from __future__ import annotations

import argparse

from music_eval.cli.commands import COMMANDS
from music_eval.cli.main import build_parser
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"), help="the shell to write it for")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.extras import require

    shtab = require("shtab", "completion", "shell completion")
    parser = argparse.ArgumentParser(prog="music-eval")
    commands = parser.add_subparsers()
    for name, summary in COMMANDS.items():
        own = build_parser(name)
        command = commands.add_parser(name, help=summary, parents=[own], add_help=False)
        for action in command._actions:
            if action.nargs != 0 and not action.choices and action.type not in (int, float):
                action.complete = shtab.FILE  # type: ignore[attr-defined]
    print(shtab.complete(parser, args.shell))
    return ExitCode.PASSED
