"""The commands that prepare questions, ask a model and score its replies."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError
from music_eval.core.late import late, users_code
from music_eval.core.outputs import refuse_to_overwrite
from music_eval.core.terminal import note, say
from music_eval.core.text import listed_names
from music_eval.core.value_types import (
    integer,
    json_argument,
    non_negative_float,
    non_negative_int,
    positive_float,
    positive_int,
)
from music_eval.core.wording import counted
from music_eval.run.parameters import JOBS, PROGRESS, SCORING, option_flag

_LOCAL = "local model; needs [local-llm]"
_TASKS = Parameter(
    "--tasks",
    "A,B",
    "only these tasks, or these domains of MMAU and MMAR, such as music",
    collect=listed_names,
    repeats=True,
)


class ScoreQa(Command):
    """Score replies to MuChoMusic, MusTBench, MMAU or MMAR, officially and by our reading.

    examples:
      music-eval score-qa predictions.json --output qa-report
      music-eval score-qa replies.jsonl --benchmark-table table.parquet --clap
    """

    name, group = "score-qa", "Evaluate"
    summary = "score answers to music questions, officially and by our reading"
    function = late(".scoring:score_qa")
    parameters = (
        Parameter(
            "predictions", "predictions", "an official prediction file, or a manifest with replies"
        ),
        Parameter(
            "--benchmark-table", "FILE", "count its rows that have no prediction", is_path=True
        ),
        Parameter("--clap", "", "add qa_clapscore for descriptions; needs [clap]"),
        Parameter(
            "--audio-root", "DIR", "where --clap finds an official file's tracks", is_path=True
        ),
        option_flag(
            "--hit-tolerance-seconds",
            "X",
            "how far a time may be off (default: 3)",
            "qa.hit_tolerance_seconds",
        ),
        *(replace(own, default=None) if own is JOBS else own for own in SCORING),
    )

    def run(self, given: Keywords) -> Any:
        if given.get("clap"):
            given.setdefault("jobs", JOBS.default())
        else:  # reading a reply costs less than storing it or sending it to a worker
            given.setdefault("cache", False)
        return self.function(**given, command=self.line)


class PrepareQa(Command):
    """Write prompts from the table of MuChoMusic, MusTBench, MMAU or MMAR, for run-qa.

    examples:
      music-eval prepare-qa muchomusic.csv --audio-root data --orders cyclic --output prompts.jsonl
      music-eval prepare-qa mustbench.parquet --audio-root audio --tasks TSG,MTR
      music-eval prepare-qa mmau-test-mini.json --audio-root . --tasks music
    """

    name, group = "prepare-qa", "Ask models"
    summary = "write prompts from a benchmark table"
    function = late(".asking.prompts:prepare_qa")
    parameters = (
        Parameter("table", "table", "the benchmark's CSV, Parquet or JSON table"),
        Parameter(
            "--output",
            "FILE",
            "default: qa-prompts.jsonl",
            is_path=True,
            default="qa-prompts.jsonl",
        ),
        Parameter("--force", "", "replace existing files"),
        Parameter("--audio-root", "DIR", "the audio, in the benchmark's layout", is_path=True),
        Parameter("--allow-missing-audio", "", "keep rows whose audio is absent"),
        Parameter(
            "--seed", "SEED", "of the option order (default: 0)", type=integer, group="MuChoMusic"
        ),
        Parameter(
            "--orders",
            "",
            "cyclic asks each question once per rotation of its options",
            choices=("shuffled", "cyclic"),
            group="MuChoMusic",
        ),
        Parameter(
            "--distractors",
            "1,2,3",
            "which distractors to show",
            group="MuChoMusic",
            type=lambda text: list(map(positive_int, listed_names(text))),
        ),
        Parameter(
            "--example",
            "TEXT",
            "an in-context example, in which \\n is a line break",
            repeats=True,
            group="MuChoMusic",
            keyword="examples",
            type=lambda text: text.replace("\\n", "\n"),
        ),
        Parameter(
            "--official",
            "FILE",
            "also write the official input format",
            is_path=True,
            group="MuChoMusic",
        ),
        _TASKS,
    )

    def run(self, given: Keywords) -> Any:
        force = given.pop("force", False)
        for target in filter(None, (given["output"], given.get("official"))):
            refuse_to_overwrite(target, force)
        say(f"wrote {counted(len(self.function(**given)), 'prompt')} to {given['output']}")


class CollectQaAudio(Command):
    """Gather MusTBench's tracks from local copies of MTG-Jamendo and Slakh2100.

    example:
      music-eval collect-qa-audio table.parquet --jamendo-root mtg --slakh-root slakh --output audio
    """

    name, group = "collect-qa-audio", "Ask models"
    summary = "gather a benchmark's tracks from local data sets"
    function = late(".asking.collecting:collect_qa_audio")
    parameters = (
        Parameter("table", "table", "MusTBench's table"),
        Parameter("--output", "DIR", "one flat folder of tracks", is_path=True, required=True),
        Parameter("--jamendo-root", "DIR", "MTG-Jamendo", is_path=True),
        Parameter("--slakh-root", "DIR", "Slakh2100", is_path=True),
        Parameter("--overwrite", "", "replace files that differ"),
        Parameter("--allow-extra-audio", "", "accept other audio in the output"),
        Parameter("--dry-run", "", "only check"),
    )

    def run(self, given: Keywords) -> Any:
        found, verb = self.function(**given), "would copy" if given.get("dry_run") else "copied"
        done = f"{verb} {counted(len(found.copied), 'track')} to {given['output']}"
        say(f"{done}; {len(found.skipped)} already there")


class RunQa(Command):
    """Get replies from an endpoint, a local model or a Python function. Run it again to resume.

    examples:
      music-eval run-qa prompts.jsonl --endpoint http://localhost:8000/v1 --model my-model
      music-eval run-qa prompts.jsonl --model Qwen/Qwen2.5-Omni-7B --control noise \\
          --output noise.jsonl
      music-eval run-qa prompts.jsonl --endpoint http://localhost:8000/v1 --model thinker \\
          --stream --max-tokens 4096 --extra-body '{"reasoning_effort": "low"}'
    """

    name, group = "run-qa", "Ask models"
    summary = "get replies from an endpoint or a local model"
    function = late(".asking.running:run_qa")
    parameters = (
        Parameter("prompts", "prompts", "from prepare-qa"),
        Parameter("--model", "MODEL", "the endpoint's model; else a Transformers id or folder"),
        Parameter("--callable", "MODULE:FUNCTION", "a function from a Request to text"),
        Parameter(
            "--output",
            "FILE",
            "default: qa-replies.jsonl",
            is_path=True,
            default="qa-replies.jsonl",
        ),
        Parameter("--official", "FILE", "also write the official prediction format", is_path=True),
        Parameter("--num-samples", "N", "only the first N", type=positive_int),
        Parameter("--control", "", "withhold the music", choices=("no-audio", "noise")),
        Parameter(
            "--max-tokens",
            "N",
            "default: what the tasks need; a rerun may raise it",
            type=positive_int,
        ),
        Parameter("--continue-on-error", "", "count a failed row and go on"),
        Parameter("--preflight-only", "", "check prompts, audio and model, and stop"),
        Parameter(
            "--endpoint", "URL", "an OpenAI-compatible base URL; needs [qa]", group="endpoint"
        ),
        Parameter(
            "--api-key-env",
            "NAME",
            "the variable that holds the key (default: OPENAI_API_KEY)",
            group="endpoint",
            keyword="key_variable",
        ),
        Parameter(
            "--audio-part",
            "",
            "how a message holds the audio; Alibaba wants input_audio_url (default: input_audio)",
            choices=("input_audio", "input_audio_url", "audio_url"),
            group="endpoint",
        ),
        Parameter(
            "--audio-encoding",
            "",
            "auto sends MP3 as it is and all else as WAV; the others are smaller",
            choices=("auto", "mp3", "wav-16k"),
            group="endpoint",
        ),
        Parameter("--stream", "", "ask for each reply as a stream", group="endpoint"),
        Parameter(
            "--extra-body",
            "JSON",
            "further fields of each request, such as reasoning_effort; null removes one",
            group="endpoint",
            type=json_argument,
        ),
        Parameter(
            "--quota-wait",
            "SECONDS",
            "how long to wait while the server only answers 429 (default: 90)",
            type=non_negative_float,
            group="endpoint",
            keyword="quota_wait_seconds",
        ),
        Parameter(
            "--temperature", "TEMPERATURE", "default: 0", type=non_negative_float, group="endpoint"
        ),
        Parameter(
            "--concurrency", "N", "calls at once (default: 4)", type=positive_int, group="endpoint"
        ),
        Parameter(
            "--timeout",
            "SECONDS",
            "default: 120",
            type=positive_float,
            group="endpoint",
            keyword="timeout_seconds",
        ),
        Parameter("--retries", "N", "default: 4", type=non_negative_int, group="endpoint"),
        Parameter(
            "--revision",
            "REVISION",
            "a commit of the model",
            group=_LOCAL,
        ),
        Parameter("--device-map", "DEVICE_MAP", "default: auto", group=_LOCAL),
        Parameter(
            "--dtype",
            "",
            "default: auto",
            choices=("auto", "float32", "float16", "bfloat16"),
            group=_LOCAL,
        ),
        Parameter(
            "--batch-size",
            "N",
            "default: 1",
            type=positive_int,
            group=_LOCAL,
        ),
        _TASKS,
        PROGRESS,
    )

    def run(self, given: Keywords) -> Any:
        model = self._model(given)
        done = self.function(model=model, **given)
        if given.get("preflight_only"):
            say(
                f"ready: {counted(done.unasked, 'prompt')} to ask, {done.resumed} saved; "
                "nothing was asked"
            )
            return True
        say(
            f"{done.answered} answered, {done.resumed} saved before, {len(done.errors)} failed, "
            f"{done.unasked} not asked: {given['output']}"
        )
        for remark, count in done.notes.items():
            note(f"warn {counted(count, 'reply')}: {remark}", "warn")
        for name, error in list(done.errors.items())[:10]:
            say(f"FAIL {name}: {error}", "bad")
        if done.errors:
            note("the same command asks the failed questions again", "warn")
        return not done.errors

    def _model(self, given: Keywords) -> Any:
        """Take the keywords that describe the model out of `given`, and return that model."""
        from music_eval.kinds.questions.asking.endpoint import Endpoint
        from music_eval.kinds.questions.asking.local_model import LocalModel
        from music_eval.kinds.questions.request import FunctionResponder

        present = [own for own in self.parameters if own.python_name in given]
        remote, local = (
            {p.python_name: given.pop(p.python_name) for p in present if p.group == group}
            for group in ("endpoint", _LOCAL)
        )
        name, function = given.pop("model", None), given.pop("callable", None)
        address = remote.pop("endpoint", None)
        if function and not address:
            return FunctionResponder(users_code(function), name, remote.get("concurrency", 1))
        if not name or function:
            raise UsageError("give --model, with or without --endpoint; or give --callable")
        return Endpoint(address, name, **remote) if address else LocalModel(name, **local)
