"""`score_qa`: the official number for a paper, and the true one beside it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from music_eval.core.errors import InputError
from music_eval.core.evidence import Finding
from music_eval.core.files import json_text
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath
from music_eval.core.wording import counted, with_verb
from music_eval.kinds.questions.asking.predictions import (
    Predictions,
    lacking_cases,
    no_replies,
    prediction_cases,
)
from music_eval.kinds.questions.asking.tables import TableSource
from music_eval.kinds.questions.commands import ScoreQa
from music_eval.kinds.questions.failures import FAILURES, failure_of
from music_eval.kinds.questions.official_results import (
    Scored,
    mmau_results,
    muchomusic_results,
    mustbench_results,
)
from music_eval.kinds.questions.sections import letter_counts, order_consistency, qa_sections
from music_eval.reports.report import Report
from music_eval.reports.sections import Attachment, Heading, ReportKey
from music_eval.run.discovery import Gathered
from music_eval.run.evaluation import evaluate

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


@takes(ScoreQa)
def score_qa(
    predictions: Predictions,
    *,
    benchmark_table: TableSource | None = None,
    clap: bool = False,
    audio_root: StrPath | None = None,
    **run: Any,
) -> Report:
    """Score replies, one case a row; `Report.write` adds official.json and official_rows.json.

    Parameters
    ----------
    predictions : a file, or rows, in a benchmark's official format or as our manifest
    benchmark_table : its rows without a prediction join our figures as zeros. The official
        figures cover only the rows given, as the official scorers do.
    clap, audio_root : add ``qa_clapscore`` for descriptions, finding tracks under this folder
    **run : the keywords of `evaluate` that gate, deliver and execute, and ``config``

    Returns
    -------
    A report with our figures and the official ones, and its counts under ``head["qa"]``.

    Raises
    ------
    InputError : the rows are of no known format, hold no reply, are faulty, or mix benchmarks
    UsageError : an option or gate cannot be honoured
    """
    read = prediction_cases(predictions, audio_root, needs_audio=clap)
    given, passed_over = read.cases, len(read.without_task)
    if given and all(case.get("response") is None for case in given):
        raise no_replies(predictions)
    lacking = [] if benchmark_table is None else lacking_cases(given, benchmark_table)
    gathered = Gathered([*given, *lacking], given={"questions": (len(lacking), passed_over)})

    def warn(code: str, message: str) -> None:
        gathered.findings.append(Finding(code, "warning", message))

    if lacking:
        message = (
            f"the predictions lack {counted(len(lacking), 'row')} of the table; such rows "
            "score 0 here"
        )
        warn("rows_lacking", f"{message} and are not in official.json")
    if passed_over:
        reason = (
            f"{with_verb(passed_over, 'row', 'has', 'have')} no task, the first on line "
            f"{read.without_task[0]}"
        )
        gathered.unscored = passed_over, reason
        warn("rows_unscored", f"{reason}; they count as missing")
    if read.repeated:
        message = f"{with_verb(len(read.repeated), 'row', 'repeats', 'repeat')} an earlier one"
        warn("rows_repeated", f"{message}, the first on line {read.repeated[0]}; each counts once")
    if len(given) > 10 and all(case.get("response") == "A" for case in given):
        warn(
            "placeholder_replies", 'every reply is "A", the placeholder of MuChoMusic\'s input file'
        )
    return evaluate(gathered, metrics=["qa", "qa_clapscore"] if clap else ["qa"], **run)


def tables(report: Report, given: tuple[int, int] | None) -> Iterator[object]:
    """Yield the tables of `score_qa`, given the rows that it added and passed over."""
    if given is None or report.cases is None:
        return
    lacking, passed_over = given
    rows = [
        Scored(case, result["metrics"])
        for case, result in zip(report.cases, report.results, strict=True)
        if result["metrics"].get("qa", {}).get("state")
    ]
    states = Counter(row.qa["state"] for row in rows)
    replied = (row for row in rows if row.qa["state"] != "missing")
    failures = Counter(failure_of(row.qa["response"], row.case.get("extra", {})) for row in replied)
    if failures["empty"] or failures["cut"]:
        kinds = {"empty": "empty", "cut": "cut at the token limit"}
        counts = (
            f"{with_verb(failures[k], 'reply', 'is', 'are')} {how}"
            for k, how in kinds.items()
            if failures[k]
        )
        remedy = "run-qa asks such questions again, and --max-tokens gives them room"
        yield Finding("replies_unfinished", "warning", f"{' and '.join(counts)}; {remedy}")
    yield Heading("music-eval QA report", "question")
    facts = {
        "states": {state: states[state] for state in _STATES},
        "failures": {failure: failures[failure] for failure in FAILURES},
        "ambiguous": [row.case.id for row in rows if row.qa.get("ambiguous")],
        "rows_lacking": lacking,
        "readings_differ": [r.case.id for r in rows if r.qa["misread"]],
        "letters": letter_counts(rows),
        "order_consistency": order_consistency(rows),
    }
    yield ReportKey("qa", facts)
    yield from qa_sections(report, facts, rows)
    added = {case.id for case in report.cases[len(report.cases) - lacking :]}
    own = [row for row in rows if row.case.id not in added]
    yield from (Attachment(*file) for file in _official_files(report, own, passed_over).items())
