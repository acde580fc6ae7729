"""The command that runs the model under test."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import note, say
from music_eval.core.text import StrPath
from music_eval.core.value_types import (
    integer,
    json_argument,
    non_negative_int,
    positive_float,
    positive_int,
)
from music_eval.core.wording import counted
from music_eval.run.parameters import PROGRESS

_MOST_LISTED = 10
_model = partial(Parameter, group="the model; give one")
_cases = partial(Parameter, group="cases")
_running = partial(Parameter, group="running")
_server = partial(Parameter, group="endpoint; needs [endpoint]")


class Generate(Command):
    """Run a model on each prompt, time it, and write the audio with a manifest for `evaluate`.

    A placeholder such as {prompt} stands for any field of a case, and stays one argument.

    examples:
      music-eval generate suite.jsonl --command 'python infer.py --text {prompt} --out {audio}'
      music-eval generate prompts.csv --seeds 1 2 --function my_model:generate --check-seed
      music-eval generate suite.jsonl --endpoint http://localhost:8091 --api vllm-omni
    """

    name, group = "generate", "Ask models"
    summary = "run a command, function or endpoint on prompts, and time it"
    function = late(".running:generate_takes")
    parameters = (
        Parameter("prompts", "PROMPTS", "a suite, a manifest, a table, or one prompt a line"),
        Parameter("--output", "DIR", "default: takes", is_path=True, default="takes"),
        _model("--command", "TEXT", "a program that writes {audio}; no shell is used"),
        _model("--function", "MODULE:NAME", "returns (samples, rate), or yields such chunks"),
        _model("--endpoint", "URL", "a server; add --api or --body"),
        _cases("--seeds", "N", "make each prompt with each seed", type=integer, nargs="+"),
        _cases("--duration-seconds", "S", "the length to ask for and gate", type=positive_float),
        _cases("--id-column", "NAME", "a table's column of ids"),
        _cases("--prompt-column", "NAME", "a table's column of prompts"),
        _cases("--reference", "DIR", "an earlier --output to compare each take with", is_path=True),
        _running("--concurrency", "N", "takes at once (default: 1)", type=positive_int),
        _running("--warm-up", "N", "uncounted takes at first (default: 1)", type=non_negative_int),
        _running(
            "--timeout",
            "SECONDS",
            "for one attempt (default: 600)",
            type=positive_float,
            keyword="timeout_seconds",
        ),
        _running("--retries", "N", "default: 2 for an endpoint, else 0", type=non_negative_int),
        _running("--check-seed", "", "make each take twice, and check that its seed is honoured"),
        _running("--run-id", "ID", "the model's version, such as a commit; its takes are kept"),
        _running("--force", "", "replace files in the output that generate did not write"),
        _running(
            "--continue-on-error",
            "",
            "exit 0 although a take failed, and leave the verdict to evaluate",
            in_python=False,
        ),
        _server("--api", "", "the server's API", choices=("vllm-omni", "speech", "ace-step")),
        _server("--model", "NAME", "the server's name for the model"),
        _server(
            "--body",
            "JSON",
            "the request, or what to add to that of --api; null removes a key",
            type=json_argument,
        ),
        _server("--reply-audio", "PATH", "where a JSON reply holds the audio, such as data.audio"),
        _server("--stream", "", "take the audio as it is made, and time its chunks"),
        _server("--pcm-rate", "HZ", "of raw samples", type=positive_int, keyword="pcm_rate_hz"),
        _server("--pcm-channels", "N", "of raw samples", type=positive_int),
        _server("--api-key-env", "NAME", "the variable that holds the key", keyword="key_variable"),
        _server("--key-header", "NAME", "the header for the key, in place of a bearer token"),
        PROGRESS,
    )

    @classmethod
    def set_aside(cls, output: StrPath, inputs: Iterable[StrPath]) -> None:
        from music_eval.generate.folder import TakeFolder

        TakeFolder(Path(output), None, force=False).set_aside(inputs)

    @classmethod
    def displaced_by(cls, given: Keywords) -> Iterable[str]:
        groups = [_model.keywords["group"]]
        ways = (own.python_name for own in cls.parameters if own.group in groups)
        if all(given.get(way) is None for way in ways):
            return ()
        groups += [] if given.get("endpoint") else [_server.keywords["group"]]
        return [own.python_name for own in cls.parameters if own.group in groups]

    def run(self, given: Keywords) -> bool:
        is_lenient = given.pop("continue_on_error", False)
        done = self.function(**given)
        for name, cause in list(done.failures.items())[:_MOST_LISTED]:
            say(f"FAIL {name}: {cause}", "bad")
        kept = f", kept {done.kept} from before" if done.kept else ""
        failed = f", and {len(done.failures)} failed" if done.failures else ""
        say(f"made {counted(done.made, 'take')}{kept}{failed}")
        note(f"next: music-eval evaluate {done.manifest}")
        return is_lenient or not done.failures


COMMANDS = (Generate,)
