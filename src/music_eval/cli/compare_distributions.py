"""Measure how far systems' embeddings lie from a reference's: Fréchet distance, KAD and PRDC.

examples:
  music-eval compare-distributions embeddings.jsonl --reference-system real
  music-eval compare-distributions real=fma_pop.npz model=outputs/ --reference-system real \\
      --model clap-laion-music
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import named_paths, positive_float, positive_int
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="[NAME=]PATH",
        help="JSON Lines from embed, a folder of .npy files, or .npz statistics",
    )
    parser.add_argument("--reference-system", required=True, metavar="NAME")
    parser.add_argument("--neighbors", type=positive_int, default=3, metavar="K", help="default: 3")
    parser.add_argument(
        "--bandwidth", type=positive_float, help="of KAD (default: from the reference)"
    )
    parser.add_argument("--model", help="which of fadtk's models to read, where there are several")
    delivery.add_output_folder(parser, "distribution-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.workflows.distributions.comparing import compare_distributions

    settings = {name: getattr(args, name) for name in ("neighbors", "bandwidth", "model")}
    report = compare_distributions(named_paths(args.inputs), args.reference_system, **settings)
    return delivery.deliver_document(report, args.output)
