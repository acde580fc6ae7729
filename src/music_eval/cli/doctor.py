"""Show which extras, decoders, devices and cached models work here, and how to get the rest.

example:
  music-eval doctor
"""

from __future__ import annotations

import argparse
import itertools
import json
import platform

from music_eval.cli.terminal import ExitCode, say
from music_eval.core.version import VERSION


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> ExitCode:
    import numpy

    from music_eval.start.doctor import diagnose

    found = diagnose()
    if args.json:
        print(json.dumps(list(map(vars, found)), indent=2))
        return ExitCode.PASSED
    say(f"music-eval {VERSION}, Python {platform.python_version()}, numpy {numpy.__version__}")
    for group, members in itertools.groupby(found, key=lambda item: item.group):
        listed = list(members)
        width = max(len(item.name) for item in listed)
        say("")
        say(f"{group}:")
        for item in listed:
            tone = {"ok": "good", "broken": "bad"}.get(item.state)
            say(f"  {item.name:<{width}}  {item.state:<6}  {item.detail}".rstrip(), tone)
    return ExitCode.PASSED
