"""Write a ladder of ever noisier copies of audio files, with its manifest.

example:
  music-eval prepare-fidelity-perturbations a.wav b.wav --output ladder
  music-eval evaluate ladder/manifest.jsonl --output ladder-report
  music-eval analyze-metric-ordering ladder-report
"""

from __future__ import annotations

import argparse

from music_eval.cli.arguments import non_negative_float, non_negative_int
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="audio files")
    parser.add_argument("--output", required=True, metavar="DIR", help="a new folder")
    parser.add_argument("--seed", type=non_negative_int, default=20260906, help="fixes the noise")
    parser.add_argument(
        "--sigmas",
        nargs="+",
        type=non_negative_float,
        metavar="X",
        help="noise levels at full scale 1 (default: 0 to 0.2 in 11 steps)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.audit.ladder import SIGMAS, prepare_fidelity_perturbations

    cases = prepare_fidelity_perturbations(
        args.sources, args.output, seed=args.seed, sigmas=args.sigmas or SIGMAS
    )
    say(f"wrote {len(cases)} perturbation case(s) to {args.output}")
    return ExitCode.PASSED
