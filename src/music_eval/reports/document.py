"""The report of a workflow: its data as report.json, its sections as Markdown and HTML."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from music_eval.core.files import json_text
from music_eval.core.ledger import Ledger, forced
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.text import StrPath
from music_eval.reports.checks import Check, gate_checks
from music_eval.reports.html import can_write_html, document_html, notebook_html
from music_eval.reports.markdown import COMMENT_BYTES, MarkdownPage, escape
from music_eval.reports.sections import Notice, Point, Section, Verdict


def write_report_files(
    output: StrPath,
    json_pieces: Iterable[str],
    markdown: str,
    html: Callable[[], Iterable[str]],
    attachments: Mapping[str, str],
    inputs: Iterable[StrPath] = (),
) -> list[Path]:
    """Write report.json, report.md, report.html if jinja2 is there, and more; all or none."""
    folder = Path(output)
    contents = {"report.json": json_pieces, "report.md": markdown, **attachments}
    if can_write_html():
        contents["report.html"] = html()
    paths = [folder / name for name in contents]
    refuse_to_replace_inputs(paths, inputs)
    Ledger(folder).write(contents)
    return paths


@dataclass(repr=False)
class Document:
    """What a workflow returns.

    Attributes
    ----------
    lead : the outcome in a sentence
    data : report.json; it has a ``schema_version``
    records : flat dicts for `rows`
    passed : False when a gate or expectation of the workflow failed
    attachments : file name → text, written beside the reports
    verdict : for a workflow that judges, passed or failed and why; every report begins with it
    """

    title: str
    lead: str
    data: Mapping[str, Any]
    sections: Sequence[Section]
    records: Sequence[dict[str, Any]] = field(default_factory=list)
    passed: bool = True
    attachments: Mapping[str, str] = field(default_factory=dict)
    verdict: Verdict | None = None
    written: list[Path] = field(default_factory=list, init=False)

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __bool__(self) -> bool:
        """Return `passed`, so that ``assert`` on a failed one fails."""
        return self.passed

    def __repr__(self) -> str:
        return f"<{self.title}: {self.verdict or self.lead}>"

    def notices(self) -> list[Notice]:
        """Return the warnings and failures that the sections hold."""
        return [b for section in self.sections for b in section.blocks if isinstance(b, Notice)]

    def _opening(self) -> tuple[Verdict | None, str]:
        """Return the verdict, and the line under it. A failure always has a verdict."""
        if self.verdict or self.passed:
            return self.verdict, self.lead
        failures = [
            Point("FAIL", notice.text) for notice in self.notices() if notice.severity == "failure"
        ]
        return Verdict(passed=False, gated=True, reason=self.lead, points=failures), ""

    def checks(self) -> Iterable[Check]:
        """Return the passed and failed checks that a CI system shows."""
        return gate_checks(self.data.get("gates", ()))

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        return iter(self.records)

    def rows(self) -> list[dict[str, Any]]:
        """Return the main table as flat dicts, ready for ``pandas.DataFrame``."""
        return list(self.records)

    def to_dict(self) -> dict[str, Any]:
        """Return the whole of report.json."""
        return dict(self.data)

    def markdown(self, budget_bytes: int = COMMENT_BYTES) -> str:
        """Return report.md."""
        page = MarkdownPage(budget_bytes)
        page.add(f"# {escape(self.title)}")
        verdict, lead = self._opening()
        if verdict:
            page.add_verdict(verdict)
        if lead:
            page.add(escape(lead))
        for section in self.sections:
            page.add_section(section)
        return page.text()

    def write(self, output: StrPath, *, force: bool = False) -> list[Path]:
        """Write the report files into a folder and return their paths.

        With `force`, they replace files that music-eval did not write, or that were edited.
        """
        verdict, lead = self._opening()
        with forced(force):
            self.written = write_report_files(
                output,
                json_text(self.data),
                self.markdown(),
                lambda: document_html(self.title, lead, self.sections, verdict),
                self.attachments,
            )
        return self.written

    def _repr_html_(self) -> str | None:
        if self.verdict:
            return notebook_html(self.title, str(self.verdict), self.sections, self.verdict.points)
        return notebook_html(self.title, self.lead, self.sections)
