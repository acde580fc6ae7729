"""``config=``: a project file's table as the keywords of the function behind its command."""

from __future__ import annotations

import functools
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar, cast

from music_eval.core.errors import quoted, suggestion
from music_eval.core.project_file import ProjectFile, load_project_file

F = TypeVar("F", bound=Callable[..., Any])

# Each of these flags sets the option of its name on every metric that has one.
OPTION_FLAGS = (
    "device",
    "calibration",
    "silence-dbfs",
    "window-seconds",
    "minimum-dropout-seconds",
    "clip-threshold",
)
# These say how a command delivers its result, and change no check.
_DELIVERY_FLAGS = ("junit", "csv", "github", "embed-audio", "keep-audio", "dry-run")
_PATH_FLAGS = (
    "output",
    "cache",
    "reference",
    "reference-set",
    "calibration",
    "benchmark-table",
    "audio-root",
)
_KEYWORDS = {"gate": "gates", "title": "titles", "no-cache": "cache", "no-intervals": "intervals"}
# What a function that takes ``**execution`` accepts.
_EXECUTION = {"jobs": "int", "timeout": "float", "cache": "StrPath | bool", "scheduler": "str"}
# A TOML value suits a parameter whose annotation has one of these words.
_SUITS = {
    bool: "bool",
    int: "int|float",
    float: "float",
    str: "str|StrPath|TableSource|Any",
    list: "Iterable|Sequence",
    dict: "Mapping",
}


def without_overridden(options: Mapping[str, Any], given: Iterable[str]) -> dict[str, Any]:
    """Return a file's options, but for those that the keys `given` set, such as ``*.device``."""
    keys = set(given)
    return {k: v for k, v in options.items() if not {k, f"*.{k.partition('.')[2]}"} & keys}


def _short_form(project: ProjectFile, command: str, flag: str, value: Any) -> dict[str, Any] | None:
    """Return the options that a flag stands for, or None if it is no short form of ``--set``."""
    if flag in (*OPTION_FLAGS, "pooling"):
        return {f"*.{flag.replace('-', '_')}": value}
    if (command, flag) == ("score-qa", "hit-tolerance-seconds"):
        return {"qa.hit_tolerance_seconds": value}
    if (command, flag) == ("score-separation", "sdr-only"):
        if not isinstance(value, bool):
            raise project.error(command, flag, f"cannot be {quoted(value)}")
        return {"separation.filters": False} if value else {}
    return None


def _keywords(
    project: ProjectFile, command: str, annotations: Mapping[str, str], required: Collection[str]
) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    options: dict[str, Any] = {}
    for flag, value in project.settings(command).items():
        name = _KEYWORDS.get(flag, flag.replace("-", "_"))
        if flag in _PATH_FLAGS and isinstance(value, str):
            value = project.place(value)
        if flag in _DELIVERY_FLAGS or name in required:  # the caller's argument overrides its key
            continue
        short = _short_form(project, command, flag, value)
        if flag == "set" and "options" in annotations:
            options.update(project.options(command))
        elif short is not None and "options" in annotations:
            options.update(short)
        elif name not in annotations or flag in ("gates", "titles", "options", "config"):
            known = {own.replace("_", "-") for own in annotations} - {flag} | {"set", *_KEYWORDS}
            raise project.error(command, flag, f"is no flag of {command}{suggestion(flag, known)}")
        elif flag == "shard" and re.fullmatch(r"\d+/\d+", str(value)):
            keywords[name] = tuple(map(int, value.split("/")))
        elif not re.search(rf"\b({_SUITS.get(type(value), '$^')})\b", annotations[name]) or (
            isinstance(value, list) and not all(isinstance(item, str) for item in value)
        ):
            raise project.error(command, flag, f"cannot be {quoted(value)}")
        elif value == []:  # on the command line, that is no flag at all
            continue
        elif not flag.startswith("no-"):
            keywords.setdefault(name, value)
        elif value:
            keywords[name] = False
    return {**keywords, "options": options} if options else keywords


def _listed(gates: Any) -> list[str]:
    return [gates] if isinstance(gates, str) else list(gates)


def takes_project_file(command: str) -> Callable[[F], F]:
    """Fill a function's keywords from the table of `command` in the file named by ``config=``.

    ``config=True`` looks in the working folder. As on the command line, a keyword overrides its
    key, but gates add up and options are merged.
    """

    def decorate(function: F) -> F:
        parameters = inspect.signature(function).parameters
        annotations = {
            name: str(own.annotation)
            for name, own in parameters.items()
            if own.default is not own.empty
        }

        required = {"reference", "estimate"}.intersection(parameters).difference(annotations)
        if "execution" in parameters:
            annotations.update(_EXECUTION)

        @functools.wraps(function)
        def configured(*arguments: Any, **given: Any) -> Any:
            if (config := given.get("config")) is None or config is False:
                return function(*arguments, **given)
            project = load_project_file("." if config is True else config)
            if command not in project.tables:
                hint = suggestion(command, project.tables).replace(
                    "did you mean", "is it misspelt as"
                )
                raise project.error(command, None, f"has no table for {command}{hint}")
            stored = _keywords(project, command, annotations, required)
            by_position = list(parameters)[: len(arguments)]
            merged = {**{k: v for k, v in stored.items() if k not in by_position}, **given}
            if "gates" in stored:
                merged["gates"] = _listed(stored["gates"]) + _listed(given.get("gates", ()))
            if "options" in stored:
                from music_eval.core.evidence import flatten

                own = flatten(given.get("options") or {})
                merged["options"] = {**without_overridden(stored["options"], own), **own}
            return function(*arguments, **merged)

        return cast(F, configured)

    return decorate
