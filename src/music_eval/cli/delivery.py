"""Handing a command's report to the user and to CI."""

from __future__ import annotations

import os
from pathlib import Path

from music_eval.cli.ci_files import check_targets
from music_eval.core.command import Keywords
from music_eval.core.files import write_together
from music_eval.core.terminal import note
from music_eval.core.wording import with_verb
from music_eval.reports import github, printing, sound_files
from music_eval.reports.csv_table import records_csv
from music_eval.reports.document import Document
from music_eval.reports.junit import junit_xml
from music_eval.reports.kept import write_kept
from music_eval.reports.parquet_table import write_parquet
from music_eval.reports.report import Report


def _deliver_to_ci(report: Report | Document, given: Keywords) -> None:
    if junit := given.get("junit"):
        write_together({Path(junit): junit_xml(report.title, report.checks)})
    if csv := given.get("csv"):
        write_together({Path(csv): records_csv(report.iter_rows)})
    if parquet := given.get("parquet"):
        write_parquet(parquet, report.iter_rows)
    if isinstance(report, Report) and (passed := given.get("passed")):
        write_kept(passed, report)
    if given.get("github"):
        for line in github.annotation_commands(report.checks()):
            print(line)
        if not github.add_to_step_summary(report.markdown(github.SUMMARY_BYTES)):
            note("music-eval: GITHUB_STEP_SUMMARY is not set, so no step summary was written")


def _deliver_audio(report: Report, output: str, keep: bool) -> None:
    """Keep this run's audio if asked to, and in any case no earlier run's."""
    if not keep:
        sound_files.remove_other_files(Path(output, sound_files.KEPT_FOLDER), ())
    elif left_out := sound_files.keep_audio(report, output):
        limit = f"{sound_files.KEPT_BYTES >> 30} GiB"
        note(
            f"music-eval: --keep-audio stops at {limit}; "
            f"{with_verb(left_out, 'file', 'was', 'were')} not kept",
            "warn",
        )


def deliver(report: Report | Document, given: Keywords) -> None:
    """Write what the flags ask for beside the reports, and print the outcome."""
    output = given.get("output", os.curdir)
    if isinstance(report, Report):
        check_targets(given, report.input_paths(), report.attachments)
        if report.written:
            _deliver_audio(report, output, given.get("keep_audio", False))
    _deliver_to_ci(report, given)
    for section in (section for section in report.sections if section.printed):
        printing.print_section(section)
    if isinstance(report, Report):
        printing.print_outcome(report, name_warnings=report.warnings_fail)
    else:
        printing.print_document(report)
    if report.written:  # a folder among them is named once
        tops = (Path(output, path.relative_to(output).parts[0]) for path in report.written)
        printing.say_reports(list(dict.fromkeys(tops)))
