"""Measure how far systems' embeddings lie from a reference's: Fréchet distance, KAD and PRDC.

examples:
  music-eval compare-distributions embeddings.jsonl --reference-system real
  music-eval compare-distributions embeddings.jsonl --reference-system real --measures fad \\
      --gate 'frechet_embedding_distance<=0.3'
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
        help="JSON Lines from embed, a folder of .npy files, or stored statistics",
    )
    parser.add_argument(
        "--reference-system", required=True, metavar="NAME", help="the system to compare with"
    )
    parser.add_argument("--neighbors", type=positive_int, default=3, metavar="K", help="default: 3")
    parser.add_argument(
        "--bandwidth", type=positive_float, help="of KAD (default: from the reference)"
    )
    parser.add_argument("--model", help="which of fadtk's models to read, where there are several")
    parser.add_argument(
        "--measures",
        action="append",
        default=[],
        metavar="A,B",
        help="among fad, fad_interval, fad_infinity, kad, prdc, manifold and reference_floor "
        "(default: all)",
    )
    parser.add_argument(
        "--gate",
        action="append",
        default=[],
        help="such as 'frechet_embedding_distance<=0.3', for each system; repeatable",
    )
    delivery.add_output_folder(parser, "distribution-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.distributions.comparing import compare_distributions

    settings = {
        name: getattr(args, name) for name in ("neighbors", "bandwidth", "model", "measures")
    }
    report = compare_distributions(
        named_paths(args.inputs), args.reference_system, gates=args.gate, **settings
    )
    return delivery.deliver_document(report, args.output)
