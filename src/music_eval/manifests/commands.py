"""The commands that write manifests."""

from __future__ import annotations

from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError
from music_eval.core.files import write_records
from music_eval.core.late import late
from music_eval.core.outputs import refuse_to_overwrite
from music_eval.core.terminal import note, say
from music_eval.core.value_types import integer, named_paths, positive_float, positive_int
from music_eval.core.wording import counted, with_verb
from music_eval.kinds.annotations.kind import TASKS

_SUITE = (
    Parameter("output", "OUTPUT", "the manifest to write"),
    Parameter(
        "--suite",
        "NAME|FILE",
        "a built-in suite or your own file (default: generative-music-v1)",
        is_path=True,
    ),
    Parameter(
        "--seeds",
        "N",
        "the seeds to generate each prompt with (default: 9 17)",
        type=integer,
        nargs="+",
    ),
    Parameter("--case-ids", "ID", "only these prompts, in this order", nargs="+"),
    Parameter(
        "--audio-directory",
        "DIR",
        "where you will put the audio, relative to the manifest (default: outputs)",
        is_path=True,
    ),
    Parameter("--sample-rate", "HZ", "gate on this rate", type=positive_int),
    Parameter("--channels", "N", "gate on this count", type=positive_int),
    Parameter("--force", "", "replace an existing manifest"),
)


def _write_rows(command: Command, given: Keywords, what: str) -> None:
    refuse_to_overwrite(output := given.pop("output"), given.pop("force", False))
    write_records(output, rows := command.function(**given))
    say(f"wrote {counted(len(rows), what)} to {output}")


class InitManifest(Command):
    """Write a manifest from folders of outputs, their references and a table of prompts.

    examples:
      music-eval init-manifest --system old=out/v1 --system new=out/v2 --prompts prompts.csv
      music-eval init-manifest --system model=out --pattern '{id}_seed{seed}.*' \\
          --prompts prompts.csv
      music-eval init-manifest --task beat --system tracker=estimates --reference annotations
    """

    name, group = "init-manifest", "Start"
    summary = "write a manifest from folders and a table of prompts"
    function = late(".builder:build_manifest")
    parameters = (
        Parameter("table", "CSV", "the same as --prompts", nargs="?"),
        Parameter(
            "--system",
            "NAME=DIR",
            "a folder of outputs; repeatable",
            is_path=True,
            repeats=True,
            required=True,
            keyword="systems",
            collect=named_paths,
        ),
        Parameter("--reference", "DIR", "references, paired by name", is_path=True),
        Parameter(
            "--guide",
            "FIELD=DIR",
            "files to follow, paired by name: melody, beats, dynamics, chords, accompanies or "
            "original; repeatable",
            is_path=True,
            repeats=True,
            keyword="guides",
            collect=named_paths,
        ),
        Parameter(
            "--prompts",
            "CSV",
            "a CSV or JSON Lines table; columns that are no manifest field become labels",
            is_path=True,
        ),
        Parameter("--id-column", "NAME", "the table's column that pairs rows with files"),
        Parameter("--prompt-column", "NAME", "the table's column of prompts"),
        Parameter(
            "--pattern",
            "PATTERN",
            "file names, such as '{id}_seed{seed}.*'; other fields become labels",
        ),
        Parameter("--task", "", "the files are annotations for this MIR task", choices=TASKS),
        Parameter(
            "--output", "FILE", "default: manifest.jsonl", is_path=True, default="manifest.jsonl"
        ),
        Parameter("--force", "", "replace an existing manifest"),
    )

    def run(self, given: Keywords) -> Any:
        from music_eval.manifests.builder import ManifestBuilder

        if "table" in given and "prompts" in given:
            raise UsageError("give the table of prompts once")
        table, output = given.pop("table", None) or given.pop("prompts", None), given["output"]
        refuse_to_overwrite(output, given.pop("force", False))
        built = ManifestBuilder(**given, prompts=table).build()
        say(f"wrote {counted(len(built.records), 'case')} to {output}")
        for heading, role in built.column_roles.items():
            say(f"column {heading}: {role}")
        if absent := built.absent_files:
            files = with_verb(len(absent), "file", "is", "are")
            note(f"music-eval: {files} absent and will fail, first {absent[0]}", "warn")


class ListSuites(Command):
    """List the built-in prompt suites, one a line: name, a tab, description.

    examples:
      music-eval list-suites
      music-eval list-suites --verbose
    """

    name, group = "list-suites", "Ask models"
    summary = "list the prompt suites"
    function = late(".suites:list_suites")
    parameters = (Parameter("--verbose", "", "show each case's id and prompt"),)

    def run(self, given: Keywords) -> Any:
        for suite in self.function():
            print(f"{suite.name}\t{suite.description}")  # `say` would escape the tab
            width = max(len(case["id"]) for case in suite.cases)
            for case in suite.cases if given.get("verbose") else ():
                say(f"  {case['id']:<{width}}  {case['prompt']}")


class InitSuite(Command):
    """Write a manifest of prompts and seeds. Generate the audio that it names, then evaluate it.

    examples:
      music-eval init-suite suite.jsonl --seeds 1 2 3 --duration-seconds 30
      music-eval init-suite suite.jsonl --suite my-prompts.json --sample-rate 44100
    """

    name, group = "init-suite", "Ask models"
    summary = "write a manifest of prompts to generate from"
    function = late(".suite_rows:suite_manifest")
    parameters = (
        Parameter(
            "--duration-seconds", "S", "the length to generate (default: 16)", type=positive_float
        ),
        *_SUITE,
    )

    def run(self, given: Keywords) -> Any:
        _write_rows(self, given, "case")


class InitLongformStudy(Command):
    """Write a manifest of the same prompts and seeds at several lengths.

    The report that `evaluate` writes for it plots each measure against duration.

    examples:
      music-eval init-longform-study longform.jsonl
      music-eval init-longform-study longform.jsonl --durations 30 60 120 --case-ids lofi-rain
    """

    name, group = "init-longform-study", "Ask models"
    summary = "write a manifest of the same prompts at several lengths"
    function = late(".suite_rows:longform_manifest")
    parameters = (
        Parameter(
            "--durations",
            "S",
            "lengths in seconds, increasing (default: 30 120 240 480)",
            type=positive_float,
            nargs="+",
            keyword="durations_seconds",
        ),
        *_SUITE,
    )

    def run(self, given: Keywords) -> Any:
        _write_rows(self, given, "matched long-form case")


COMMANDS = (InitManifest, ListSuites, InitSuite, InitLongformStudy)
