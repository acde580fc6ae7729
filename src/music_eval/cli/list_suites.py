"""List the built-in prompt suites, one a line: name, a tab, description.

examples:
  music-eval list-suites
  music-eval list-suites --verbose
"""

from __future__ import annotations

import argparse

from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verbose", action="store_true", help="show each case's id and prompt")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.manifests.suites import list_suites

    for suite in list_suites():
        print(f"{suite.name}\t{suite.description}")  # `say` would escape the tab
        if args.verbose:
            width = max(len(case["id"]) for case in suite.cases)
            for case in suite.cases:
                say(f"  {case['id']:<{width}}  {case['prompt']}")
    return ExitCode.PASSED
