"""The command that writes a paper's table."""

from __future__ import annotations

from music_eval.core.command import Command, Parameter
from music_eval.core.late import late
from music_eval.core.value_types import named_paths
from music_eval.run.parameters import output_folder


def _reports_by_name(items: list[str]) -> dict[str, list[str]]:
    runs: dict[str, list[str]] = {}
    for name, place in (pair for item in items for pair in named_paths([item]).items()):
        runs.setdefault(name, []).append(place)
    return runs


class TabulateRuns(Command):
    """Join reports into a paper's table of systems by measures, as CSV, Markdown and LaTeX.

    examples:
      music-eval tabulate-runs old=old-report new=new-report
      music-eval tabulate-runs report --by system --baseline old --digits 2 \\
          --measures integrity.peak_dbfs --title integrity.peak_dbfs=Peak
    """

    name, group = "tabulate-runs", "Compare"
    summary = "write a paper's table of systems by measures"
    function = late(".table:tabulate_runs")
    parameters = (
        Parameter(
            "runs",
            "NAME=REPORT",
            "a report of evaluate, compare-distributions or analyze-listening-study, or its "
            "folder; reports on the same system share a row",
            nargs="+",
            collect=_reports_by_name,
        ),
        Parameter(
            "--measures",
            "PATH,PATH",
            "the columns, in order (default: those requested, gated or differing)",
            repeats=True,
        ),
        Parameter("--by", "LABEL", "split each report into rows by this label (default: system)"),
        Parameter("--systems", "A,B", "the rows, in order (default: all)", repeats=True),
        Parameter(
            "--baseline", "NAME", "the system to test the others against (default: the first)"
        ),
        Parameter(
            "--title",
            "PATH=TITLE",
            "a column's heading; repeatable",
            repeats=True,
            keyword="titles",
        ),
        Parameter(
            "--digits",
            "[PATH=]N",
            "decimals, of all columns or of one (default: what the intervals support); repeatable",
            repeats=True,
        ),
        Parameter("--no-intervals", "", "print the values alone", keyword="intervals", value=False),
        output_folder("music-eval-table"),
    )


COMMANDS = (TabulateRuns,)
