"""Write a project file with limits that all the music of a report passes, with a margin.

example:
  music-eval evaluate outputs/ --output accepted
  music-eval init-gates accepted
"""

from __future__ import annotations

import argparse
import os

from music_eval.cli.arguments import refuse_to_overwrite
from music_eval.cli.terminal import ExitCode, note, say
from music_eval.core.errors import UsageError
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.project_file import FILE_NAME


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "report", metavar="REPORT", help="the report.json of music that you accept, or its folder"
    )
    parser.add_argument(
        "--output", default=FILE_NAME, metavar="FILE", help="file to write (default: %(default)s)"
    )
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.reports.loading import report_file
    from music_eval.start.proposed_gates import init_gates

    output = os.path.join(args.output, FILE_NAME) if os.path.isdir(args.output) else args.output
    if os.path.basename(output) == "pyproject.toml":
        raise UsageError(
            "init-gates does not edit pyproject.toml; write another file, and copy its table "
            "there as [tool.music-eval.evaluate]"
        )
    refuse_to_replace_inputs([output], [report_file(args.report)])
    refuse_to_overwrite(output, args.force)
    proposed = init_gates(args.report, output=output, force=args.force)
    say(f"wrote {len(proposed.gates)} gate(s): {output}")
    for gate in proposed.gates:
        say(f"  {gate}")
    for text in proposed.warnings:
        note(f"warn {text}", "warn")
    return ExitCode.PASSED
