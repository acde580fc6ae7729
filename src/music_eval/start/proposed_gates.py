"""`init_gates`: limits that all of a team's accepted music passes, as a project file."""

from __future__ import annotations

import math
import os
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from pathlib import Path

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.errors import InputError, UsageError
from music_eval.core.files import write_text
from music_eval.core.gates import Gate, parse_gate
from music_eval.core.measure import Measure
from music_eval.core.project_file import FILE_NAME, find_project_file, load_project_file
from music_eval.core.registry import working_kinds
from music_eval.core.text import StrPath, file_size, printable
from music_eval.core.wording import counted, with_verb
from music_eval.reports.columns import Columns
from music_eval.reports.loading import load_report
from music_eval.reports.report import Report
from music_eval.reports.sections import format_number, measure_title
from music_eval.run.catalog import Catalog
from music_eval.start.gate_file import SEEN, toml_text, with_gates

# New music of the same kind passes the most extreme accepted clip by about this share of that
# clip's distance from the median.
_SPREAD_SHARE = 0.5
_ENOUGH_CASES = 20
_MOST_HEADLINES = 3
_COMMENT_WIDTH = 96


@dataclass(frozen=True)
class ProposedGates:
    """What `init_gates` found.

    Attributes
    ----------
    gates : as `evaluate` takes them
    text : the project file that holds them, with a comment on each
    warnings : why the limits may not hold for other music, and which measures got none
    """

    gates: list[str]
    text: str
    warnings: list[str]


def _limit(values: FloatArray, measure: Measure, side: int) -> float:
    """Return a round number beyond the largest value (side 1) or the smallest (side -1)."""
    extreme = float(values.max() if side > 0 else values.min())
    margin = max(measure.margin, _SPREAD_SHARE * abs(extreme - float(np.median(values))))
    margin = margin or 0.1 * abs(extreme)
    if measure.type is not float:
        return float(side * math.floor(side * extreme + margin))
    if not margin:
        return extreme
    step = Decimal(1).scaleb(math.floor(math.log10(margin / 2)))
    steps = (Decimal(repr(extreme)) + side * Decimal(repr(margin))) / step
    return float(steps.to_integral_value(ROUND_CEILING if side > 0 else ROUND_FLOOR) * step)


def gates_on(path: str, measure: Measure, values: FloatArray) -> list[Gate]:
    """Return the limits that these values of a measure pass with a margin."""
    if measure.type is bool:
        return [Gate(path, "==", bool(values[0]))] if values.min() == values.max() else []
    sides = {"lower": (1,), "higher": (-1,), "neither": (-1, 1)}[measure.direction]
    return [Gate(path, "<=" if side > 0 else ">=", _limit(values, measure, side)) for side in sides]


def gateable_measures(report: Report, catalog: Catalog) -> dict[str, Measure]:
    """Return the measures that declare a margin; if there are none, headlines with a direction."""
    measures = {}
    for path in report.measured_paths:
        name, _, own = path.partition(".")
        metric = catalog.get(name)
        # A report of an earlier release has the numbers, but not the margins.
        current = metric.declaration(own) if metric else None
        stored = report.declarations[path]
        measures[path] = replace(stored, margin=current.margin) if current else stored
    declared = {path: measure for path, measure in measures.items() if measure.margin}
    directed = [path for path in report.headline_paths if measures[path].direction != "neither"]
    return declared or {path: measures[path] for path in directed[:_MOST_HEADLINES]}


def _comment(text: str, indent: str = "") -> list[str]:
    return [
        f"{indent}# {line}" for line in textwrap.wrap(printable(text), _COMMENT_WIDTH - len(indent))
    ]


def _options(report: Report, catalog: Catalog, metrics: set[str]) -> Iterator[tuple[str, object]]:
    """Yield the options that were not at their defaults, since the limits hold only with them."""
    for name in sorted(metrics):
        metric = catalog.get(name)
        for key, option in metric.declared_options().items() if metric else ():
            value = report.head["metrics"][name]["options"].get(key, option.default)
            moves_numbers = option.in_signature or (isinstance(value, str) and key != "device")
            if value is not None and value != option.default and moves_numbers:
                yield f"{name}.{key}", value


def _why_missing(report: Report, path: str) -> str:
    rows = np.flatnonzero(report.columns.missing(path))
    result = report.results[int(rows[0])]
    reason = result["missing"].get(path) or next(iter(result["missing"].values()), "")
    return (
        f"{path} has no limit: {with_verb(len(rows), 'case', 'lacks', 'lack')} it, such as "
        f"{result['id']} ({reason})"
    )


def _doubts(columns: Columns) -> Iterator[str]:
    """Yield why limits that these cases pass may not suit other music."""
    if (count := len(set(columns.sources))) < _ENOUGH_CASES:
        yield (
            f"the limits rest on {counted(count, 'source')}; with fewer than {_ENOUGH_CASES}, "
            "good music will often fail them"
        )
    statuses = zip(columns.ids, columns.statuses, strict=True)
    if faulty := [case_id for case_id, status in statuses if status != "pass"]:
        yield (
            f"{with_verb(len(faulty), 'accepted case', 'has', 'have')} a failure or a warning, "
            f"such as {faulty[0]}; the limits let their faults pass too, so leave out those that "
            "you would reject"
        )


def _command_of(report: Report) -> str:
    """Return the command whose runs the gates are for: the one that made the report."""
    typed = (report.head["run"].get("command") or [])[1:2]
    for kind, _ in working_kinds():
        for command in kind.commands:
            # A report from Python has no command line, but score-qa leaves the key "qa", and so on.
            is_named = command.name in typed or command.name.removeprefix("score-") in report.head
            if is_named and any(own.python_name == "gates" for own in command.parameters):
                return command.name
    return "evaluate"


def _text_to_keep(output: Path, force: bool) -> str:
    """Return the project file that is there, or refuse to write one that would hide another."""
    if os.path.lexists(output):
        if not force:
            raise UsageError(
                f"{output} exists; pass --force to replace the gates that init-gates wrote there, "
                "or another --output"
            )
        return load_project_file(output).text if file_size(output) else ""
    if output.name == FILE_NAME and (other := find_project_file(start=output.parent)):
        raise UsageError(
            f"{other.path} already sets up music-eval here, and a second file would hide it; "
            "add to it with --output and --force, or write another file and copy its gates there"
        )
    return ""


def init_gates(
    report: StrPath | Report, *, output: StrPath | None = None, force: bool = False
) -> ProposedGates:
    """Propose limits that all the cases of a report pass, with a margin.

    A limit lies beyond the most extreme case by the margin that its measure declares, or by half
    of that case's distance from the median if that is more.

    Parameters
    ----------
    report : of `evaluate` on music that you accept; or its report.json or folder
    output : the project file to write, such as ``"music-eval.toml"``; by default none is
    force : if `output` exists, replace the gates that were proposed in it, and keep the rest

    Returns
    -------
    `ProposedGates`, with the gates and the text of the project file.

    Raises
    ------
    InputError : if the report is a shard, or has no measure that a limit can be proposed for
    UsageError : if `output` exists and `force` is not set, or would hide another project file
    """
    accepted, catalog = load_report(report), Catalog()
    place = None if isinstance(report, Report) else report
    if accepted.head.get("shard", {"count": 1})["count"] > 1:
        raise InputError("is one shard of a run; join the shards with merge-reports first", place)
    existing = "" if output is None else _text_to_keep(Path(output), force)
    gates: list[Gate] = []
    lines, warnings = [], []
    for path, measure in gateable_measures(accepted, catalog).items():
        values = accepted.columns.values(path)
        if accepted.columns.missing(path).any():
            warnings.append(_why_missing(accepted, path))
        elif own := gates_on(path, measure, values := values[~np.isnan(values)]):
            ends = dict.fromkeys(map(format_number, (values.min(), values.max())))
            seen = f"{' to '.join(ends)} {measure.unit}".rstrip()
            title = measure_title(path, measure)
            lines += _comment(f"{title}: {measure.meaning}. {SEEN} {seen}.", "    ")
            lines += [f"    {toml_text(str(gate))}," for gate in own]
            gates += [parse_gate(str(gate)) for gate in own]
    if not gates:
        why = warnings[0] if warnings else "it has no measure of single cases that is fit for one"
        raise InputError(f"no limit can be proposed; {why}", place)
    warnings += _doubts(accepted.columns)
    cases = with_verb(len(accepted.columns), "accepted case", "passes", "pass")
    about = (
        f"Limits that {cases} with a margin, proposed by music-eval init-gates. Edit them freely."
    )
    notes = [line for text in warnings for line in _comment(f"Note: {text}.")]
    options = dict(_options(accepted, catalog, {gate.metric for gate in gates}))
    text = with_gates(existing, _command_of(accepted), [*_comment(about), *notes], lines, options)
    proposed = ProposedGates(list(map(str, gates)), text, warnings)
    if output is not None:
        write_text(output, proposed.text)
    return proposed
