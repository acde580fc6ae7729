"""Finding plugins by name. Nothing is imported until it is asked for."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from music_eval.builtin import BUILTIN_METRICS
from music_eval.core.errors import MusicEvalError, UsageError, quoted, suggestion

DEFAULT_METRICS_GROUP = "music_eval.default_metrics"


class PluginLoadError(MusicEvalError):
    """A plugin is installed but raised while being imported or created."""


@lru_cache(maxsize=1)
def _scan(_path_state: object) -> list[Any]:
    from importlib.metadata import distributions

    entries = (entry for package in distributions() for entry in package.entry_points)
    return [entry for entry in entries if entry.group.startswith("music_eval.")]


def installed_entries(*groups: str) -> list[Any]:
    """Return the entry points of these groups. Installing a package changes a folder's time."""
    state = tuple((p, os.stat(p).st_mtime_ns) for p in sys.path if os.path.exists(p))
    return [entry for entry in _scan(state) if entry.group in groups]


def load_target(target: str) -> Any:
    """Return what ``module:attribute`` names; a class is instantiated without arguments."""
    module, _, attributes = target.partition("[")[0].partition(":")
    plugin: Any = importlib.import_module(module.strip())
    for attribute in filter(None, attributes.strip().split(".")):
        plugin = getattr(plugin, attribute)
    return plugin() if isinstance(plugin, type) else plugin


class Registry:
    """The plugins of one sort. Two with the same name are an error once that name is used.

    Parameters
    ----------
    noun : what one is called in messages
    group, more_groups : the entry-point groups
    builtins : name → ``module:attribute``
    """

    def __init__(
        self, noun: str, group: str, builtins: Mapping[str, str], *more_groups: str
    ) -> None:
        self.noun = noun
        self.groups = (group, *more_groups)
        self.builtins = builtins

    @cached_property
    def _installed(self) -> dict[str, list[Any]]:
        """Name → the entry points of other packages."""
        found: dict[str, list[Any]] = {}
        for entry in installed_entries(*self.groups):
            if entry.name not in self.builtins or not entry.value.startswith("music_eval."):
                found.setdefault(entry.name, []).append(entry)
        return found

    def __contains__(self, name: str) -> bool:
        return name in self.builtins or name in self._installed

    def names(self) -> list[str]:
        """Return every name, sorted."""
        return sorted({*self.builtins, *self._installed})

    def plugin_names(self) -> list[str]:
        """Return the names that other packages bring, sorted."""
        return sorted(self._installed)

    def _target(self, name: str) -> str:
        if name not in self:
            hint = suggestion(name, self.names()) or f"; known: {', '.join(self.names())}"
            raise UsageError(f"unknown {self.noun} {quoted(name)}{hint}")
        owners = {self.builtins[name]: "music-eval"} if name in self.builtins else {}
        for entry in self._installed.get(name, ()):
            owners.setdefault(entry.value, entry.dist.name)
        if len(owners) > 1:
            both = " and ".join(f"{package} ({target})" for target, package in owners.items())
            raise UsageError(
                f"the {self.noun} name {quoted(name)} is taken by {both}; rename or uninstall one"
            )
        return next(iter(owners))

    def load(self, name: str) -> Any:
        """Return the plugin; a class is instantiated without arguments."""
        target = self._target(name)
        try:
            return load_target(target)
        except (Exception, SystemExit) as error:
            message = f'{type(error).__name__}: {error} (while loading {self.noun} "{name}")'
            if entries := self._installed.get(name):
                message += f"; repair or uninstall {entries[0].dist.name}"
            raise PluginLoadError(message) from error


def metric_registry() -> Registry:
    """Return the registry of metrics."""
    return Registry("metric", "music_eval.metrics", BUILTIN_METRICS, DEFAULT_METRICS_GROUP)
