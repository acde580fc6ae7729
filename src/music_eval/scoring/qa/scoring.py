"""`score_qa`: the official number for a paper, and the true one beside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from music_eval.asking.predictions import Predictions, lacking_cases, prediction_cases
from music_eval.asking.tables import TableSource
from music_eval.core.errors import InputError
from music_eval.core.files import json_text
from music_eval.core.project_keywords import takes_project_file
from music_eval.core.text import StrPath
from music_eval.qa.failures import FAILURES, failure_of
from music_eval.reports.report import Report
from music_eval.run.evaluation import plan_evaluation, run_plan
from music_eval.run.execution import execution_from
from music_eval.scoring.qa.official_results import (
    Scored,
    mmau_results,
    muchomusic_results,
    mustbench_results,
)
from music_eval.scoring.qa.sections import letter_counts, order_consistency, qa_sections

_STATES = ("answered", "unanswered", "failed", "missing")
_BENCHMARKS = {"MCQ": "MuChoMusic", "MMAU": "MMAU", "MMAR": "MMAR"}


def _official_files(report: Report, rows: list[Scored], passed_over: int) -> dict[str, str]:
    benchmarks = {_BENCHMARKS.get(row.qa["task"], "MusTBench") for row in rows}
    if len(benchmarks) > 1:
        mixed = " and ".join(sorted(benchmarks))
        raise InputError(f"the predictions mix {mixed} rows; score each by itself")
    options = {name: entry["options"] for name, entry in report.head["metrics"].items()}
    if "MuChoMusic" in benchmarks:
        summary, listed = muchomusic_results(rows)
    elif benchmarks & {"MMAU", "MMAR"}:
        summary, listed = mmau_results(rows)
    else:
        tolerance = options["qa"]["hit_tolerance_seconds"]
        summary, listed = mustbench_results(
            rows, passed_over, tolerance, options.get("qa_clapscore")
        )
    return {"official.json": json_text(summary), "official_rows.json": json_text(listed)}


@takes_project_file("score-qa")
def score_qa(
    predictions: Predictions,
    *,
    benchmark_table: TableSource | None = None,
    clap: bool = False,
    audio_root: StrPath | None = None,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    warn: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    output: StrPath | None = None,
    fail_on_warning: bool = False,
    config: StrPath | bool | None = None,
    **execution: Any,
) -> Report:
    """Score replies, one case a row; `Report.write` adds official.json and official_rows.json.

    Parameters
    ----------
    predictions : a file, or rows, in a benchmark's official format or as our manifest
    benchmark_table : its rows without a prediction join our figures as zeros. The official
        figures cover only the rows given, as the official scorers do.
    clap, audio_root : add ``qa_clapscore`` for descriptions, finding tracks under this folder
    options, gates, gate_by, output, **execution : as for `evaluate`
    warn, ignore, fail_on_warning, config : as for `evaluate`

    Returns
    -------
    A report with our figures and the official ones, and its counts under ``head["qa"]``.

    Raises
    ------
    InputError : the rows are of no known format, are faulty, or mix benchmarks
    UsageError : an option or gate cannot be honoured
    """
    settings = execution_from(execution, "score_qa")
    read = prediction_cases(predictions, audio_root, needs_audio=clap)
    given, passed_over = read.cases, len(read.without_task)
    lacking = [] if benchmark_table is None else lacking_cases(given, benchmark_table)
    metrics = ["qa", "qa_clapscore"] if clap else ["qa"]
    plan = plan_evaluation(
        [*given, *lacking],
        metrics=metrics,
        options=options,
        gates=gates,
        warn=warn,
        ignore=ignore,
        gate_by=gate_by,
    )
    report = run_plan(plan, settings, output)
    rows = [
        Scored(task.case, found["qa"], found.get("qa_clapscore", {}))
        for task, found in zip(
            plan.tasks, (result["metrics"] for result in report.results), strict=True
        )
        if found.get("qa", {}).get("state")
    ]
    states = Counter(row.qa["state"] for row in rows)
    notices = []
    if lacking:
        notices.append(
            report.warn(
                "rows_lacking",
                f"the predictions lack {len(lacking)} row(s) of the table; they score 0 here "
                "and are not in official.json",
            )
        )
    if passed_over:
        reason = f"{passed_over} row(s) have no task, the first on line {read.without_task[0]}"
        report.count_as_missing(passed_over, reason)
        notices.append(report.warn("rows_unscored", f"{reason}; they count as missing"))
    if read.repeated:
        where = f"the first on line {read.repeated[0]}"
        message = f"{len(read.repeated)} row(s) repeat an earlier one, {where}; each counts once"
        notices.append(report.warn("rows_repeated", message))
    if len(given) > 10 and all(case.get("response") == "A" for case in given):
        message = 'every reply is "A", the placeholder of MuChoMusic\'s input file'
        notices.append(report.warn("placeholder_replies", message))
    replied = (row for row in rows if row.qa["state"] != "missing")
    failures = Counter(failure_of(row.qa["response"], row.case.get("extra", {})) for row in replied)
    if failures["empty"] or failures["cut"]:
        kinds = {"empty": "empty", "cut": "cut at the token limit"}
        counts = (f"{failures[k]} reply(s) are {how}" for k, how in kinds.items() if failures[k])
        message = (
            f"{' and '.join(counts)}; run-qa asks them again, and --max-tokens gives them room"
        )
        notices.append(report.warn("replies_unfinished", message))
    report.title, report.noun = "music-eval QA report", "question"
    facts = {
        "states": {state: states[state] for state in _STATES},
        "failures": {failure: failures[failure] for failure in FAILURES},
        "ambiguous": [row.case.id for row in rows if row.qa.get("ambiguous")],
        "rows_lacking": len(lacking),
        "readings_differ": [r.case.id for r in rows if r.qa["misread"]],
        "letters": letter_counts(rows),
        "order_consistency": order_consistency(rows),
    }
    report.add_part("qa", facts)
    report.sections += qa_sections(report, facts, rows, notices)
    added = {case.id for case in lacking}
    report.attachments = _official_files(
        report, [row for row in rows if row.case.id not in added], passed_over
    )
    if fail_on_warning:
        report.fail_on_warning()
    if output is not None:
        report.write(output)
    return report
