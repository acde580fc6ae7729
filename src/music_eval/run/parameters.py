"""The parameters that several commands share."""

from __future__ import annotations

from functools import partial
from typing import Any

from music_eval.core.command import OPTIONS, OutputFolder, Parameter
from music_eval.core.late import resolve
from music_eval.core.value_types import assignments, positive_float, positive_int


def output_folder(default: str) -> Parameter:
    meaning = f"folder to write (default: {default})"
    return OutputFolder("--output", "DIR", meaning, is_path=True, default=default, group="output")


def option_flag(name: str, metavar: str, meaning: str, option: str, **more: Any) -> Parameter:
    """Return a flag that is short for ``--set OPTION=…``."""
    return Parameter(name, metavar, meaning, keyword=OPTIONS, collect=lambda v: {option: v}, **more)


_output = partial(Parameter, group="output")
_delivery = partial(_output, in_python=False)
_check = partial(Parameter, repeats=True, adds_up=True, group="gates and levels of findings")
_execution = partial(Parameter, group="execution")

EMBED_AUDIO = _output(
    "--embed-audio", "", "put excerpts into report.html, so that it plays without the files"
)
CI_FILES = (
    _delivery("--junit", "FILE", "also write JUnit XML", is_path=True),
    _delivery("--csv", "FILE", "also write the rows as CSV", is_path=True),
    _delivery("--parquet", "FILE", "also write the rows as Parquet; needs [data]", is_path=True),
    _delivery("--github", "", "print annotations and add to the step summary"),
)
REPORT_OUTPUT = (
    output_folder("music-eval-report"),
    EMBED_AUDIO,
    _delivery(
        "--keep-audio",
        "",
        "copy the audio beside the report, so that a later comparison can play it",
    ),
    _output("--fail-on-warning", "", "fail on a warning too, about a case or the whole run"),
    *CI_FILES,
)
CHECKS = (
    _check(
        "--gate",
        "GATE",
        "'PATH>=X' for each case or for a set measure; 'mean(PATH)>=X', or median, min, max "
        "or p95, for the run; repeatable",
        keyword="gates",
    ),
    _check("--gate-by", "LABEL", "also hold each value of this label to the gates of the run"),
    _check("--warn", "CODE", "turn this notice to a warning; repeatable"),
    _check("--ignore", "CODE", "turn this warning to a notice; repeatable"),
)
METRIC_OPTIONS = (
    option_flag(
        "--device",
        "DEVICE",
        "where learned models run: auto, cpu, mps, cuda (every GPU) or a list such as "
        "cuda:0,cuda:2",
        "*.device",
        group="metric options",
    ),
    option_flag(
        "--calibration",
        "FILE",
        "a file from calibrate-charts",
        "*.calibration",
        is_path=True,
        group="metric options",
    ),
    Parameter(
        "--set",
        "METRIC.OPTION=VALUE",
        "set an option; list-metrics --verbose shows them",
        keyword=OPTIONS,
        repeats=True,
        collect=assignments,
        group="metric options",
    ),
)
JOBS = _execution(
    "--jobs",
    "N",
    "worker processes (default: the cores available)",
    positive_int,
    default=lambda: resolve("music_eval.run.machine:available_cores")(),
)
PROGRESS = _execution("--progress", "", "show how far a long run has come", default=True)
EXECUTION = (
    JOBS,
    _execution(
        "--timeout",
        "SECONDS",
        "fail a case whose metric takes longer (default: no limit)",
        positive_float,
    ),
    _execution(
        "--cache", "DIR", "keep results here (default: .cache in the output folder)", is_path=True
    ),
    _execution(
        "--no-cache", "", "measure everything, and store nothing", keyword="cache", value=False
    ),
    _execution("--scheduler", "ADDRESS", "run on this Dask scheduler; needs [cluster]"),
    PROGRESS,
)
# Those of `evaluate` that a command which gathers its own cases passes on.
SCORING = (*REPORT_OUTPUT, *CHECKS, *METRIC_OPTIONS, *EXECUTION)


def scoring_parameters(output: str) -> tuple[Parameter, ...]:
    """Return the parameters that a `Command` which gathers cases passes on to `evaluate`.

    They are those for gates, findings, options, workers, the cache and CI. With them, the last
    run's verdict is also set aside before the command starts.

    Parameters
    ----------
    output : the folder that the command line writes by default

    Returns
    -------
    The declarations, to stand among the command's `parameters`.

    Raises
    ------
    UsageError : when the command is given a value that one of them refuses
    """
    return tuple(output_folder(output) if isinstance(p, OutputFolder) else p for p in SCORING)
