"""The command reference, from the same parsers that answer ``--help``."""

import argparse
import re
import textwrap

from generators.markdown import DOCS, NOTICE, prose, table

from music_eval.cli.commands import COMMANDS, GROUPS
from music_eval.cli.main import build_parser

LEAD = """\
`music-eval COMMAND --help` prints the same text as this page. An argument `@FILE` stands for the
words in that file, quoted and commented as in a shell.

A command exits with 0 when everything passed, 1 when a case or a gate failed, 2 on bad usage or
input, and 130 when it was interrupted."""


def spelling(action):
    value = action.metavar or (
        "{" + ",".join(map(str, action.choices)) + "}" if action.choices else action.dest.upper()
    )
    value = " ".join(value) if isinstance(value, tuple) else value
    value += " …" if action.nargs in ("+", "*") else ""
    if not action.option_strings:
        return f"`{value}`"
    suffix = "" if action.nargs == 0 else f" {value}"
    return ", ".join(f"`{flag}{suffix}`" for flag in action.option_strings)


def meaning(action):
    text = prose((action.help or "") % vars(action))
    return f"{text} (required)" if action.required and action.option_strings else text


def description_and_examples(command):
    """Return a command's paragraphs, and its example lines."""
    description, examples = re.split(r"(?m)^examples?:", build_parser(command).description)
    return description.strip().split("\n\n"), textwrap.dedent(examples).strip()


def section(command):
    paragraphs, examples = description_and_examples(command)
    actions = [
        action
        for action in build_parser(command)._actions
        if action.dest != "help" and action.help != argparse.SUPPRESS
    ]
    blocks = [f"### {command}", *map(prose, paragraphs), f"```console\n{examples}\n```"]
    if actions:
        blocks.append(table(("Argument", "Meaning"), [(spelling(a), meaning(a)) for a in actions]))
    return blocks


def pages():
    index = [(f"[{name}](#{name})", prose(summary)) for name, summary in COMMANDS.items()]
    blocks = [f"{NOTICE}\n# Commands", LEAD, table(("Command", "Use it to"), index)]
    for group, commands in GROUPS.items():
        blocks.append(f"## {group} commands" if group.lower() in COMMANDS else f"## {group}")
        blocks += [block for command in commands for block in section(command)]
    return {DOCS / "commands.md": "\n\n".join(blocks) + "\n"}
