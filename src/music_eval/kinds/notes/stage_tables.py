"""Each system's figures under three aggregations, as data, CSV, LaTeX and report sections."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

import numpy as np

from music_eval.kinds.notes.measures import ERROR_CAUSES, MEASURES
from music_eval.reports.csv_table import csv_line
from music_eval.reports.latex import escape_latex
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Section

AGGREGATIONS = {
    "macro": "the mean over pieces",
    "pooled": "taken over all notes together",
    "reference-weighted": "the mean over pieces, weighted by reference notes",
}
_PROFILES = {"onset": "onset_only", "std": "standard", "strict": "strict"}
_CSV_FIGURES = {
    **{
        f"{letter}_{short}": f"{profile}.{score}"
        for short, profile in _PROFILES.items()
        for letter, score in (("P", "precision"), ("R", "recall"), ("F", "f1"))
    },
    "onset_mae_ms": "mae.onset_ms",
    "offset_mae_ms": "mae.offset_ms",
    "pitch_mae_cents": "mae.pitch_cents",
}
# The published tables' names: the first counts onset-only pairs, the second standard ones.
_CSV_MATCHES = {"n_match_std": "onset_only.matched", "n_match_offset": "standard.matched"}
_FIGURES = (*_CSV_FIGURES.values(), "mae.offset_uncensored_ms")
_COUNTS = ("n_ref", "n_est", *_CSV_MATCHES.values())
_F1 = tuple(f"{profile}.f1" for profile in _PROFILES.values())
_MAE = ("mae.onset_ms", "mae.offset_ms", "mae.pitch_cents")
_DIAGNOSTICS = ("pitch_bias_cents", "pitch_p95_cents", "shortest_note_ms", "notes_at_shortest")


def _heading(path: str) -> str:
    measure = next(measure for measure in MEASURES if measure.path == path)
    return f"{measure.title} ({measure.unit})" if measure.unit else measure.title


def _csv_cells(figures: Mapping[str, float | None]) -> list[Any]:
    shares = (figures[path] for path in _CSV_FIGURES.values())
    fixed = (None if value is None else Decimal(f"{value:.4f}") for value in shares)
    matches = (figures[path] for path in _CSV_MATCHES.values())
    return [figures["n_ref"], figures["n_est"], *fixed, *matches]


class Stages:
    """A report's cases by system. A case that could not be read counts as having no notes.

    `count_notes` gives the reference notes of a piece for which no system could be scored.
    """

    def __init__(
        self,
        report: ReportRecord,
        rows: Mapping[str, Sequence[int]],
        count_notes: Callable[[str], int],
    ) -> None:
        self.report, self.rows = report, {name: list(own) for name, own in rows.items()}
        self.pieces = report.columns.sources
        self._values = cache(lambda path: report.columns.values(f"transcription.{path}"))
        counts = zip(self.pieces, self._values("n_ref").tolist(), strict=True)
        known = {piece: count for piece, count in counts if not np.isnan(count)}
        known.update({piece: count_notes(piece) for piece in set(self.pieces) - known.keys()})
        self._references = np.array([known[piece] for piece in self.pieces], np.float64)

    def _figure(self, path: str, rows: list[int], aggregation: str) -> float | None:
        values, weights = self._values(path)[rows], self._references[rows]
        is_score = not path.startswith("mae.")
        if aggregation == "pooled":
            counts = self.report.columns.counts(f"transcription.{path}")
            part, whole = (0.0, 0.0) if counts is None else np.nansum(counts[:, rows], axis=1)
            if is_score and not path.endswith("precision"):
                whole += weights[np.isnan(values)].sum()
            return float(part / whole) if whole else 0.0 if is_score else None
        values = np.nan_to_num(values) if is_score else values
        weights = np.where(np.isnan(values), 0.0, 1.0 if aggregation == "macro" else weights)
        return float(np.nan_to_num(values) @ weights / weights.sum()) if weights.any() else None

    def f1(self, path: str, rows: list[int], aggregation: str) -> float | None:
        """Return an F1 that only some pieces have, over those pieces; None if none has it.

        A piece without a readable estimate scores 0 wherever another system has the measure.
        """
        values = self._values(path)
        applies = {self.pieces[row] for row in np.flatnonzero(~np.isnan(values))}
        unread = np.isnan(self._values("n_ref"))
        own = [
            r for r in rows if not np.isnan(values[r]) or (unread[r] and self.pieces[r] in applies)
        ]
        return self._figure(path, own, aggregation) if own else None

    def _figures(self, rows: list[int], aggregation: str) -> dict[str, float | None]:
        counts = {path: int(np.nansum(self._values(path)[rows])) for path in _COUNTS}
        counts["n_ref"] = int(self._references[rows].sum())
        return {**counts, **{path: self._figure(path, rows, aggregation) for path in _FIGURES}}

    def aggregates(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """Return system → aggregation → figure."""
        return {
            system: {name: self._figures(rows, name) for name in AGGREGATIONS}
            for system, rows in self.rows.items()
        }

    def _piece_figures(self, row: int) -> dict[str, float | None]:
        found: dict[str, float | None] = {}
        for path in (*_COUNTS, *_FIGURES):
            value = float(self._values(path)[row])
            if math.isnan(value):
                found[path] = None if path.startswith("mae.") else 0
            else:
                found[path] = int(value) if path in _COUNTS else value
        return {**found, "n_ref": int(self._references[row])}

    def csv(self, aggregation: str) -> str:
        systems = {row: system for system, rows in self.rows.items() for row in rows}
        head = ["tune", "stage", "n_ref", "n_est", *_CSV_FIGURES, *_CSV_MATCHES, "aggregation"]
        pieces = (
            [self.pieces[row], systems[row], *_csv_cells(self._piece_figures(row)), None]
            for row in sorted(systems)
        )
        totals = (
            ["AGGREGATE", system, *_csv_cells(self._figures(rows, aggregation)), aggregation]
            for system, rows in self.rows.items()
        )
        return ",".join(head) + "\r\n" + "".join(map(csv_line, itertools.chain(pieces, totals)))

    def _printed(self, aggregation: str) -> Iterator[list[str]]:
        for system, rows in self.rows.items():
            found = self._figures(rows, aggregation)
            scores = (f"{100 * (found[path] or 0):.2f}" for path in _F1)
            errors = ("–" if found[path] is None else f"{found[path]:.1f}" for path in _MAE)
            yield [system, *scores, *errors]

    def latex(self, aggregation: str) -> str:
        rows = (" & ".join(map(escape_latex, row)) + r" \\" for row in self._printed(aggregation))
        lines = [
            rf"% F1 in percent; {aggregation}: {AGGREGATIONS[aggregation]}",
            r"\begin{tabular}{lcccccc}",
            r"\hline",
            r"Stage & F1 & F1 & F1 & Onset & Offset & Pitch \\",
            rf"({aggregation}) & (onset) & (std) & (strict) & MAE [ms] & MAE [ms] & MAE [ct] \\",
            r"\hline",
            *rows,
            r"\hline",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"

    def _table(self, aggregation: str) -> DataTable:
        paths = (*_F1, *_MAE, "mae.offset_uncensored_ms")
        rows: list[list[Any]] = [
            [system, *(self._figure(path, own, aggregation) for path in paths)]
            for system, own in self.rows.items()
        ]
        caption = f"Each figure is {AGGREGATIONS[aggregation]} ({aggregation})."
        return DataTable(["System", *map(_heading, paths)], rows, caption)

    def identical(self) -> list[dict[str, str]]:
        """Return the pieces for which a stage holds the same notes as the one before it."""

        def digests(system: str) -> dict[str, str | None]:
            found = {
                self.pieces[row]: self.report.results[row]["metrics"].get("transcription", {})
                for row in self.rows[system]
            }
            return {
                p: v.get("diagnostics", {}).get("estimate_digest")
                for p, v in found.items()
                if v.get("n_est")
            }

        if len(self.rows) < 2:
            return []
        known = {system: digests(system) for system in self.rows}
        return [
            {"code": "identical_stages", "piece": piece, "stage": later, "same_as": earlier}
            for earlier, later in itertools.pairwise(known)
            for piece, digest in known[later].items()
            if digest and known[earlier].get(piece) == digest
        ]

    def _causes(self) -> DataTable:
        paths = [f"errors.{cause}" for cause in ERROR_CAUSES]
        cells: list[list[Any]] = [
            [system, *(int(np.nansum(self._values(path)[rows])) for path in paths)]
            for system, rows in self.rows.items()
        ]
        return DataTable(["System", *map(_heading, paths)], cells, "Notes, over all pieces.")

    def _diagnostics(self) -> DataTable:
        paths = [f"diagnostics.{name}" for name in _DIAGNOSTICS]
        columns = [self._values(path).tolist() for path in paths]
        cells = [
            [system, self.pieces[row], *(None if math.isnan(c[row]) else c[row] for c in columns)]
            for system, rows in self.rows.items()
            for row in rows
        ]
        return DataTable(["System", "Piece", *map(_heading, paths)], cells)

    def sections(self, aggregation: str) -> list[Section]:
        others = [self._table(name) for name in AGGREGATIONS if name != aggregation]
        return [
            Section("Systems", [self._table(aggregation)], printed=True),
            Section("Why notes were missed", [self._causes()]),
            Section("Other aggregations", others, collapsed=True),
            Section("Stage diagnostics", [self._diagnostics()], collapsed=True),
        ]
