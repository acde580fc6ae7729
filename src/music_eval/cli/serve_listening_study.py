"""Serve a study, and save every answer as it comes. Ctrl-C stops it.

examples:
  music-eval serve-listening-study study
  music-eval serve-listening-study study --host 0.0.0.0 --token SECRET --completion-code C1A2B3
"""

from __future__ import annotations

import argparse
from urllib.parse import quote

from music_eval.cli.arguments import non_negative_int, positive_float
from music_eval.cli.terminal import ExitCode, note, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", help="from init-listening-study")
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument(
        "--port", type=non_negative_int, default=8000, help="default: 8000; 0 picks a free one"
    )
    parser.add_argument("--token", help="admit only links that carry ?token=TOKEN")
    parser.add_argument(
        "--completion-code", metavar="CODE", help="shown to a rater who has finished"
    )
    parser.add_argument(
        "--rate-limit",
        type=positive_float,
        default=300.0,
        metavar="N",
        help="requests a second from one address (default: 300)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.listening.server import serve_listening_study

    def announce(url: str) -> None:
        say(f"listening study: {url}" + (f"?token={quote(args.token)}" if args.token else ""))
        if not args.token and args.host not in ("127.0.0.1", "localhost", "::1"):
            note(
                "music-eval: anyone who can reach this address can answer; consider --token", "warn"
            )

    serve_listening_study(
        args.directory,
        host=args.host,
        port=args.port,
        announce=announce,
        notify=lambda news: note(f"music-eval: {news}"),
        token=args.token,
        completion_code=args.completion_code,
        requests_per_second=args.rate_limit,
    )
    return ExitCode.PASSED
