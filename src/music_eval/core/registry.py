"""Finding plugins by name. Nothing is imported until it is asked for."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from music_eval.core.builtins import BUILTIN_METRICS
from music_eval.core.errors import MusicEvalError, UsageError, quoted, suggestion


class PluginLoadError(MusicEvalError):
    """A plugin is installed but raised while being imported or created."""


class Registry:
    """The plugins of one entry-point group. Built-in names win.

    Parameters
    ----------
    noun : what one is called in messages
    group : the entry-point group
    builtins : name → ``module:attribute``
    """

    def __init__(self, noun: str, group: str, builtins: Mapping[str, str]) -> None:
        self.noun = noun
        self.group = group
        self.builtins = builtins

    @cached_property
    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {entry.name: entry.value for entry in entry_points(group=self.group)}

    def __contains__(self, name: str) -> bool:
        return name in self.builtins or name in self._installed

    def names(self) -> list[str]:
        """Return every name, sorted."""
        return sorted({*self.builtins, *self._installed})

    def load(self, name: str) -> Any:
        """Return the plugin; a class is instantiated without arguments."""
        if name not in self:
            hint = suggestion(name, self.names()) or f"; known: {', '.join(self.names())}"
            raise UsageError(f"unknown {self.noun} {quoted(name)}{hint}")
        target = self.builtins.get(name) or self._installed[name]
        module, _, attributes = target.partition("[")[0].partition(":")
        try:
            plugin: Any = importlib.import_module(module.strip())
            for attribute in filter(None, attributes.strip().split(".")):
                plugin = getattr(plugin, attribute)
            return plugin() if isinstance(plugin, type) else plugin
        except (Exception, SystemExit) as error:
            raise PluginLoadError(
                f'{type(error).__name__}: {error} (while loading {self.noun} "{name}")'
            ) from error


def metric_registry() -> Registry:
    """Return the registry of metrics."""
    return Registry("metric", "music_eval.metrics", BUILTIN_METRICS)
