"""The project file: a team's flags, kept in its repository as one TOML table a command."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import check_version
from music_eval.core.text import StrPath, read_bytes, read_text, refuse_empty_path

FILE_NAME = "music-eval.toml"
VERSION = 1
_PYPROJECT = "pyproject.toml"
_OUR_TABLE = re.compile(rb"^\s*\[*\s*(tool\s*\.\s*)?[\"']?music[-_]eval[\"']?\s*[].=]", re.M | re.I)
_MOST_BYTES = 1 << 20
_FOR_ONE_RUN = {
    "dry-run": "every run pass unmeasured",
    "shard": "every run pass on a part of its cases",
}


@dataclass(frozen=True)
class ProjectFile:
    """A project file that was read. `tables` holds each command's keys, as they were written."""

    path: Path
    text: str
    tables: Mapping[str, Mapping[str, Any]]

    def error(self, command: str, key: str | None, cause: str) -> InputError:
        """Return an error at the line of a table's key, or of the table itself."""
        table = re.search(rf"^[ \t]*\[.*\b{re.escape(command)}\b", self.text, re.M)
        start = table.start() if table else 0
        name = re.escape(key or command).replace(r"\-", "[-_]")
        found = re.compile(rf"^[ \t]*[\"']?{name}\b", re.M).search(self.text, start)
        place = found if found and (key or not table) else table
        line = self.text.count("\n", 0, place.start()) + 1 if place else None
        return InputError(f"[{command}] {key} {cause}" if key else cause, self.path, line)

    def settings(self, command: str) -> dict[str, Any]:
        """Return a command's keys, spelt as its flags are but without the leading dashes."""
        settings = {}
        for key, value in self.tables.get(command, {}).items():
            if (flag := key.replace("_", "-")) in settings:
                raise self.error(command, flag, "is given twice, with - and with _; keep one")
            if flag in _FOR_ONE_RUN and value is not False:
                cause = f"would let {_FOR_ONE_RUN[flag]}; give --{flag} on the command line"
                raise self.error(command, flag, cause)
            settings[flag] = value
        return settings

    def place(self, path: str) -> str:
        """Return a path that was written in the file, as seen from the working folder."""
        return path and os.path.normpath(self.path.parent / os.path.expanduser(path))

    def options(self, command: str) -> dict[str, Any]:
        """Return ``set`` by ``metric.option``. A file that it names is found beside this one."""
        from music_eval.core.evidence import flatten  # it loads numpy, which --help does without

        given = self.settings(command).get("set", {})
        if isinstance(given, list) and all(isinstance(i, str) and "=" in i for i in given):
            given = {k.strip(): v.strip() for k, _, v in (item.partition("=") for item in given)}
        if not isinstance(given, dict):
            raise self.error(command, "set", 'must be a table, such as { "metric.option" = 1 }')
        options = flatten(given)
        for key, value in options.items():
            if not isinstance(value, str | int | float):
                raise self.error(command, "set", f"needs one value for {quoted(key)}")
            if isinstance(value, str) and value and os.path.exists(path := self.place(value)):
                # A bare word that is also a folder's name, such as an encoder's, stays a word.
                is_path = os.path.isfile(path) or "/" in value or key.endswith("checkpoint")
                options[key] = path if is_path and self.path.parent != Path() else value
        return options


def _parsed(text: str, path: Path) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        hint = "text needs straight \"quotes\", and a backslash needs 'single quotes'"
        cause = f"is not valid TOML: {error}; {hint}"
        raise InputError(cause, path, int(line[1]) if line else None) from None


def _read(path: Path) -> ProjectFile:
    text = read_text(path, max_bytes=_MOST_BYTES)
    if not text.strip():  # a failed step before this one must not remove every gate
        raise InputError("is empty; if it should set nothing, put a # comment in it", path)
    tables = _parsed(text, path)
    tools = tables.get("tool") if isinstance(tables.get("tool"), dict) else None
    if path.name == _PYPROJECT or tools is not None:
        ours = [name for name in tools or () if name.lower().replace("_", "-") == "music-eval"]
        if ours not in ([], ["music-eval"]):
            raise InputError(f"has [tool.{ours[-1]}]; write [tool.music-eval]", path)
        if path.name != _PYPROJECT and len(tables) > 1:
            raise InputError("mixes [tool.music-eval] with other tables; use one form", path)
        tables = (tools or {}).get("music-eval", {})
    if not isinstance(tables, dict):
        raise InputError("tool.music-eval must be a table", path)
    project = ProjectFile(path, text, tables)
    try:
        check_version(tables.pop("version", VERSION), VERSION)
    except InputError as error:
        raise project.error("version", None, error.cause.replace("schema_", "")) from None
    for name, table in tables.items():
        if not isinstance(table, dict):
            cause = f"{quoted(name)} must stand in a command's table, such as [evaluate]"
            raise project.error(name, None, cause)
    return project


def load_project_file(path: StrPath) -> ProjectFile:
    """Return the project file at a path, or the one in that folder."""
    refuse_empty_path(path)
    project = project_file_in(Path(path)) if os.path.isdir(path) else _read(Path(path))
    if project is None:
        raise InputError(f"has no {FILE_NAME}, and no [tool.music-eval] in {_PYPROJECT}", path)
    if not project.tables and project.path.name == _PYPROJECT:
        raise InputError("has no [tool.music-eval.COMMAND] table", path)
    return project


def project_file_in(folder: Path) -> ProjectFile | None:
    """Return a folder's project file, if it has one."""
    own, shared = folder / FILE_NAME, folder / _PYPROJECT
    # Another tool's broken pyproject.toml is not ours to refuse.
    is_ours = os.path.isfile(shared) and _OUR_TABLE.search(
        read_bytes(shared).removeprefix(b"\xef\xbb\xbf")
    )
    in_shared = _read(shared) if is_ours else None
    if not os.path.lexists(own):
        return in_shared if in_shared and in_shared.tables else None
    if in_shared and in_shared.tables:
        raise InputError(f"and {shared} both set up music-eval; move all tables into one", own)
    return _read(own)


def project_files(command: str | None = None, start: Path = Path()) -> list[ProjectFile]:
    """Return the project files from a folder upwards, as far as the first that is for a command.

    The search ends at the root of a repository. One with no table for the command hides nothing.
    """
    found = []
    for height in range(len(start.resolve().parts)):
        folder = start.joinpath(*[os.pardir] * height)
        if project := project_file_in(folder):
            found.append(project)
        if (project and command in (None, *project.tables)) or os.path.exists(folder / ".git"):
            break
    return found


def find_project_file(command: str | None = None, start: Path = Path()) -> ProjectFile | None:
    """Return the nearest project file with a command's table, or else the farthest without."""
    return next(reversed(project_files(command, start)), None)


def required_project_file(config: StrPath | bool, command: str) -> ProjectFile:
    """Return the file that ``config=`` names; for True, the one that the command would find."""
    if isinstance(config, bool):
        return find_project_file(command) or load_project_file(os.curdir)
    return load_project_file(config)
