"""Damage cases on purpose, at three doses, and see which measures notice.

examples:
  music-eval audit-metrics songs/ --output audit
  music-eval audit-metrics manifest.jsonl --metrics integrity --probes clipping \\
      --expect clipping:integrity.clipped_sample_ratio
"""

from __future__ import annotations

import argparse
from pathlib import Path

from music_eval.cli import delivery, run_options
from music_eval.cli.terminal import ExitCode, say
from music_eval.core.extras import check_installed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a manifest, or files and folders"
    )
    parser.add_argument("--reference", metavar="DIR", help="as for evaluate")
    parser.add_argument(
        "--metrics", action="extend", nargs="+", metavar="A,B", help="default: as for evaluate"
    )
    parser.add_argument(
        "--probes",
        action="extend",
        nargs="+",
        metavar="A,B",
        help="default: every built-in one that fits",
    )
    parser.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="PROBE:PATH",
        help="exit 1 unless this measure responds",
    )
    parser.add_argument(
        "--keep", action="store_true", help="keep the damaged files, in damaged/ of the output"
    )
    parser.add_argument(
        "--figures",
        nargs="?",
        const="svg",
        choices=("svg", "pdf"),
        help="also write figures; needs [plots]",
    )
    delivery.add_output_folder(parser, "music-eval-audit")
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.audit.auditing import audit_metrics
    from music_eval.audit.figures import write_figures

    if args.figures:
        check_installed("matplotlib", "plots", "--figures")
    audit = audit_metrics(
        args.inputs,
        reference=args.reference,
        metrics=args.metrics and ",".join(args.metrics),
        probes=args.probes and ",".join(args.probes),
        options=run_options.metric_options(args),
        expect=args.expect,
        keep=Path(args.output, "damaged") if args.keep else None,
        **run_options.execution_options(args),
    )
    code = delivery.deliver_document(audit, args.output)
    if args.figures:
        folder = Path(args.output, "figures")
        say(f"wrote {len(write_figures(audit.data, folder, args.figures))} figure(s) to {folder}")
    return code
