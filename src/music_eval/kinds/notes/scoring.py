"""`score_transcription`: from references and estimates to a report with a paper's table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.evidence import Finding
from music_eval.core.gates import SYSTEM
from music_eval.core.kind import Skipped
from music_eval.core.project_keywords import takes
from music_eval.kinds.notes.commands import ScoreTranscription
from music_eval.kinds.notes.instrument_tables import instrument_sections
from music_eval.kinds.notes.pieces import Pieces, pair_pieces
from music_eval.kinds.notes.readers.notes import open_notes
from music_eval.kinds.notes.stage_tables import AGGREGATIONS, Stages
from music_eval.reports.report import Report
from music_eval.reports.sections import Attachment, Heading, ReportKey
from music_eval.run.catalog import options_of
from music_eval.run.discovery import Gathered
from music_eval.run.evaluation import evaluate

_MOST_TOLD = 20


def _case(pieces: Pieces, piece: str, system: str) -> dict[str, object]:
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


@takes(ScoreTranscription)
def score_transcription(
    reference: Any,
    estimate: Any,
    *,
    aggregation: str = "macro",
    options: Mapping[str, Any] | None = None,
    **run: Any,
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
    **run : the keywords of `evaluate` that gate, deliver and execute, and ``config``. A
        ``mean(…)`` gate must hold for each system, and ``output`` gets table.csv and table.tex too.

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
    if aggregation not in AGGREGATIONS:
        known = ", ".join(AGGREGATIONS)
        raise UsageError(f"aggregation is one of {known}, not {quoted(aggregation)}")
    systems = estimate if isinstance(estimate, Mapping) else {"estimate": estimate}
    pieces = pair_pieces(reference, systems, run.get("output"))
    gathered = Gathered(
        [_case(pieces, piece, system) for piece in pieces.references for system in pieces.systems],
        [
            *pieces.skipped,
            *(Skipped(Path(name), "it has no reference") for name in pieces.unmatched),
        ],
        [
            Finding("estimate_unpaired", "warning", f"{name} has no reference and was not scored")
            for name in pieces.unmatched[:_MOST_TOLD]
        ],
        apart_by=SYSTEM if len(pieces.systems) > 1 else None,
        given={"notes": (pieces, aggregation)},
    )
    return evaluate(gathered, options=options_of("transcription", options), **run)


def tables(report: Report, given: tuple[Pieces, str] | None) -> Iterator[object]:
    """Yield the tables of `score_transcription`, whose cases take the systems in turn."""
    if given is None:
        return
    pieces, aggregation = given
    count, step = len(report.results), len(pieces.systems)
    rows = {system: range(at, count, step) for at, system in enumerate(pieces.systems)}
    stages = Stages(report, rows, lambda piece: _count_notes(pieces.references[piece]))
    identical = stages.identical()
    for same in identical[:_MOST_TOLD]:
        message = "{stage} holds the same notes as {same_as} for {piece}".format(**same)
        yield Finding("same_notes", "warning", message)
    yield Heading("music-eval transcription report", "piece" if step == 1 else "transcription")
    facts = {
        "aggregation": aggregation,
        "aggregates": stages.aggregates(),
        "stage_findings": identical,
        "estimates_without_reference": pieces.unmatched,
    }
    yield ReportKey("transcription", facts)
    systems, *details = stages.sections(aggregation)
    yield from (systems, *instrument_sections(stages, aggregation), *details)
    yield Attachment("table.csv", stages.csv(aggregation))
    yield Attachment("table.tex", stages.latex(aggregation))
