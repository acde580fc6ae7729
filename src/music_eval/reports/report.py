"""The report that `evaluate` returns."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from music_eval.core.errors import InputError
from music_eval.core.files import MOST_INDENTED_ITEMS, atomic_open, json_text
from music_eval.core.ledger import forced
from music_eval.core.text import StrPath
from music_eval.reports import overview, set_features
from music_eval.reports.checks import Check, report_checks
from music_eval.reports.document import write_report_files
from music_eval.reports.html import notebook_html
from music_eval.reports.markdown import COMMENT_BYTES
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


class Report(ReportRecord):
    """The evidence of one run. It shows itself in a notebook and gives DataFrame-ready `rows`."""

    # Where a loaded report came from, and so where its set features are.
    folder: Path | None = None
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

    def _result_json(self, position: int) -> str:
        if len(self.results) <= MOST_INDENTED_ITEMS:
            return json_text(self.results[position])[:-1].replace("\n", "\n    ")
        if isinstance(self.results, Spool):
            return self.results.json_at(position)
        return compact_json(self.results[position])

    def _json_pieces(self) -> Iterator[str]:
        yield json_text(self.head).removesuffix("\n}\n") + ',\n  "results": ['
        for position in range(len(self.results)):
            yield (",\n    " if position else "\n    ") + self._result_json(position)
        yield "\n  ]\n}\n"

    def markdown(self, budget_bytes: int = COMMENT_BYTES) -> str:
        """Return report.md."""
        return report_markdown(self, budget_bytes)

    def write(
        self, output: StrPath, *, embed_audio: bool = False, force: bool = False
    ) -> list[Path]:
        """Write the report files into a folder and return their paths.

        With `embed_audio`, short excerpts around findings go into the page itself. With `force`,
        the files replace those that music-eval did not write, or that were edited.
        """
        sets: Mapping[str, SetFeatures] = {}
        with contextlib.suppress(InputError):  # a report that was loaded without them stays so
            sets = self.set_features()
        path = Path(output, set_features.FILE_NAME)
        if not sets:
            written = self._write_texts(output, embed_audio, force)
            path.unlink(missing_ok=True)
            return written
        with atomic_open(path, binary=True) as file:
            set_features.write_set_features(file, sets)
            file.flush()
            return self._write_texts(output, embed_audio, force)

    def _write_texts(self, output: StrPath, embed_audio: bool, force: bool) -> list[Path]:
        with forced(force):
            self.written = write_report_files(
                output,
                self._json_pieces(),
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
