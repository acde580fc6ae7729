"""Which fields and kinds of case exist: the built-in ones, and those that plugins declare."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Any

from music_eval.core.errors import UsageError, quoted
from music_eval.core.fields import COMMON_FIELDS, Field
from music_eval.core.kind import Kind
from music_eval.core.registry import PluginLoadError, builtin_kinds, kind_registry, metric_registry

REFERENCE = "reference"  # how the name of a field begins that holds the truth


@cache
def builtin_fields() -> dict[str, Field]:
    own = (field for kind in builtin_kinds() for field in kind.fields)
    return {field.name: field for field in (*COMMON_FIELDS, *own)}


@cache
def builtin_file_fields() -> tuple[Field, ...]:
    return tuple(field for field in builtin_fields().values() if field.files != "none")


def fields_of(metric: Any) -> list[Field]:
    """Return the fields that a metric declares itself."""
    listed = (getattr(metric, attribute, None) or () for attribute in ("needs", "reads"))
    return [item for names in listed for item in names if isinstance(item, Field)]


def sides_of(metric: Any) -> tuple[str, list[str]]:
    """Return the field that a metric tests, and the fields that it holds that against.

    A request's metric lists the request first, so that it covers only the cases that have one.
    """
    subjects = {str(name) for kind in builtin_kinds() for name in kind.subjects}
    first = next(iter(metric.needs), "")
    tested = [name for name in metric.needs if name in subjects and first in builtin_fields()]
    subject = next(iter(tested), first)
    named = (name for name in metric.reads or () if name.startswith(REFERENCE))
    return subject, [n for n in (*metric.needs, *named) if n != subject and n not in subjects]


class Declarations:
    """The fields and kinds of one run. Installed metrics are imported only for an unknown field.

    Attributes
    ----------
    broken : why each plugin that was looked into could not be loaded
    """

    def __init__(self) -> None:
        self.fields = dict(builtin_fields())
        self.broken: list[str] = []
        self._owners: dict[str, str] = {}
        self._searched = False

    def add(self, fields: Iterable[Field], owner: str) -> None:
        """Take in a plugin's fields; one that is known and declared otherwise is an error."""
        for field in fields:
            known = self.fields.setdefault(field.name, field)
            if known is field and field not in builtin_fields():
                self._owners.setdefault(field.name, owner)
            elif not known.agrees_with(field):
                raise UsageError(
                    f"{self._owners.get(field, 'music-eval')} and {owner} declare the field "
                    f"{quoted(field)} differently; rename one, or share one Field"
                )

    @cached_property
    def kinds(self) -> list[Kind]:
        """Plugins come first, so that they can take files that a built-in kind would."""
        registry = kind_registry()
        installed = []
        for name in registry.plugin_names():
            kind = registry.load(name)
            if not isinstance(kind, Kind) or not kind.fields:
                raise UsageError(f'kind "{name}" must subclass music_eval.Kind and have fields')
            self.add(kind.fields, f'kind "{name}"')
            installed.append(kind)
        return [*installed, *builtin_kinds()]

    def _search_plugins(self) -> None:
        self._searched = True
        self.kinds  # noqa: B018  (loading them adds their fields)
        registry = metric_registry()
        for name in registry.plugin_names():
            try:
                self.add(fields_of(registry.load(name)), f'metric "{name}"')
            except PluginLoadError as error:
                self.broken.append(str(error))

    def find(self, name: str) -> Field | None:
        """Return a field's declaration, or None if nothing declares it."""
        if name not in self.fields and not self._searched:
            self._search_plugins()
        return self.fields.get(name)
