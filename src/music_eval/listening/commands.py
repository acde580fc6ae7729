"""The commands that build, serve and analyse a listening study."""

from __future__ import annotations

from functools import partial
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError, quoted
from music_eval.core.late import late
from music_eval.core.terminal import note, say
from music_eval.core.text import listed_names
from music_eval.core.value_types import (
    assignments,
    fraction,
    integer,
    named_manifests,
    named_paths,
    non_negative_float,
    non_negative_int,
    positive_float,
    positive_int,
)
from music_eval.core.wording import counted
from music_eval.listening.criteria import PRESETS
from music_eval.run.parameters import PROGRESS, output_folder

_asked = partial(Parameter, group="what raters are asked")
_heard = partial(Parameter, group="what each rater hears")
_audio = partial(Parameter, group="audio")


def _questions(items: list[str]) -> dict[str, str]:
    if blank := [item for item in items if not item.partition("=")[2].strip()]:
        raise UsageError(f"write --question CRITERION=TEXT, found {quoted(blank[0])}")
    return assignments(items)


class InitListeningStudy(Command):
    """Build a blind A/B, MOS or MUSHRA listening study, and a private key beside it.

    examples:
      music-eval init-listening-study old=old.jsonl new=new.jsonl --output study
      music-eval init-listening-study old=old.jsonl new=new.jsonl --method mos --trials-per-rater 20
      music-eval init-listening-study int8=int8.jsonl int4=int4.jsonl --method mushra \\
          --max-seconds 10
    """

    name, group = "init-listening-study", "Ask listeners"
    summary = "build a blind A/B, MOS or MUSHRA study"
    function = late(".building.build:init_listening_study")
    parameters = (
        Parameter(
            "inputs",
            "INPUT",
            "NAME=MANIFEST for each system; for A/B, one comparison file will do",
            nargs="+",
        ),
        Parameter(
            "--method",
            "",
            "choose between two clips, rate single clips, or rate versions of a reference "
            "(default: ab)",
            choices=("ab", "mos", "mushra"),
        ),
        Parameter("--force", "", "rebuild a study; its responses stay"),
        _asked("--title", "TITLE", "raters see it"),
        _asked("--instructions", "TEXT", "your own words on the welcome page"),
        _asked("--criteria", "A,B", "your own criteria", collect=listed_names, repeats=True),
        _asked(
            "--criteria-preset",
            "",
            "default: timmy for A/B; overall_quality and prompt_alignment for MOS",
            choices=tuple(PRESETS),
        ),
        _asked(
            "--question",
            "CRITERION=TEXT",
            "word a criterion's question yourself",
            repeats=True,
            keyword="questions",
            collect=_questions,
        ),
        _asked(
            "--scale-labels",
            "A,B",
            "MOS: a label for each point from 1 up (default: Bad,Poor,Fair,Good,Excellent)",
        ),
        _heard("--seed", "SEED", "default: a random one, kept in the key", type=integer),
        _heard(
            "--trials-per-rater",
            "N",
            "give each rater a balanced subset; repeats, practice and checks come on top",
            type=positive_int,
        ),
        _heard(
            "--min-listen-seconds",
            "X",
            "of each clip, before rating (default: 5 for A/B, all of it for MOS, 2 for MUSHRA)",
            type=non_negative_float,
        ),
        _heard(
            "--repeat-fraction",
            "X",
            "A/B: share of comparisons shown twice (default: 0.1)",
            type=fraction,
        ),
        _heard(
            "--practice-trials",
            "N",
            "trials that come first and do not count (default: 3 to 5 for MOS, 1 for MUSHRA)",
            type=non_negative_int,
        ),
        _heard("--practice-clips", "FILE", "MOS: your own clips for practice", is_path=True),
        _heard("--gold-clips", "FILE", "MOS: clips whose rating is known", is_path=True),
        _heard(
            "--trap-clips", "FILE", "MOS: clips that tell the rater what to answer", is_path=True
        ),
        _audio("--match-loudness", "", "bring clips to -23 LUFS", default=True),
        _audio("--equal-length", "", "cut an item's clips to the shortest of them"),
        _audio(
            "--unequal-length",
            "",
            "keep the clips' lengths, even if they give a system away",
            keyword="equal_length",
            value=False,
        ),
        _audio("--start-seconds", "X", "begin every clip here", type=non_negative_float),
        _audio("--max-seconds", "X", "keep at most this much of a clip", type=positive_float),
        output_folder("listening-study"),
        PROGRESS,
    )

    def run(self, given: Keywords) -> Any:
        from music_eval.listening.study import key_path

        inputs = given.pop("inputs")
        manifests = named_manifests(inputs)
        is_comparisons = given.get("method", "ab") == "ab" and len(inputs) == 1
        key = self.function(inputs[0] if is_comparisons else manifests, **given)
        say(f"wrote {counted(len(key['trials']), 'anonymous trial')} to {given['output']}")
        say(f"organizer key (keep private): {key_path(given['output'])}")


class ServeListeningStudy(Command):
    """Serve a study, and save every answer as it comes. Ctrl-C stops it.

    examples:
      music-eval serve-listening-study study
      music-eval serve-listening-study study --host 0.0.0.0 --token SECRET --completion-code C1A2B3
    """

    name, group = "serve-listening-study", "Ask listeners"
    summary = "serve a study and store its answers"
    function = late(".server:serve_listening_study")
    parameters = (
        Parameter("folder", "directory", "from init-listening-study"),
        Parameter("--host", "HOST", "default: 127.0.0.1, this machine only", default="127.0.0.1"),
        Parameter("--port", "PORT", "default: 8000; 0 picks a free one", type=non_negative_int),
        Parameter("--token", "TOKEN", "admit only links that carry ?token=TOKEN"),
        Parameter("--completion-code", "CODE", "shown to a rater who has finished"),
        Parameter(
            "--rate-limit",
            "N",
            "requests a second from one address (default: 300)",
            type=positive_float,
            keyword="requests_per_second",
        ),
    )

    def run(self, given: Keywords) -> Any:
        from urllib.parse import quote

        def announce(url: str) -> None:
            token = given.get("token")
            say(f"listening study: {url}" + (f"?token={quote(token)}" if token else ""))
            if not token and given["host"] not in ("127.0.0.1", "localhost", "::1"):
                note(
                    "music-eval: anyone who can reach this address can answer; consider --token",
                    "warn",
                )

        self.function(**given, announce=announce, notify=lambda news: note(f"music-eval: {news}"))


class AnalyzeListeningStudy(Command):
    """Say which system won a listening study, and which measures go with the ratings.

    examples:
      music-eval analyze-listening-study study --with-report old=report-a --with-report new=report-b
      music-eval analyze-listening-study study.organizer.json downloads/*.json --screen
      music-eval analyze-listening-study mushra.csv --rater-column name
    """

    name, group = "analyze-listening-study", "Ask listeners"
    summary = "rank or rate systems from a study's answers"
    function = late(".analysis.analyze:analyze_listening_study")
    parameters = (
        Parameter("key", "key", "the study's folder, its organizer key, or webMUSHRA's mushra.csv"),
        Parameter("responses", "RESPONSE", "more files, folders or databases", nargs="*"),
        Parameter(
            "--with-report",
            "SYSTEM=REPORT",
            "that system's evaluate report",
            is_path=True,
            repeats=True,
            keyword="reports",
            collect=named_paths,
        ),
        Parameter(
            "--exclude-rater", "CODE", "leave a rater out", repeats=True, keyword="exclude_raters"
        ),
        Parameter("--screen", "", "leave out the raters whom the method's rules flag"),
        Parameter("--rater-column", "NAME", "names the rater in a mushra.csv without session_uuid"),
        Parameter(
            "--training-pages", "A,B", "the pages of a mushra.csv that do not count, or none"
        ),
        Parameter(
            "--hidden-reference",
            "NAME",
            "the signal of a mushra.csv that is the hidden reference, or none",
        ),
        Parameter(
            "--bootstrap-samples",
            "N",
            "resamples behind each interval (default: 1000)",
            type=non_negative_int,
        ),
        Parameter("--bootstrap-seed", "N", "of those resamples", type=non_negative_int),
        output_folder("listening-report"),
    )

    def run(self, given: Keywords) -> Any:
        analysis = self.function(**given)
        raters, systems = analysis["raters"], len(analysis["systems"])
        say(f"analyzed the answers of {counted(raters, 'rater')} on {counted(systems, 'system')}")
        for rater, reasons in analysis["exclusion_reasons"].items():
            say(f"left out {rater}: {'; '.join(reasons)}")
        return analysis


COMMANDS = (InitListeningStudy, ServeListeningStudy, AnalyzeListeningStudy)
