"""A hash of a plugin's code, so that an edit refreshes the cache though its version stays."""

from __future__ import annotations

import ast
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import Any

from music_eval.core.files import file_sha256

_OURS = "music_eval"


def _imported(file: Path, root: Path) -> Iterator[Path]:
    """Yield each module that a file imports anywhere, as a path without its extension."""
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):  # it is compiled, or half edited
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = file.parent.joinpath(*[os.pardir] * (node.level - 1)) if node.level else root
            yield (module := start.joinpath(*(node.module or "").split(".")))
            yield from (module / alias.name for alias in node.names)


def _source_files(name: str, file: Path) -> set[Path]:
    """Return a module's file, and those that it imports from beside it, but no other library's."""
    depth = name.count(".") + (file.stem == "__init__")
    root = file.parents[min(depth, len(file.parents) - 1)]
    is_installed = root.name in ("site-packages", "dist-packages")
    bound = root / name.partition(".")[0] if is_installed else root
    files, waiting = set(), [file]
    while waiting:
        files.add(current := waiting.pop())
        for module in _imported(current, root):
            for own in (Path(f"{module}.py").resolve(), (module / "__init__.py").resolve()):
                is_new = own not in files and own not in waiting and bound in own.parents
                waiting += [own] if is_new and own.is_file() else []
    return files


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
    name = definition.__module__ or ""
    if name.partition(".")[0] in (_OURS, *sys.stdlib_module_names):
        return ""
    file = Path(getattr(sys.modules.get(name), "__file__", None) or "").resolve()
    files = sorted(map(file_sha256, _source_files(name, file))) if file.is_file() else []
    return hashlib.sha256(ascii([files, *_loaded_code(definition)]).encode()).hexdigest()


def source_hashes(objects: Iterable[Any]) -> list[str]:
    """Return hashes of the code behind functions, classes or their objects; none for our own."""
    definitions: list[Any] = []
    for own in objects:
        kind = own if isinstance(own, type) else type(own)
        definitions += [own] if inspect.isfunction(own) else kind.__mro__
    return sorted(set(map(_definition_sha256, definitions)) - {""})
