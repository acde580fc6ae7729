"""A project file's table as keywords, for the command line and for ``config=`` alike."""

from __future__ import annotations

import functools
import inspect
import json
import os
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from music_eval.core.command import (
    FORCE,
    OPTIONS,
    Command,
    Keywords,
    OutputFolder,
    Parameter,
    keywords_of,
    overridden,
)
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.ledger import forced, replacing
from music_eval.core.outputs import possible_inputs
from music_eval.core.project_file import ProjectFile, required_project_file

F = TypeVar("F", bound=Callable[..., Any])


class _UnknownKeyword(UsageError, TypeError):
    pass


def _placed(project: ProjectFile, own: Parameter, text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character, which no argument can")
    name, equals, rest = text.partition("=")
    if not own.is_path or ("|" in own.metavar and not os.path.isfile(project.place(text))):
        return text  # NAME|FILE is a name, unless a file is called so
    return f"{name}={project.place(rest)}" if equals and "=" in own.metavar else project.place(text)


def _parsed(project: ProjectFile, own: Parameter, value: Any) -> Any:
    """Return a key's value as its flag would give it; None for no flag. Or raise `ValueError`."""
    if own.is_switch or (own.nargs == "?" and isinstance(value, bool)):
        if not isinstance(value, bool):
            raise ValueError(f"must be true or false, found {quoted(value)}")
        return own.value if value else False if own.is_negatable else None
    if isinstance(value, dict) and own.metavar == "JSON":
        value = json.dumps(value)
    if isinstance(value, dict) and "=" in own.metavar:
        from music_eval.core.evidence import flatten  # it loads numpy, which --help does without

        value = [f"{key}={item}" for key, item in flatten(value).items()]
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, bool | list | dict) for item in items):
        raise ValueError(f"needs text or a number, found {quoted(value)}")
    if isinstance(value, list) and not own.is_list:
        if "," not in own.metavar:
            raise ValueError(f"takes one value, found {quoted(value)}")
        items = [",".join(map(str, items))]
    if isinstance(own.nargs, int) and len(items) != own.nargs:
        raise ValueError(f"takes {own.nargs} values, found {len(items)}")
    parsed = [own.type(_placed(project, own, str(item))) for item in items]
    if own.choices and not set(parsed) <= set(own.choices):
        raise ValueError(f"must be one of {', '.join(own.choices)}")
    return (parsed or None) if own.is_list else parsed[0]


def _values(project: ProjectFile, command: type[Command]) -> Iterator[tuple[Parameter, Any]]:
    flags = {own.key: own for own in command.parameters if own.is_flag}
    negated = {f"no-{key}": own for key, own in flags.items() if own.is_negatable}
    for key, value in project.settings(command.name).items():
        if (own := flags.get(key) or negated.get(key)) is None:
            hint = suggestion(key, flags) or f"; see music-eval {command.name} --help"
            raise project.error(command.name, key, f"is no flag of {command.name}{hint}")
        if key == "set" and own.python_name == OPTIONS:
            value = project.options(command.name)
        try:
            parsed = _parsed(project, own, value)
        except (ValueError, TypeError) as error:
            raise project.error(command.name, key, str(error)) from None
        if parsed is not None:
            yield own, not parsed if key in negated else parsed


def stored_keywords(project: ProjectFile, command: type[Command], *, in_python: bool) -> Keywords:
    """Return what a command's table sets."""
    values = dict(_values(project, command))
    kept = (own for own in command.parameters if own in values and (own.in_python or not in_python))
    return keywords_of((own, values[own]) for own in kept)


def _short_forms(command: type[Command]) -> dict[str, Parameter]:
    """Return the flags that stand for one option of a metric, by their names in Python."""
    flags = (own for own in command.parameters if own.python_name == OPTIONS and own.in_python)
    return {own.key.replace("-", "_"): own for own in flags if own.collect and not own.repeats}


def _with_options(given: Keywords, short_forms: dict[str, Parameter]) -> Keywords:
    """Return keywords in which each short form has become its option."""
    used = [(own, given[name]) for name, own in short_forms.items() if given.get(name) is not None]
    rest = {name: own for name, own in given.items() if name not in short_forms}
    if used:
        rest[OPTIONS] = {**(given.get(OPTIONS) or {}), **keywords_of(used)[OPTIONS]}
    return rest


def takes(command: type[Command]) -> Callable[[F], F]:
    """Give the function behind a command its declared keywords, and ``config=``.

    Those that the function does not name reach it through its ``**keywords``. ``config=True``
    finds the project file as the command line does. A flag that is short for ``--set`` is a keyword
    too, which reaches the function among its ``options``.

    Parameters
    ----------
    command : the class that declares the parameters

    Returns
    -------
    A decorator for the function.

    Raises
    ------
    UsageError : when that function is called with a keyword that is not declared
    """

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        known = {n: p for n, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
        declared = [own.python_name for own in command.parameters if own.in_python]
        names = [*declared, "command", "config"] if known != signature.parameters else ["config"]
        writes_reports = any(isinstance(own, OutputFolder) for own in command.parameters)
        single = command.output_file()
        short_forms = {n: own for n, own in _short_forms(command).items() if n not in known}
        names += short_forms if OPTIONS in [*known, *names] else ()
        for name in [*names, "force"] if writes_reports or single else names:
            added = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            known.setdefault(name, added)

        @functools.wraps(function)
        def configured(*arguments: Any, config: Any = None, **given: Any) -> Any:
            if unknown := sorted(given.keys() - known.keys()):
                cause = f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}"
                raise _UnknownKeyword(cause + suggestion(unknown[0], known))
            lists = {own.python_name for own in command.parameters if own.adds_up}
            given = {
                name: own for name, own in given.items() if not (own is None and name in lists)
            }
            given = _with_options(given, short_forms)

            def inputs() -> Iterator[str]:
                others = (own for name, own in given.items() if name != "output")
                return possible_inputs([*arguments, *others])

            def set_aside() -> None:
                if given.get("output"):
                    command.set_aside(given["output"], inputs())

            if config is not None and config is not False:
                set_aside()  # a faulty project file ends this run too
                project = required_project_file(config, command.name)
                if command.name not in project.tables:
                    hint = suggestion(command.name, project.tables)
                    hint = hint.replace("did you mean", "is it misspelt as")
                    raise project.error(
                        command.name, None, f"has no table for {command.name}{hint}"
                    )
                stored = stored_keywords(project, command, in_python=True)
                for name in list(known)[: len(arguments)]:
                    stored.pop(name, None)
                given = overridden(command, stored, given)
            is_for_ledger = FORCE in command.parameters
            with forced(bool(given.pop("force", False) if is_for_ledger else given.get("force"))):
                set_aside()
                if not (single and given.get("output")):
                    return function(*arguments, **given)
                given["output"] = single.place(given["output"])
                with replacing(given["output"], inputs()):
                    return function(*arguments, **given)

        vars(configured)["__signature__"] = signature.replace(parameters=list(known.values()))
        return cast(F, configured)

    return decorate
