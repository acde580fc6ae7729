"""`score_transcription`: from references and estimates to a report with a paper's table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.evidence import Finding
from music_eval.core.project_keywords import takes_project_file
from music_eval.core.text import StrPath
from music_eval.formats.notes import open_notes
from music_eval.reports.report import Report
from music_eval.run.evaluation import plan_evaluation, run_plan
from music_eval.run.execution import Execution, execution_from
from music_eval.scoring.transcription.instrument_tables import instrument_sections
from music_eval.scoring.transcription.pieces import Pieces, pair_pieces
from music_eval.scoring.transcription.stage_tables import AGGREGATIONS, Stages


def _case(pieces: Pieces, piece: str, system: str) -> dict[str, Any]:
    notes = pieces.systems[system].get(piece)
    if notes is None:  # scored as silence, so that leaving a piece out never lifts a mean
        absent = Finding("missing_estimate", "failure", f"{system} has no estimate; it scores 0")
        notes = replace(open_notes([]), findings=(absent,))
    return {
        "id": f"{system}/{piece}" if len(pieces.systems) > 1 else piece,
        "notes": notes,
        "reference_notes": pieces.references[piece],
        "source": piece,
        "labels": {"system": system},
    }


def _count_notes(reference: Any) -> int:
    try:
        return len(open_notes(reference))
    except InputError:  # its cases have failed with this cause already
        return 0


@takes_project_file("score-transcription")
def score_transcription(
    reference: Any,
    estimate: Any,
    *,
    aggregation: str = "macro",
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    warn: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    output: StrPath | None = None,
    fail_on_warning: bool = False,
    config: StrPath | bool | None = None,
    **execution: Any,
) -> Report:
    """Score one or more systems against the same references. Nothing is written by default.

    Parameters
    ----------
    reference : a file, a folder, a pattern such as ``"{piece}_ref.csv"``, rows of (onset,
        offset, MIDI pitch[, velocity]), or ``{piece: file or rows}``
    estimate : one of those but a dict, or ``{system: any of those}``; a pattern may also
        capture ``{system}``
    aggregation : for the tables: macro, pooled or reference-weighted
    options : of the ``transcription`` metric, such as ``{"pedal": True}``
    gates : as for `evaluate`; a ``mean(…)`` must hold for each system
    output : a folder for the report, table.csv and table.tex
    **execution : as for `evaluate`, such as ``jobs`` and ``cache``
    warn, ignore, fail_on_warning, config : as for `evaluate`

    Returns
    -------
    A report with one case for each piece and system.

    Raises
    ------
    InputError : a folder holds no notes, or a file could belong to two pieces
    UsageError : an option, gate or pattern cannot be honoured

    Examples
    --------
    >>> report = score_transcription([(0.0, 1.0, 60), (1.0, 2.0, 62)], [(0.01, 1.0, 60)])
    >>> report.results[0]["metrics"]["transcription"]["standard"]["recall"]
    0.5
    """
    report = transcription_report(
        reference,
        estimate,
        aggregation=aggregation,
        options=options,
        gates=gates,
        warn=warn,
        ignore=ignore,
        output=output,
        execution=execution_from(execution, "score_transcription"),
    )
    if fail_on_warning:
        report.fail_on_warning()
    if output is not None:
        report.write(output)
    return report


def transcription_report(
    reference: Any,
    estimate: Any,
    *,
    aggregation: str,
    options: Mapping[str, Any] | None,
    gates: str | Iterable[str],
    warn: str | Iterable[str],
    ignore: str | Iterable[str],
    output: StrPath | None,
    execution: Execution,
) -> Report:
    """Return the report of `score_transcription`, which is yet to be written to `output`."""
    if aggregation not in AGGREGATIONS:
        raise UsageError(
            f"aggregation is one of {', '.join(AGGREGATIONS)}, not {quoted(aggregation)}"
        )
    pieces = pair_pieces(
        reference, estimate if isinstance(estimate, Mapping) else {"estimate": estimate}, output
    )
    order = [(piece, system) for piece in pieces.references for system in pieces.systems]
    settings = {k if "." in k else f"transcription.{k}": v for k, v in (options or {}).items()}
    plan = plan_evaluation(
        [_case(pieces, *pair) for pair in order],
        options=settings,
        gates=gates,
        warn=warn,
        ignore=ignore,
    )
    several = len(pieces.systems) > 1
    suspects = [Finding("skipped", "warning", str(item)) for item in pieces.skipped if item.suspect]
    by_system = ["system"] if several else []
    plan = replace(plan, gate_by=by_system, skipped=pieces.skipped, findings=suspects)
    report = run_plan(plan, execution, output)
    if several:
        report.keep_apart("system")
    step = len(pieces.systems)
    rows = {system: range(at, len(order), step) for at, system in enumerate(pieces.systems)}
    stages = Stages(report, rows, lambda piece: _count_notes(pieces.references[piece]))
    identical = stages.identical()
    report.head["skipped"] += [
        {"path": n, "reason": "it has no reference"} for n in pieces.unmatched
    ]
    notices = [
        report.warn("estimate_unpaired", f"{name} has no reference and was not scored")
        for name in pieces.unmatched[:20]
    ]
    notices += [
        report.warn(
            "same_notes", "{stage} holds the same notes as {same_as} for {piece}".format(**same)
        )
        for same in identical[:20]
    ]
    report.noun = "piece" if not several else "transcription"
    report.title = "music-eval transcription report"
    facts = {
        "aggregation": aggregation,
        "aggregates": stages.aggregates(),
        "stage_findings": identical,
        "estimates_without_reference": pieces.unmatched,
    }
    report.add_part("transcription", facts)
    systems, *details = stages.sections(aggregation, notices)
    report.sections += [systems, *instrument_sections(stages, aggregation), *details]
    report.attachments = {
        "table.csv": stages.csv(aggregation),
        "table.tex": stages.latex(aggregation),
    }
    return report
