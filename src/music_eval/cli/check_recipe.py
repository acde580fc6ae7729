"""Check that your weights give fadtk's published score on its 23 sample clips, within its 5 %.

It fetches the weights, and fadtk's wheel for the clips and statistics, unless you name your copies.

examples:
  music-eval check-recipe fadtk-vggish
  music-eval check-recipe fadtk-clap-laion-music --checkpoint music.pt --fadtk fadtk/
"""

from __future__ import annotations

import argparse

from music_eval.cli.arguments import positive_int
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "encoder", help="fadtk-vggish, fadtk-clap-laion-music or fadtk-clap-laion-audio"
    )
    parser.add_argument(
        "--checkpoint", metavar="WEIGHTS", help="a file, address or hub id (default: the encoder's)"
    )
    parser.add_argument(
        "--fadtk",
        metavar="PATH",
        help="fadtk's wheel or folder (default: an installed fadtk, or else pip fetches the wheel)",
    )
    parser.add_argument("--device", default="auto", help="where the model runs (default: auto)")
    parser.add_argument(
        "--jobs", type=positive_int, metavar="N", help="worker processes (default: the cores)"
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.distributions.recipe_check import TOLERANCE, check_recipe
    from music_eval.run.machine import available_cores

    found = check_recipe(
        args.encoder,
        checkpoint=args.checkpoint,
        fadtk=args.fadtk,
        device=args.device,
        jobs=args.jobs or available_cores(),
        progress=True,
    )
    say(
        f"{found.encoder}: FAD {found.measured:.4f} against the published {found.published:.4f} "
        f"({found.deviation:+.2%}; {TOLERANCE:.0%} is allowed)"
    )
    if found.passed:
        say("PASS: these weights reproduce fadtk's score", "good")
        return ExitCode.PASSED
    say("FAIL: distances from these weights do not compare with fadtk's", "bad")
    return ExitCode.FAILED
