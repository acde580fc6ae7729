"""The report that `evaluate` returns."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from music_eval.core.files import MOST_INDENTED_ITEMS, json_text
from music_eval.core.text import StrPath
from music_eval.reports import overview
from music_eval.reports.document import write_report_files
from music_eval.reports.html import notebook_html
from music_eval.reports.markdown import COMMENT_BYTES
from music_eval.reports.record import ReportRecord
from music_eval.reports.report_html import report_html
from music_eval.reports.report_markdown import report_markdown
from music_eval.reports.sections import Section
from music_eval.reports.spool import Spool, compact_json

_MOST_CASES_DRAWN_INLINE = 3


class Report(ReportRecord):
    """The evidence of one run. It shows itself in a notebook and gives DataFrame-ready `rows`."""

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

    def write(self, output: StrPath, *, embed_audio: bool = False) -> list[Path]:
        """Write the report files into a folder and return their paths.

        With `embed_audio`, short excerpts around findings go into the page itself.
        """
        return write_report_files(
            output,
            self._json_pieces(),
            self.markdown(),
            lambda: report_html(self, Path(output), embed_audio=embed_audio),
            self.attachments,
            self.input_paths(),
        )

    def _repr_html_(self) -> str | None:
        sections = [
            *self.sections,
            *overview.measure_sections(self, "Measures", self.headline_paths),
        ]
        if self.views is not None and len(self.results) <= _MOST_CASES_DRAWN_INLINE:
            sections += map(Section, self.columns.ids, self.views)
        return notebook_html(self.title, overview.summary_line(self), sections)
