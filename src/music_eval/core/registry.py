"""Finding plugins by name. Nothing is imported until it is asked for."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from music_eval.builtin import KINDS
from music_eval.core.errors import MusicEvalError, UsageError, quoted, suggestion, traced
from music_eval.core.kind import Kind
from music_eval.core.late import beside, resolve

DEFAULT_METRICS_GROUP = "music_eval.default_metrics"
_OURS = "music-eval"

# A name, what it stands for (``module:attribute``, or the thing itself), and who brings it.
Offer = tuple[str, Any, str]


class PluginLoadError(MusicEvalError):
    """A plugin is installed but raised while being imported or created."""


@lru_cache(maxsize=1)
def _scan(folders: tuple[tuple[str, int], ...]) -> list[Any]:
    # Parsing the metadata of every package would double the time that --help takes.
    files = (file for folder, _ in folders for file in Path(folder).glob("*-info/entry_points.txt"))
    if not (packages := [file.parent for file in files if b"[music_eval." in file.read_bytes()]):
        return []
    from importlib.metadata import PathDistribution

    return [entry for package in packages for entry in PathDistribution(package).entry_points]


def installed_entries(*groups: str) -> list[Any]:
    """Return the entry points of these groups. Installing a package changes a folder's time."""
    folders = tuple((p, os.stat(p or ".").st_mtime_ns) for p in sys.path if os.path.isdir(p or "."))
    return [entry for entry in _scan(folders) if entry.group in groups]


def instance(plugin: Any) -> Any:
    """Return a plugin as an object, given that, its class or ``module:attribute``."""
    plugin = resolve(plugin) if isinstance(plugin, str) else plugin
    return plugin() if isinstance(plugin, type) else plugin


class Registry:
    """The plugins of one sort. Two with the same name are an error once that name is used.

    Parameters
    ----------
    noun : what one is called in messages
    offers : those that are declared in code
    groups : the entry-point groups that hold more
    """

    def __init__(self, noun: str, offers: Iterable[Offer], *groups: str) -> None:
        self.noun = noun
        self._offers: dict[str, dict[Any, str]] = {}
        installed = ((e.name, e.value, e.dist.name) for e in installed_entries(*groups))
        for name, target, owner in (*offers, *installed):
            self._offers.setdefault(name, {}).setdefault(target, owner)

    def __contains__(self, name: str) -> bool:
        return name in self._offers

    def names(self) -> list[str]:
        """Return every name, sorted."""
        return sorted(self._offers)

    def builtin_names(self) -> list[str]:
        """Return the names that this package brings, as they were declared."""
        return [name for name, owners in self._offers.items() if _OURS in owners.values()]

    def plugin_names(self) -> list[str]:
        """Return the names that other packages bring, sorted."""
        return [name for name in self.names() if set(self._offers[name].values()) != {_OURS}]

    def load(self, name: str) -> Any:
        """Return the plugin; a class is instantiated without arguments."""
        if name not in self:
            hint = suggestion(name, self.names()) or f"; known: {', '.join(self.names())}"
            raise UsageError(f"unknown {self.noun} {quoted(name)}{hint}")
        (target, owner), *others = offers = self._offers[name].items()
        if others:
            both = " and ".join(f"{package} ({target})" for target, package in offers)
            raise UsageError(
                f"the {self.noun} name {quoted(name)} is taken by {both}; rename or uninstall one"
            )
        try:
            return instance(target)
        except (Exception, SystemExit) as error:
            message = f'{traced(error)} (while loading {self.noun} "{name}")'
            remedy = "" if owner == _OURS else f"; repair or uninstall {owner}"
            raise PluginLoadError(message + remedy) from error


def ours(targets: Mapping[str, str]) -> list[Offer]:
    """Return this package's own targets, by name, as a `Registry` takes them."""
    return [(name, target, _OURS) for name, target in targets.items()]


@cache
def builtin_kinds() -> tuple[Kind, ...]:
    return tuple(map(instance, KINDS.values()))


def kind_registry() -> Registry:
    return Registry("kind", ours(KINDS), "music_eval.kinds")


def working_kinds() -> Iterator[tuple[Kind, str]]:
    """Yield each kind that loads, with who brings it. Only a run need stop at a broken one."""
    yield from ((kind, _OURS) for kind in reversed(builtin_kinds()))
    registry = kind_registry()
    for name in registry.plugin_names():
        with contextlib.suppress(MusicEvalError):
            if isinstance(kind := registry.load(name), Kind):
                yield kind, f'the kind "{name}"'


def _of_kinds(attribute: str) -> Iterator[Offer]:
    for kind, owner in working_kinds():
        for name, own in getattr(kind, attribute).items():
            yield name, beside(type(kind), own) if isinstance(own, str) else own, owner


def metric_registry() -> Registry:
    return Registry("metric", _of_kinds("metrics"), "music_eval.metrics", DEFAULT_METRICS_GROUP)


def probe_registry() -> Registry:
    return Registry("probe", _of_kinds("probes"), "music_eval.probes")
