"""The commands that measure cases and join shards."""

from __future__ import annotations

import re
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import note, say
from music_eval.core.text import listed_names
from music_eval.run.parameters import (
    REPORT_OUTPUT,
    SCORING,
    option_flag,
)

_SHORT_FORMS = ("silence_dbfs", "window_seconds", "minimum_dropout_seconds", "clip_threshold")


_LARGE_RUNS = (
    Parameter(
        "--passed",
        "FILE",
        "list the ids of the cases that did not fail, with one of each group of duplicates",
        is_path=True,
        in_python=False,
        group="output",
    ),
    Parameter(
        "--no-tables",
        "",
        "leave the tables of windows out of report.json",
        keyword="tables",
        value=False,
        group="output",
    ),
)


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise ValueError("must be I/N, such as 2/8")
    return int(match[1]), int(match[2])


def shard_parameter(meaning: str) -> Parameter:
    return Parameter("--shard", "I/N", meaning, type=_shard)


def _metric_names(lists: list[str]) -> str | list[str]:
    return lists[0] if len(lists) == 1 else listed_names(lists)


class Evaluate(Command):
    """Measure a manifest, or audio or chart files and folders, and judge the gates.

    examples:
      music-eval evaluate outputs/
      music-eval evaluate served/ --reference offline/ --gate 'pairwise.reference_nrmse<=0.01'
      music-eval evaluate manifest.jsonl --metrics integrity,clap_alignment --output report
      music-eval evaluate outputs/ --metrics distributions --reference-set real/
    """

    name, group = "evaluate", "Evaluate"
    summary = "measure a manifest, audio or charts, and judge the gates"
    function = late(".evaluation:evaluate")
    dry_run = late(".dry_run:dry_run")
    parameters = (
        Parameter(
            "source",
            "INPUT",
            "a manifest, or files, folders, Parquet files, tar shards and remote addresses",
            nargs="+",
        ),
        Parameter(
            "--reference",
            "DIR",
            "references, paired by relative name; an unmatched file fails",
            is_path=True,
        ),
        Parameter(
            "--reference-set",
            "PATH",
            "the audio, embeddings or statistics that set metrics, such as FAD, compare with",
            is_path=True,
        ),
        option_flag(
            "--corpus",
            "PATH",
            "an index from index-audio, or audio, in which to look for copied passages",
            "*.corpus",
            is_path=True,
        ),
        Parameter(
            "--metrics",
            "A,B",
            "metrics to run, by name or as MODULE:CLASS (default: those that apply and need no "
            "weights); repeatable",
            repeats=True,
            collect=_metric_names,
        ),
        Parameter(
            "--dry-run", "", "check the manifest, files and extras, and stop", in_python=False
        ),
        shard_parameter("evaluate part I (from 1) of N, for merge-reports"),
        Parameter("--run-id", "TEXT", "such as the commit; only shards with the same one merge"),
        *SCORING,
        *_LARGE_RUNS,
        *(
            option_flag(
                f"--{name.replace('_', '-')}",
                "X",
                f"integrity.{name}",
                f"*.{name}",
                group="short forms of --set",
            )
            for name in _SHORT_FORMS
        ),
    )

    def run(self, given: Keywords) -> Any:
        if given.pop("dry_run", False):
            say(self.dry_run(given))
            return True
        report = self.function(**given, command=self.line)
        if any(
            gate["function"]
            or report.head["metrics"].get(gate["path"].partition(".")[0], {}).get("of_set")
            for gate in report.head.get("shard", {}).get("gates", ())
        ):
            note(
                "music-eval: the gates of the whole run are judged by merge-reports, not by a shard"
            )
        return report


class MergeReports(Command):
    """Join the reports of `evaluate --shard I/N` into that of the whole run, and judge it.

    example:
      music-eval merge-reports shard-1 shard-2 shard-3 --output report
    """

    name, group = "merge-reports", "Evaluate"
    summary = "join the reports of a run's shards"
    function = late(".shards:merge_reports")
    parameters = (
        Parameter("shards", "REPORT", "each shard's report.json or folder", nargs="+"),
        *REPORT_OUTPUT,
        *_LARGE_RUNS,
    )

    def run(self, given: Keywords) -> Any:
        return self.function(**given, command=self.line)


COMMANDS = (
    Evaluate,
    MergeReports,
)
