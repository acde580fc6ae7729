"""The command reference, from the same parsers that answer ``--help``."""

import itertools
import re
import textwrap

from generators.markdown import DOCS, NOTICE, prose, table

from music_eval.cli.parser import CONFIG, NO_CONFIG, build_parser, commands

COMMANDS = commands()

LEAD = """\
`music-eval COMMAND --help` prints the same text as this page. An argument `@FILE` stands for the
words in that file, quoted and commented as in a shell.

A command exits with 0 when everything passed, 1 when a case or a gate failed, 2 on bad usage or
input, and 130 when it was interrupted."""


def spelling(own):
    value = own.metavar or ("{" + ",".join(own.choices) + "}" if own.choices else "")
    value += " …" if own.nargs in ("+", "*") else ""
    if own.is_negatable:
        return f"`{own.name}`, `--no-{own.key}`"
    return f"`{f'{own.name} {value}'.strip() if own.is_flag else value}`"


def arguments(parameters):
    rows = [
        (spelling(own), prose(own.meaning) + " (required)" * own.required) for own in parameters
    ]
    return table(("Argument", "Meaning"), rows)


def description_and_examples(command):
    """Return a command's paragraphs, and its example lines."""
    description, examples = re.split(
        r"(?m)^examples?:", build_parser(COMMANDS[command]).description
    )
    return description.strip().split("\n\n"), textwrap.dedent(examples).strip()


def section(command):
    paragraphs, examples = description_and_examples(command)
    blocks = [f"### {command}", *map(prose, paragraphs), f"```console\n{examples}\n```"]
    return [*blocks, arguments(COMMANDS[command].parameters)]


def pages():
    index = [(f"[{name}](#{name})", prose(own.summary)) for name, own in COMMANDS.items()]
    blocks = [f"{NOTICE}\n# Commands", LEAD, table(("Command", "Use it to"), index)]
    blocks += ["Every command also takes these two flags.", arguments((CONFIG, NO_CONFIG))]
    for group, members in itertools.groupby(COMMANDS.values(), lambda own: own.group):
        blocks.append(f"## {group} commands" if group.lower() in COMMANDS else f"## {group}")
        blocks += [block for command in members for block in section(command.name)]
    return {DOCS / "commands.md": "\n\n".join(blocks) + "\n"}
