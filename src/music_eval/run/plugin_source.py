"""A hash of a plugin's code, so that an edit refreshes the cache though its version stays."""

from __future__ import annotations

import hashlib
import inspect
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any

from music_eval.core.files import file_sha256

_OURS = "music_eval"


def _package(module: ModuleType) -> str:
    return module.__name__.partition(".")[0]


def _module_of(item: Any) -> ModuleType | None:
    if isinstance(item, ModuleType):
        return item
    is_code = issubclass(type(item), type) or inspect.isfunction(item)
    return sys.modules.get(item.__module__) if is_code else None


def _source_files(start: ModuleType) -> set[str]:
    """Return a module's file, and those that it imports from its own package or from the user."""
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    files: set[str] = set()
    waiting = [start]
    while waiting:
        module = waiting.pop()
        file = vars(module).get("__file__") or ""
        is_library = file.startswith(installed) and _package(module) != _package(start)
        if file in files or is_library or _package(module) == _OURS or not os.path.isfile(file):
            continue
        files.add(file)
        # A package's attributes grow with whatever else has been imported from it.
        used = (own for own in list(vars(module).values()) if not _is_part_of(own, module))
        waiting += filter(None, map(_module_of, used))
    return files


def _is_part_of(item: object, package: ModuleType) -> bool:
    return isinstance(item, ModuleType) and item.__name__.startswith(f"{package.__name__}.")


def _plain(item: object) -> object:
    """Return compiled code or a constant in a form that prints alike in every process."""
    if isinstance(item, CodeType):
        return item.co_code, item.co_names, list(map(_plain, item.co_consts))
    return sorted(map(repr, item)) if isinstance(item, frozenset) else item


def _loaded_code(definition: Any) -> Iterator[object]:
    """Yield what runs, which is all that a notebook has, and outlives an edit of its file."""
    for member in vars(definition).values() if isinstance(definition, type) else [definition]:
        if inspect.isfunction(member):
            yield _plain(member.__code__)
        elif isinstance(member, int | float):
            yield member


@lru_cache(maxsize=256)
def _definition_sha256(definition: Any) -> str:
    module = _module_of(definition)
    if module and _package(module) in (_OURS, *sys.stdlib_module_names):
        return ""
    files = sorted(map(file_sha256, _source_files(module))) if module else []
    return hashlib.sha256(ascii([files, *_loaded_code(definition)]).encode()).hexdigest()


def source_hashes(objects: Iterable[Any]) -> list[str]:
    """Return hashes of the code behind functions, classes or their objects; none for our own."""
    definitions: list[Any] = []
    for own in objects:
        kind = own if isinstance(own, type) else type(own)
        definitions += [own] if inspect.isfunction(own) else kind.__mro__
    return sorted(set(map(_definition_sha256, definitions)) - {""})
