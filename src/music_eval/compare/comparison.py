"""What `compare_runs` returns."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from music_eval.compare.page import ComparisonPage, changed_cases
from music_eval.compare.review import Review
from music_eval.compare.sections import case_sections, comparison_rows, comparison_sections
from music_eval.compare.verdict import comparison_verdict
from music_eval.core.files import json_text
from music_eval.core.ledger import forced
from music_eval.core.text import StrPath
from music_eval.core.wording import counted
from music_eval.reports.checks import Check
from music_eval.reports.document import Document, write_report_files
from music_eval.reports.html import render
from music_eval.reports.report_html import CASES_WITHOUT_SCRIPT
from music_eval.reports.sections import DataTable


class Comparison(Document):
    """Two runs compared. ``str(comparison.verdict)`` and its ``points`` say what changed."""

    def __init__(self, review: Review) -> None:
        counts = review.data["summary"]
        lead = (
            f"compared {counted(counts['pairs'], 'pair')}: "
            f"{counted(counts['newly_failing'], 'case')} newly failing, "
            f"{counts['fixed']} fixed, {counts['added']} added, {counts['removed']} removed"
        )
        rows = list(comparison_rows(review.data, review.declared))
        verdict = comparison_verdict(review, rows)
        self._review = review
        self._page_sections = comparison_sections(review, rows)
        super().__init__(
            "music-eval comparison",
            lead,
            review.data,
            [*case_sections(review), *comparison_sections(review, rows, is_brief=True)],
            rows,
            verdict.passed,
            verdict=verdict,
        )

    def checks(self) -> Iterator[Check]:
        """Yield the gates, and what got worse as warnings."""
        yield from super().checks()
        points = self.verdict.points if self.verdict else ()
        for name, tag in (("significantly worse measures", "worse"), ("new findings", "new")):
            yield Check("comparison", name, warnings=tuple(p.text for p in points if p.tag == tag))
        yield Check("comparison", "values of the baseline", warnings=tuple(self["warnings"]))

    def _html(self, folder: Path, embed_audio: bool) -> Iterator[str]:
        cases = changed_cases(self._review)
        first = [[case.id, case.word] for case in cases[:CASES_WITHOUT_SCRIPT]]
        return render(
            "comparison.html",
            title=self.title,
            lead=self.lead,
            verdict=self.verdict,
            sections=self._page_sections,
            cases_title=f"{counted(len(cases), self._review.noun)} changed",
            first_cases=DataTable(["Case", "Change"], first),
            page=ComparisonPage(self._review, cases, folder, embed_audio),
        )

    def write(
        self, output: StrPath, *, embed_audio: bool = False, force: bool = False
    ) -> list[Path]:
        """Write the report files into a folder.

        Parameters
        ----------
        output : the folder, which is made if need be
        embed_audio : put excerpts of both runs' clips into the page itself
        force : replace files that music-eval did not write, or that were edited

        Returns
        -------
        The paths of the files.

        Raises
        ------
        MusicEvalError : if a file cannot be written
        """
        with forced(force):
            self.written = write_report_files(
                output,
                json_text(self.data),
                self.markdown(),
                lambda: self._html(Path(output), embed_audio),
                self.attachments,
            )
        return self.written
