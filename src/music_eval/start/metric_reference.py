"""Descriptions of metrics, generated from their declarations."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TypedDict

from music_eval.core.errors import UsageError, quoted
from music_eval.core.extras import is_installed
from music_eval.core.measure import TYPE_NAMES, MeasureData
from music_eval.core.metric import Metric
from music_eval.run.catalog import BrokenMetric, Catalog


class OptionDescription(TypedDict):
    """One option of a metric."""

    type: str
    default: object
    choices: list[object]  # empty if any value of its type will do
    meaning: str


class MetricDescription(TypedDict, total=False):
    """One metric. One that cannot load has only `error`, and any other has all the rest."""

    error: str
    summary: str
    version: str | None
    needs: list[str]  # the fields of a case
    extra: str | None
    installed: bool  # whether that extra is
    options: dict[str, OptionDescription]
    measures: dict[str, MeasureData]  # by path


def _describe(metric: Metric) -> MetricDescription:
    if isinstance(metric, BrokenMetric):
        return {"error": metric.cause}
    return {
        "summary": " ".join(inspect.cleandoc(type(metric).__doc__ or "").split("\n\n")[0].split()),
        "version": metric.version,
        "needs": list(metric.needs),
        "extra": metric.extra or None,
        "installed": all(map(is_installed, metric.modules)),
        "options": {
            name: {
                "type": TYPE_NAMES[option.type],
                "default": option.default,
                "choices": list(option.choices),
                "meaning": option.meaning,
            }
            for name, option in metric.declared_options().items()
        },
        "measures": {measure.path: measure.to_data() for measure in metric.measures},
    }


def _mentions(text: str, word: str) -> bool:
    """A word in capitals must stand whole, or WER would find "lower"."""
    if word.isupper() and word.isalpha():
        return word.casefold() in re.findall("[a-z]+", text)
    return word.casefold() in text


def _matching(name: str, entry: MetricDescription, words: Iterable[str]) -> dict[str, MeasureData]:
    def has_all(path: str, measure: MeasureData) -> bool:
        searched = f"{name}.{path}", measure.get("title", ""), measure["meaning"], measure["unit"]
        text = " ".join(searched).casefold()
        return not measure.get("setting") and all(_mentions(text, word) for word in words)

    return {path: own for path, own in entry.get("measures", {}).items() if has_all(path, own)}


def describe_metrics(
    names: Iterable[str] | None = None, *, search: str | Iterable[str] = ()
) -> dict[str, MetricDescription]:
    """Describe metrics as ``list-metrics --json`` does.

    Parameters
    ----------
    names : the metrics to describe; by default all that are installed
    search : keep only the measures whose path, title, meaning or unit has all these words. A
        word in capitals, such as WER, must stand whole.

    Returns
    -------
    Each metric's needs, options and measures, by its name. One that cannot load has ``error``.

    Raises
    ------
    UsageError : for an unknown name
    """
    catalog = Catalog()
    described = {}
    for name in catalog.registry.names() if names is None else names:
        try:
            described[name] = _describe(catalog[name])
        except UsageError as error:
            if name not in catalog:
                raise
            described[name] = {"error": str(error)}
    if words := " ".join([search] if isinstance(search, str) else search).split():
        found = {name: _matching(name, entry, words) for name, entry in described.items()}
        return {name: {**described[name], "measures": own} for name, own in found.items() if own}
    return described


def measure_meaning(measure: MeasureData) -> str:
    """Return a measure's meaning with its columns, caveat, alias and evidence level."""
    parts = [
        measure["meaning"],
        "columns" in measure and f"columns: {', '.join(measure['columns'])}",
        "alias_of" in measure and f"same as {measure['alias_of']}",
        "caveat" in measure and f"caveat: {measure['caveat']}",
        "evidence_level" in measure and f"evidence: {measure['evidence_level']}",
    ]
    return "; ".join(part for part in parts if part)


def option_meaning(option: OptionDescription) -> str:
    """Return an option's meaning with its choices."""
    choices = f" ({', '.join(map(str, option['choices']))})" if option["choices"] else ""
    return f"{option['meaning']}{choices}"


def _measure_lines(name: str, entry: MetricDescription) -> Iterator[str]:
    for path, measure in entry["measures"].items():
        better = "" if measure["direction"] == "neither" else f"{measure['direction']} is better"
        facts = ", ".join(filter(None, [measure["unit"] or measure["type"], better]))
        yield f"{name}.{path} [{facts}]: {measure_meaning(measure)}"


def found_lines(described: Mapping[str, MetricDescription], words: Iterable[str]) -> list[str]:
    """Return the text of ``list-metrics --search``."""
    lines = [line for name, entry in described.items() for line in _measure_lines(name, entry)]
    return lines or [f"No measure mentions {' and '.join(map(quoted, words))}; try fewer words."]


def description_lines(described: Mapping[str, MetricDescription]) -> Iterator[str]:
    """Yield the text of ``list-metrics --verbose``."""
    for name, entry in described.items():
        if "error" in entry:
            yield from (f"{name}: cannot be loaded: {entry['error']}", "")
            continue
        yield f"{name} (version {entry['version']}): {entry['summary']}"
        extra = (
            f"; extra [{entry['extra']}], {'installed' if entry['installed'] else 'not installed'}"
        )
        yield f"  needs {', '.join(entry['needs'])}{extra if entry['extra'] else ''}"
        for key, option in entry["options"].items():
            yield f"  --set {name}.{key}={json.dumps(option['default'])}: {option_meaning(option)}"
        yield from (f"  {line}" for line in _measure_lines(name, entry))
        yield ""
