"""Names of code that is imported only when it is used, so that listing it costs nothing."""

from __future__ import annotations

import importlib
import os
import sys
from functools import cached_property
from typing import Any

from music_eval.core.errors import UsageError, quoted, traced


def resolve(target: str) -> Any:
    """Return what ``module:attribute`` names."""
    module, _, attributes = target.partition("[")[0].partition(":")
    found: Any = importlib.import_module(module.strip())
    for attribute in filter(None, attributes.strip().split(".")):
        found = getattr(found, attribute)
    return found


def users_code(target: str) -> Any:
    """Return what a user named as ``MODULE:NAME``. The module may lie in the working folder."""
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return resolve(target)
    except (Exception, SystemExit) as error:
        cause = traced(error)
        raise UsageError(f"cannot load {quoted(target)} as MODULE:NAME: {cause}") from error


def beside(owner: type, target: str) -> str:
    """Return a target in full. One that starts with a dot lies in the package of `owner`."""
    return f"{sys.modules[owner.__module__].__package__}{target}" if target[0] == "." else target


class _Late:
    def __init__(self, target: str) -> None:
        self._target = target

    def __set_name__(self, owner: type, name: str) -> None:
        self._target = beside(owner, self._target)

    @cached_property
    def _value(self) -> Any:
        return resolve(self._target)

    def __get__(self, instance: object, owner: type) -> Any:
        return self._value


def late(target: str) -> Any:
    """Declare an attribute of a `Kind` or a `Command` that is imported when it is first used.

    Parameters
    ----------
    target : ``module:name``; a module that starts with a dot lies in the class's own package

    Returns
    -------
    What to assign in the class's body. A function is called without ``self``.

    Raises
    ------
    ImportError : at the first use, if the module cannot be imported
    """
    return _Late(target)


def classes_in(module: str, names: str) -> dict[str, str]:
    """Return the target of each name in a list: ``late_start`` is the class ``LateStart``.

    ``{}`` in `module` stands for the name.
    """
    return {n: f"{module.format(n)}:{n.title().replace('_', '')}" for n in names.split()}
