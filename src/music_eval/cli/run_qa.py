"""Get replies from an endpoint, a local model or a Python function. Run it again to resume.

examples:
  music-eval run-qa prompts.jsonl --endpoint http://localhost:8000/v1 --model my-model
  music-eval run-qa prompts.jsonl --model Qwen/Qwen2.5-Omni-7B --control noise --output noise.jsonl
  music-eval run-qa prompts.jsonl --endpoint http://localhost:8000/v1 --model thinker --stream \\
      --max-tokens 4096 --extra-body '{"reasoning_effort": "low"}'
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

from music_eval.cli.arguments import (
    comma_list,
    non_negative_float,
    non_negative_int,
    positive_float,
    positive_int,
)
from music_eval.cli.terminal import ExitCode, note, say
from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.json_input import parse_json
from music_eval.core.rules import json_object

if TYPE_CHECKING:
    from music_eval.qa.asking import Responder


def _json_object(text: str) -> dict[str, Any]:
    try:
        return json_object(parse_json(text))
    except InputError as error:
        raise argparse.ArgumentTypeError(error.cause) from None


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompts", help="from prepare-qa")
    parser.add_argument("--model", help="the endpoint's model; else a Transformers id or folder")
    parser.add_argument(
        "--callable", metavar="MODULE:FUNCTION", help="a function from a Request to text"
    )
    parser.add_argument(
        "--output", default="qa-replies.jsonl", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument(
        "--official", metavar="FILE", help="also write the official prediction format"
    )
    parser.add_argument(
        "--tasks",
        action="extend",
        type=comma_list,
        default=[],
        metavar="A,B",
        help="only these tasks, or these domains of MMAU and MMAR, such as music",
    )
    parser.add_argument("--num-samples", type=positive_int, metavar="N", help="only the first N")
    parser.add_argument("--control", choices=("no-audio", "noise"), help="withhold the music")
    parser.add_argument(
        "--max-tokens",
        type=positive_int,
        metavar="N",
        help="default: what the tasks need; a rerun may raise it",
    )
    parser.add_argument(
        "--continue-on-error", action="store_true", help="count a failed row and go on"
    )
    parser.add_argument(
        "--preflight-only", action="store_true", help="check prompts, audio and model, and stop"
    )
    remote = parser.add_argument_group("endpoint")
    remote.add_argument(
        "--endpoint", metavar="URL", help="an OpenAI-compatible base URL; needs [qa]"
    )
    remote.add_argument(
        "--api-key-env",
        default="OPENAI_API_KEY",
        metavar="NAME",
        help="the variable that holds the key (default: %(default)s)",
    )
    remote.add_argument(
        "--audio-part",
        choices=("input_audio", "input_audio_url", "audio_url"),
        default="input_audio",
        help="how a message holds the audio; Alibaba wants input_audio_url (default: %(default)s)",
    )
    remote.add_argument(
        "--audio-encoding",
        choices=("auto", "mp3", "wav-16k"),
        default="auto",
        help="auto sends MP3 as it is and all else as WAV; the others are smaller",
    )
    remote.add_argument("--stream", action="store_true", help="ask for each reply as a stream")
    remote.add_argument(
        "--extra-body",
        type=_json_object,
        metavar="JSON",
        help="further fields of each request, such as reasoning_effort; null removes one",
    )
    remote.add_argument(
        "--quota-wait",
        type=non_negative_float,
        default=90.0,
        metavar="SECONDS",
        help="how long to wait while the server only answers 429 (default: 90)",
    )
    remote.add_argument("--temperature", type=non_negative_float, default=0.0, help="default: 0")
    remote.add_argument(
        "--concurrency", type=positive_int, metavar="N", help="calls at once (default: 4)"
    )
    remote.add_argument(
        "--timeout", type=positive_float, default=120.0, metavar="SECONDS", help="default: 120"
    )
    remote.add_argument(
        "--retries", type=non_negative_int, default=4, metavar="N", help="default: 4"
    )
    local = parser.add_argument_group("local model; needs [local-llm]")
    local.add_argument("--revision", help="a commit of the model")
    local.add_argument("--device-map", default="auto", help="default: auto")
    local.add_argument(
        "--dtype",
        choices=("auto", "float32", "float16", "bfloat16"),
        default="auto",
        help="default: auto",
    )
    local.add_argument("--batch-size", type=positive_int, default=1, metavar="N", help="default: 1")


def _responder(args: argparse.Namespace) -> Responder:
    from music_eval.asking.endpoint import Endpoint
    from music_eval.asking.local_model import LocalModel
    from music_eval.qa.asking import FunctionResponder

    if args.callable and not args.endpoint:
        module, _, name = args.callable.partition(":")
        sys.path.insert(0, os.getcwd())
        try:
            function = getattr(importlib.import_module(module), name)
        except Exception as error:
            raise UsageError(
                f"cannot load {quoted(args.callable)} as MODULE:FUNCTION: {error}"
            ) from None
        return FunctionResponder(function, args.model, args.concurrency or 1)
    if not args.model or args.callable:
        raise UsageError("give --model, with or without --endpoint; or give --callable")
    if args.endpoint:
        return Endpoint(
            args.endpoint,
            args.model,
            key_variable=args.api_key_env,
            audio_part=args.audio_part,
            temperature=args.temperature,
            concurrency=args.concurrency or 4,
            timeout_seconds=args.timeout,
            retries=args.retries,
            stream=args.stream,
            extra_body=args.extra_body,
            audio_encoding=args.audio_encoding,
            quota_wait_seconds=args.quota_wait,
        )
    return LocalModel(
        args.model,
        revision=args.revision,
        device_map=args.device_map,
        dtype=args.dtype,
        batch_size=args.batch_size,
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.asking.running import run_qa

    names = (
        "tasks",
        "num_samples",
        "control",
        "max_tokens",
        "continue_on_error",
        "preflight_only",
        "official",
    )
    done = run_qa(
        args.prompts,
        _responder(args),
        args.output,
        progress=True,
        **{n: getattr(args, n) for n in names},
    )
    if args.preflight_only:
        say(f"ready: {done.unasked} prompt(s) to ask, {done.resumed} saved; nothing was asked")
        return ExitCode.PASSED
    say(
        f"{done.answered} answered, {done.resumed} saved before, {len(done.errors)} failed, "
        f"{done.unasked} not asked: {args.output}"
    )
    for remark, count in done.notes.items():
        note(f"warn {count} reply(s): {remark}", "warn")
    for name, error in list(done.errors.items())[:10]:
        say(f"FAIL {name}: {error}", "bad")
    if done.errors:
        note("the same command asks the failed questions again", "warn")
    return ExitCode.FAILED if done.errors else ExitCode.PASSED
