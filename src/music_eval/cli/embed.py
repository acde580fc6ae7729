"""Write embeddings of audio, for compare-distributions.

example:
  music-eval embed real=songs/ model=outputs/ --encoder clap --output embeddings.jsonl
  music-eval compare-distributions embeddings.jsonl --reference-system real
"""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from music_eval.cli import run_options
from music_eval.cli.arguments import named_paths
from music_eval.cli.terminal import ExitCode, note, say
from music_eval.core.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="NAME=FOLDER", help="folders of audio, or manifests"
    )
    parser.add_argument(
        "--encoder",
        default="clap",
        help="clap (default), muq, audiobox, fadtk-vggish and its like, or a plugin's",
    )
    parser.add_argument(
        "--pooling",
        choices=("mean", "window"),
        help="one vector a clip, or one a window (default: the encoder's own)",
    )
    parser.add_argument(
        "--output", default="embeddings.jsonl", metavar="FILE", help="default: %(default)s"
    )
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.distributions.embedding import embed

    systems = {name.removesuffix(".jsonl"): path for name, path in named_paths(args.inputs).items()}
    output = (
        Path(args.output, "embeddings.jsonl") if os.path.isdir(args.output) else Path(args.output)
    )
    if output.resolve() in (Path(path).resolve() for path in systems.values()):
        raise UsageError(f"--output {output} would replace an input; choose another")
    execution = run_options.execution_options(args, output.parent)
    options = run_options.metric_options(args)
    if args.pooling:
        options.setdefault("pooling", args.pooling)
    embedded = embed(systems, args.encoder, options=options, output=output, **execution)
    failures = embedded.failures
    done = len(embedded.report.results) - len(failures)
    say(f"embedded {done} file(s), {len(failures)} failed" + f": {output}" * bool(done))
    for name, reason in list(failures.items())[:20]:
        say(f"FAIL {name}: {reason}", "bad")
    for file in embedded.report.head["skipped"]:
        note(f"music-eval: skipped {file['path']}: {file['reason']}")
    return ExitCode.FAILED if failures else ExitCode.PASSED
