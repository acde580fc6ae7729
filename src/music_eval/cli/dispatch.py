"""Running one command: its arguments from the line and the project file, then its report."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from music_eval.cli.ci_files import FILE_FLAGS, check_targets
from music_eval.cli.parser import build_parser, commands
from music_eval.core.command import FORCE, Command, Keywords, keywords_of, overridden
from music_eval.core.errors import (
    UsageError,
    suggestion,
)
from music_eval.core.ledger import forced
from music_eval.core.outputs import about_to_write
from music_eval.core.terminal import note

# These say how any report is handed over, so no command sees them.
_DELIVERY = (*FILE_FLAGS, "github", "keep_audio")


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


def run_command(command: type[Command], line: Sequence[str]) -> bool:
    """Run a command line, and return whether it passed."""
    given = given_keywords(command, line[2:])
    if given.get("output") == "":
        raise UsageError("--output is empty, as an unset variable leaves it; name a place")
    check_targets(given)
    force = FORCE in command.parameters and given.pop("force", False)
    with about_to_write(given[key] for key in FILE_FLAGS if given.get(key)), forced(force):
        result = command(line).run({k: own for k, own in given.items() if k not in _DELIVERY})
    if result is not None and not isinstance(result, bool):
        from music_eval.cli.delivery import deliver

        deliver(result, given)
        result = result.passed
    return result is not False
