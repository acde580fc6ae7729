"""`tabulate_runs`: a paper's table of systems by measures, with no overall rank."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.compare.deltas import SIGNIFICANT, UNCHANGED, UNCLEAR
from music_eval.compare.references import References
from music_eval.core.arrays import FloatArray
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import flatten
from music_eval.core.measure import Measure
from music_eval.core.metric import signature_differences
from music_eval.core.project_keywords import takes
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, listed_names
from music_eval.core.views import Curve, Estimate, Estimates, Series
from music_eval.core.wording import agreeing, counted, joined
from music_eval.reports.csv_table import records_csv
from music_eval.reports.default_columns import asked_paths, telling_paths
from music_eval.reports.document import Document
from music_eval.reports.loading import refuse_to_replace
from music_eval.reports.overview import short_names
from music_eval.reports.sections import DataTable, Notice, Section, meanings_section
from music_eval.tabulate.commands import TabulateRuns
from music_eval.tabulate.parts import Part, Run
from music_eval.tabulate.significance import Tests, against, best_systems
from music_eval.tabulate.steps import steps_of
from music_eval.tabulate.systems import System, gather_systems, system_called
from music_eval.tabulate.text import BEST, TIED, UNTESTED, WORSE, TableText

SCHEMA_VERSION = 1
_MOST_DEFAULT_MEASURES = 8
_RESERVED_PER_METRIC = 2
_MOST_DIGITS = 12
# The settings of a signature that a caption names.
_RECIPE_KEYS = ("recipe", "encoder", "reference_set", "reference", "version")

Record = dict[str, Any]


def _parts(systems: Iterable[System]) -> list[Part]:
    return [part for system in systems for part in system.parts]


def _values(system: System, path: str) -> FloatArray:
    """Return a system's values of a measure: one for each case, or else its only one."""
    part = system.part_with(path)
    if part and part.sets and not part.is_of_set(path):
        return part.sets.report.columns.values(path)[list(part.rows)]
    return np.array([system.mean(path)], np.float64)


def _default_paths(systems: Sequence[System]) -> list[str]:
    """Return the measures that were requested or gated, and those in which systems differ most.

    Ratings and set measures count as requested. What is the same for all systems is left out.
    """
    parts = _parts(systems)
    valued = {p for part in parts for p, own in part.summaries.items() if own["mean"] is not None}
    reports = {id(part.sets.report): part.sets.report for part in parts if part.sets}
    asked = [path for report in reports.values() for path in asked_paths(report)]
    headlines = (path for part in parts for path in part.headlines)
    known = [path for path in dict.fromkeys([*asked, *headlines]) if path in valued]
    reserved: dict[str, list[str]] = {}
    for path in known:
        if any(path in p.summaries and (p.sets is None or p.is_of_set(path)) for p in parts):
            reserved.setdefault(path.partition(".")[0], []).append(path)
    first = [path for own in reserved.values() for path in own[:_RESERVED_PER_METRIC]]
    rated = [path for part in parts if part.winners for path in part.headlines if path in valued]
    ordered = list(dict.fromkeys([*rated, *first, *known]))
    values = {path: [_values(system, path) for system in systems] for path in ordered}
    telling = telling_paths(values, {*rated, *first, *asked}) or ordered
    kept = {*telling[:_MOST_DEFAULT_MEASURES], *set(rated).intersection(telling)}
    return [path for path in known if path in kept]


def _chosen(systems: Sequence[System], asked: Sequence[str]) -> dict[str, Measure]:
    parts = _parts(systems)
    known = {path: part.declarations[path] for part in parts for path in part.summaries}
    for path in asked:
        if path not in known:
            raise UsageError(f"no run has a number for {quoted(path)}{suggestion(path, known)}")
    if not (paths := asked or _default_paths(systems)):
        raise UsageError("the runs have no numeric measure to tabulate")
    return {path: known[path] for path in paths}


def _by_column(given: Any, what: str, measures: Mapping[str, Measure]) -> dict[str, str]:
    """Return a setting by path, from a mapping, ``PATH=VALUE`` texts or one value for all."""
    if isinstance(given, Mapping):
        pairs = [(path, str(value)) for path, value in flatten(dict(given)).items()]
    else:
        texts = [] if given is None else [str(given)] if isinstance(given, str | int) else given
        pairs = [str(t).partition("=")[::2] if "=" in str(t) else ("", str(t)) for t in texts]
    settings = {path: value for key, value in pairs if not key for path in measures}
    if settings and what == "title":
        raise UsageError(
            f"write a title as PATH=TITLE, found {quoted(next(iter(settings.values())))}"
        )
    for path, value in ((key.strip(), value) for key, value in pairs if key):
        if path not in measures:
            hint = suggestion(path, measures) or "; name it in --measures"
            raise UsageError(f"cannot set the {what} of {quoted(path)}, which is no column{hint}")
        settings[path] = value.strip()
    return settings


def _decimals(given: Any, measures: Mapping[str, Measure]) -> dict[str, int]:
    texts = _by_column(given, "digits", measures)
    for text in texts.values():
        if text not in map(str, range(_MOST_DIGITS + 1)):
            raise UsageError(f"digits must be from 0 to {_MOST_DIGITS}, found {quoted(text)}")
    return {path: int(text) for path, text in texts.items()}


def _titles(given: Any, measures: Mapping[str, Measure]) -> dict[str, str]:
    declared = [measure.title for measure in measures.values()]
    titles = {
        path: title if title and declared.count(title) == 1 else short
        for path, title, short in zip(measures, declared, short_names(list(measures)), strict=True)
    }
    return {**titles, **_by_column(given, "title", measures)}


def _signatures(systems: Sequence[System], paths: Iterable[str]) -> dict[str, str]:
    """Return each column's signature; a column must mean the same in every row."""
    signatures = {}
    for path in paths:
        metric = path.partition(".")[0]
        ran = [(s.name, part.signatures[metric]) for s in systems if (part := s.part_with(path))]
        for name, signature in ran:
            if signature != ran[0][1]:
                raise UsageError(
                    f"{quoted(ran[0][0])} and {quoted(name)} ran {metric} differently "
                    f"({signature_differences(ran[0][1], signature)}); run them alike, or leave "
                    "its measures out"
                )
        signatures[path] = ran[0][1]
    return signatures


def _refuse_other_references(systems: Sequence[System], paths: Iterable[str]) -> None:
    """A column must hold every row against the same references."""
    for metric, path in {path.partition(".")[0]: path for path in paths}.items():
        known = {
            system.name: References(part.sets.report, metric, part.rows_by_source)
            for system in systems
            if (part := system.part_with(path)) and part.sets
        }
        for (one, ours), (other, theirs) in itertools.combinations(known.items(), 2):
            if why := ours.difference(theirs):
                raise UsageError(
                    f"{quoted(one)} and {quoted(other)} cannot be compared on {metric}: {why}; "
                    "run them against the same references, or leave its measures out"
                )


def _recipe(signature: str) -> str:
    name, *settings = signature.split("|")
    told = [
        f"{key.replace('_', ' ')} {value.split()[0]}"
        for key, _, value in (setting.partition(":") for setting in settings)
        if key in _RECIPE_KEYS and value.strip() and value.split()[0].lower() != "none"
    ]
    return f"{name} ({', '.join(told)})" if told else name


def _standing(system: System, path: str, best: System | None, tests: Tests) -> str | None:
    if best is None or not system.can_be_marked(path):
        return None
    if system.mean(path) == best.mean(path):
        return BEST
    test = tests.get((system.name, path), {})
    if test.get("of_set") and test["p_value"] is None:  # even if the shared sources gave a tie
        return UNTESTED
    verdict = test.get("verdict")
    if verdict in (UNCLEAR, UNCHANGED, "better"):  # on shared sources alone, the order may turn
        return TIED
    return WORSE if verdict in SIGNIFICANT else UNTESTED


def _record(system: System, path: str, measure: Measure, test: Mapping[str, Any]) -> Record:
    part = system.part_with(path)
    summary = part.summaries[path] if part else None
    low, high = (summary and summary["ci95"]) or (None, None)
    return {
        "system": system.name,
        "measure": path,
        "unit": measure.unit,
        "direction": measure.direction,
        "n": summary["n"] if summary else 0,
        "missing": summary["missing"] if summary else 0,
        "mean": summary["mean"] if summary else None,
        "ci95_low": low,
        "ci95_high": high,
        "paired_sources": test.get("sources"),
        **{key: test.get(key) for key in ("mean_delta", "p_adjusted", "verdict")},
        "signature": part.signatures[path.partition(".")[0]] if part else None,
    }


def _warnings(systems: Sequence[System], baseline: System) -> Iterator[str]:
    for part in _parts(systems):
        shard = part.sets.report.head.get("shard") if part.sets else None
        if shard and shard["count"] > 1:
            yield (
                f"{part.run} is only shard {shard['index']}/{shard['count']} of its run; join the "
                "shards with merge-reports."
            )
    theirs = {source for part in baseline.parts for source in part.rows_by_source}
    unpaired = []
    for system in systems if theirs else ():
        ours = {source for part in system.parts for source in part.rows_by_source}
        if ours and not ours & theirs:
            unpaired.append(system.name)
        elif ours and ours != theirs:
            yield (
                f"{system.name} and {baseline.name} share only {len(ours & theirs)} of their "
                f"{len(ours | theirs)} sources, and are tested on those alone."
            )
    if unpaired:
        subject = f"{joined(unpaired)} {agreeing(len(unpaired), 'shares', 'share')}"
        yield f"{subject} no source with {baseline.name}, so they were not paired."


def _set_warnings(systems: Sequence[System], titles: Mapping[str, str]) -> Iterator[str]:
    """Yield why a set measure's cell is empty, and that sets of different sizes stand together."""
    sizes: dict[str, set[int]] = {}
    lacking: dict[tuple[str, str], list[str]] = {}
    for system, (path, title) in itertools.product(systems, titles.items()):
        part = system.part_with(path)
        if part and path in part.reasons:
            lacking.setdefault((system.name, part.reasons[path]), []).append(title)
        elif part and part.is_of_set(path):
            sizes.setdefault(path, set()).add(part.summaries[path]["n"])
    for (name, reason), own in lacking.items():
        yield f"{name} has no value for {joined(own)}: {reason}."
    if uneven := [size for own in sizes.values() if len(own) > 1 for size in own]:
        yield (
            f"The sets differ in size ({min(uneven)} to {max(uneven)} cases), which alone can "
            "move a measure of a whole set, such as FAD."
        )


def _plots(records: Sequence[Record], steps: Mapping[str, float]) -> Iterator[Curve | Estimates]:
    for path in dict.fromkeys(record["measure"] for record in records):
        own = [record for record in records if record["measure"] == path]
        ends = {record[key] for record in own for key in ("mean", "ci95_low", "ci95_high")}
        if len(own) > 1 and len(ends - {None}) < 2:  # the table says all that a plot could
            continue
        title, unit = own[0]["title"], own[0]["unit"]
        series = sorted((r for r in own if r["system"] in steps), key=lambda r: steps[r["system"]])
        if series:
            x = [steps[record["system"]] for record in series]
            y, low, high = ([r[key] for r in series] for key in ("mean", "ci95_low", "ci95_high"))
            yield Curve(title, [Series(title, x, y, low, high, "line+points")], "step", unit)
        if len(series) < len(own):
            rows = [Estimate(r["system"], r["mean"], r["ci95_low"], r["ci95_high"]) for r in own]
            yield Estimates(title, rows, unit)


@takes(TabulateRuns)
def tabulate_runs(
    runs: Mapping[str, Run | Sequence[Run]] | Mapping[int, Run],
    *,
    measures: str | Iterable[str] = (),
    by: str | None = None,
    baseline: str | int | None = None,
    systems: str | Iterable[str] = (),
    titles: Mapping[str, str] | Iterable[str] | str = (),
    digits: int | Mapping[str, int] | Iterable[str] | str | None = None,
    intervals: bool = True,
    output: StrPath | None = None,
    config: StrPath | bool | None = None,
) -> Document:
    """Join reports into one table, with a row for each system and a column for each measure.

    Parameters
    ----------
    runs : name or step → a report of `evaluate`, `compare_distributions` or
        `analyze_listening_study`, or its file or folder; or a list of such reports on one system
    measures : the full paths of the columns, in order; by default those that were requested
        or gated, and the headline measures in which the systems differ most
    by : a label whose values are the systems; by default ``system``, where it has several
    baseline : the system that the others are tested against; by default the first
    systems : the rows to show, in order; by default all, with checkpoints by rising step
    titles : path → the heading of its column
    digits : decimals, for all columns or by path; by default those that the intervals support
    intervals : print each value's 95 % interval beside it
    output : a folder for the reports, table.csv, table.md and table.tex
    config : a project file, as for `evaluate`

    Returns
    -------
    A `Document` whose `rows` have one record per system and measure.

    Raises
    ------
    MusicEvalError : for an unknown name, a damaged report, or a metric whose settings differ
        between systems
    """
    rows = gather_systems(runs, by and folded(by))
    for own in runs.values():
        refuse_to_replace(output, *(own if isinstance(own, list | tuple) else [own]))
    named = (system_called(name, rows) for name in listed_names(systems))
    rows = list(dict.fromkeys(named)) or rows
    chosen = _chosen(rows, listed_names(measures))
    headings, decimals = _titles(titles, chosen), _decimals(digits, chosen)
    signatures = list(dict.fromkeys(_signatures(rows, chosen).values()))
    _refuse_other_references(rows, chosen)
    first = next((system for system in rows if system.competes), rows[0])
    if baseline not in (None, ""):
        first = system_called(str(baseline), rows)
    best, steps = best_systems(rows, chosen), steps_of([system.name for system in rows])
    tests = against(rows, dict.fromkeys(chosen, first), chosen)
    tests_of_best = against(rows, best, chosen)
    cells = {
        system.name: [
            {
                **_record(system, path, measure, tests.get((system.name, path), {})),
                "title": headings[path],
                "standing": _standing(system, path, best.get(path), tests_of_best),
                "step": steps.get(system.name),
            }
            for path, measure in chosen.items()
        ]
        for system in rows
    }
    records = [record for own in cells.values() for record in own]
    samples = {path: part.sample for part in _parts(rows) if part.sample for path in part.summaries}
    warnings = list(dict.fromkeys([*_warnings(rows, first), *_set_warnings(rows, headings)]))
    recipes = list(map(_recipe, signatures))
    text = TableText(cells, chosen, first.name, decimals, intervals, samples, recipes, warnings)
    document = Document(
        "music-eval table",
        f"tabulated {counted(len(rows), 'system')} by {counted(len(chosen), 'measure')}",
        {
            "schema_version": SCHEMA_VERSION,
            "kind": "table",
            "baseline": first.name,
            "rows": records,
            "warnings": warnings,
        },
        [
            Section("Systems", [*map(Notice, warnings), text.plain(), *_plots(records, steps)]),
            meanings_section(chosen),
            Section("Signatures", [DataTable(["Metric and settings"], [[s] for s in signatures])]),
        ],
        records,
        attachments={
            "table.csv": "".join(records_csv(lambda: records)),
            "table.md": text.markdown(signatures),
            "table.tex": text.latex(signatures),
        },
    )
    if output is not None:
        document.write(output)
    return document
