"""The report that `evaluate` returns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError
from music_eval.core.files import MOST_INDENTED_ITEMS, atomic_open, json_text
from music_eval.core.ledger import forced
from music_eval.core.measure import OPEN_PART
from music_eval.core.text import StrPath
from music_eval.reports import overview, set_features
from music_eval.reports.checks import Check, report_checks
from music_eval.reports.document import write_report_files
from music_eval.reports.html import notebook_html
from music_eval.reports.kept import kept_ids
from music_eval.reports.markdown import COMMENT_BYTES
from music_eval.reports.parquet_table import write_parquet
from music_eval.reports.record import ReportRecord
from music_eval.reports.report_html import report_html
from music_eval.reports.report_markdown import report_markdown
from music_eval.reports.scalars import flat_numbers
from music_eval.reports.sections import Section
from music_eval.reports.set_features import SetFeatures
from music_eval.reports.shapes import SetSummary
from music_eval.reports.spool import Spool, compact_json
from music_eval.reports.stored_drawings import write_drawings
from music_eval.reports.verdict import run_verdict

_MOST_CASES_DRAWN_INLINE = 3


def _without(nested: Mapping[str, Any], key: str, *below: str) -> dict[str, Any]:
    """Return nested values without those at a path, which may have an open part."""
    return {
        name: _without(value, *below) if is_on_path and isinstance(value, dict) else value
        for name, value in nested.items()
        if not (is_on_path := name == key or bool(OPEN_PART.fullmatch(key))) or below
    }


class Report(ReportRecord):
    """The evidence of one run. It shows itself in a notebook and gives DataFrame-ready `rows`."""

    _sets: Mapping[str, SetFeatures] | None = None

    @property
    def set_measures(self) -> dict[str, SetSummary]:
        """Each measure of the whole set, such as FAD, with its interval and n, by path."""
        return dict(self.head.get("set_measures", {}))

    def keep_set_features(self, sets: Mapping[str, SetFeatures]) -> None:
        """Keep the rows behind the set measures, to be written beside the report."""
        if sets:
            self._sets = sets
            arrays = set_features.as_arrays(sets)
            self.head["set_features_sha256"] = set_features.content_sha256(arrays)

    def set_features(self) -> Mapping[str, SetFeatures]:
        """Return the rows behind the set measures, or raise `InputError` if their file is gone."""
        if self._sets is None and "set_features_sha256" in self.head:
            path = Path(self.folder or "", set_features.FILE_NAME)
            self._sets = set_features.read_set_features(path, self.head["set_features_sha256"])
        return self._sets or {}

    def scalars(self, *, prefix: str = "", by: str | None = None) -> dict[str, float]:
        """Return the run's numbers as one flat dict, for TensorBoard, W&B or MLflow.

        Parameters
        ----------
        prefix : put before every key, such as ``"eval/"``
        by : a label whose values each get their numbers too, under ``PATH/VALUE``

        Returns
        -------
        Each measure's mean and each set measure's value by path, and the counts of cases as
        ``summary.total``, ``summary.failed`` and so on. A measure with no value is left out.
        Where cases lack a measure, ``missing.PATH`` counts them.

        Raises
        ------
        UsageError : if no case has the label `by`
        """
        return {prefix + key: value for key, value in flat_numbers(self.head, by).items()}

    def checks(self) -> Iterator[Check]:
        """Yield the passed and failed checks that a CI system shows."""
        return report_checks(self)

    def __bool__(self) -> bool:
        """Return `passed`, so that ``assert`` on a failed one fails."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Report: {overview.summary_line(self)}>"

    def kept(self) -> list[str]:
        """Return the ids of the cases that did not fail, with one of each group of duplicates.

        Where warnings were asked to fail the run, a case that warns is left out too.
        """
        return list(kept_ids(self))

    def write_parquet(self, path: StrPath) -> None:
        """Write `rows` as a Parquet file. It needs the extra ``[data]``."""
        write_parquet(path, self.iter_rows)

    def _result_json(self, position: int, omitted: Sequence[list[str]]) -> str:
        is_long = len(self.results) > MOST_INDENTED_ITEMS
        if is_long and isinstance(self.results, Spool) and not omitted:
            return self.results.json_at(position)
        result = self.results[position].copy()
        for path in omitted:
            result["metrics"] = _without(result["metrics"], *path)
        return compact_json(result) if is_long else json_text(result)[:-1].replace("\n", "\n    ")

    def _json_pieces(self, tables: bool) -> Iterator[str]:
        by_window = (path for path, measure in self.declarations.items() if measure.by_window)
        omitted = [] if tables else [path.split(".") for path in by_window]
        yield json_text(self.head).removesuffix("\n}\n") + ',\n  "results": ['
        for position in range(len(self.results)):
            yield (",\n    " if position else "\n    ") + self._result_json(position, omitted)
        yield "\n  ]\n}\n"

    def markdown(self, budget_bytes: int = COMMENT_BYTES) -> str:
        """Return report.md."""
        return report_markdown(self, budget_bytes)

    def write(
        self,
        output: StrPath,
        *,
        embed_audio: bool = False,
        force: bool = False,
        tables: bool = True,
    ) -> list[Path]:
        """Write the report files into a folder and return their paths.

        With `embed_audio`, short excerpts around findings go into the page itself. With `force`,
        the files replace those that music-eval did not write, or that were edited. Without
        `tables`, report.json lacks the tables of windows.
        """
        sets: Mapping[str, SetFeatures] = {}
        with contextlib.suppress(InputError):  # a report that was loaded without them stays so
            sets = self.set_features()
        path = Path(output, set_features.FILE_NAME)
        if not sets:
            written = self._write_texts(output, embed_audio, force, tables)
            path.unlink(missing_ok=True)
            return written
        with atomic_open(path, binary=True) as file:
            set_features.write_set_features(file, sets)
            file.flush()
            return self._write_texts(output, embed_audio, force, tables)

    def _write_texts(
        self, output: StrPath, embed_audio: bool, force: bool, tables: bool
    ) -> list[Path]:
        with forced(force):
            self.written = write_report_files(
                output,
                self._json_pieces(tables),
                self.markdown(),
                lambda: report_html(self, Path(output), embed_audio=embed_audio),
                self.attachments,
                self.input_paths(),
            )
        write_drawings(self, output)
        return self.written

    def _repr_html_(self) -> str | None:
        sections = [
            *self.sections,
            *overview.measure_sections(self, "Measures", self.headline_paths),
        ]
        if self.views is not None and len(self.results) <= _MOST_CASES_DRAWN_INLINE:
            sections += map(Section, self.columns.ids, self.views)
        verdict = run_verdict(self)
        sections = [*overview.set_sections(self), *sections]
        return notebook_html(self.title, str(verdict), sections, verdict.points)
