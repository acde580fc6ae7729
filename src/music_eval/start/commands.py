"""The commands for getting started."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterable
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError
from music_eval.core.late import late
from music_eval.core.registry import metric_registry, working_kinds
from music_eval.core.terminal import note, say
from music_eval.core.version import VERSION
from music_eval.core.wording import counted
from music_eval.run.parameters import output_folder


class Demo(Command):
    """Evaluate two made-up systems. One has a hole, clipping, a wrong chord and a copied song.

    example:
      music-eval demo
    """

    name, group = "demo", "Start"
    summary = "evaluate two made-up systems, one of them with planted faults"
    parameters = (output_folder("music-eval-demo"),)

    def run(self, given: Keywords) -> Any:
        from music_eval.reports.printing import print_outcome, say_reports
        from music_eval.run.evaluation import evaluate
        from music_eval.start.demo import GATES, write_demo

        manifest, corpus = write_demo(given["output"])
        options = {"copies.corpus": corpus}
        report = evaluate(manifest, options=options, gates=GATES, command=self.line)
        paths = report.write(given["output"])
        print_outcome(report, name_warnings=True)
        say_reports(paths)
        say(f"These faults were planted. Open {paths[-1]} to find them.")


class Doctor(Command):
    """Show which extras, decoders, devices and cached models work here, and how to get the rest.

    example:
      music-eval doctor
    """

    name, group = "doctor", "Start"
    summary = "show which extras, decoders, devices and models work here"
    function = late(".doctor:diagnose")
    parameters = (
        Parameter(
            "--try-models", "", "also import every extra and ask torch for its GPUs, which is slow"
        ),
        Parameter("--json", "", "print the findings as JSON"),
    )

    def run(self, given: Keywords) -> Any:
        import platform

        import numpy

        found = self.function(try_models=given.get("try_models", False))
        if given.get("json"):
            print(json.dumps(list(map(vars, found)), indent=2))
            return
        say(f"music-eval {VERSION}, Python {platform.python_version()}, numpy {numpy.__version__}")
        for group, members in itertools.groupby(found, key=lambda item: item.group):
            listed = list(members)
            width = max(len(item.name) for item in listed)
            say("")
            say(f"{group}:")
            for item in listed:
                tone = {"ok": "good", "broken": "bad"}.get(item.state)
                say(f"  {item.name:<{width}}  {item.state:<7}  {item.detail}".rstrip(), tone)


class ListMetrics(Command):
    """List the metrics that are installed, or describe their measures and options.

    examples:
      music-eval list-metrics
      music-eval list-metrics --search loudness range
      music-eval list-metrics --verbose production_quality
    """

    name, group = "list-metrics", "Start"
    summary = "list the metrics, or describe their measures and options"
    function = late(".metric_reference:describe_metrics")
    found_lines = late(".metric_reference:found_lines")
    full_lines = late(".metric_reference:description_lines")
    parameters = (
        Parameter("names", "METRIC", "describe only these", nargs="*"),
        Parameter("--search", "WORD", "list the measures that have all these words", nargs="+"),
        Parameter("--quiet", "", "print the names alone"),
        Parameter("--verbose", "", "show each one's needs, options and measures"),
        Parameter("--json", "", "print the descriptions as JSON"),
    )

    def _summary_lines(self, names: list[str]) -> list[str]:
        # Only a metric whose kind does not sum it up has to be imported.
        summaries = {n: text for kind, _ in working_kinds() for n, text in kind.summaries.items()}
        if others := [name for name in names if name not in summaries]:
            for name, entry in self.function(others).items():
                summaries[name] = entry.get("summary") or entry.get("error", "")
        width = max(map(len, names))
        return [f"{name:<{width}}  {summaries[name]}".rstrip() for name in names]

    def run(self, given: Keywords) -> Any:
        names = given.get("names") or metric_registry().names()
        if given.get("json"):
            print(json.dumps(self.function(names, search=given.get("search", ())), indent=2))
            return
        lines: Iterable[str] = names
        if "search" in given:
            lines = self.found_lines(self.function(names, search=given["search"]), given["search"])
        elif given.keys() & {"names", "verbose"}:
            lines = self.full_lines(self.function(names))
        elif not given.get("quiet"):
            lines = self._summary_lines(names)
        for line in lines:
            say(line)


class InitGates(Command):
    """Write a project file with limits that all the music of a report passes, with a margin.

    example:
      music-eval evaluate outputs/ --output accepted
      music-eval init-gates accepted
    """

    name, group = "init-gates", "Start"
    summary = "write a project file of limits that accepted music passes"
    function = late(".proposed_gates:init_gates")
    parameters = (
        Parameter("report", "REPORT", "the report.json of music that you accept, or its folder"),
        Parameter(
            "--output",
            "FILE",
            "file to write (default: music-eval.toml)",
            is_path=True,
            default="music-eval.toml",
        ),
        Parameter("--force", "", "in a file that exists, replace the gates that init-gates wrote"),
    )

    def run(self, given: Keywords) -> Any:
        from music_eval.core.outputs import refuse_to_replace_inputs
        from music_eval.reports.loading import report_file

        if os.path.isdir(output := given["output"]):
            output = given["output"] = os.path.join(output, "music-eval.toml")
        if os.path.basename(output) == "pyproject.toml":
            raise UsageError(
                "init-gates does not edit pyproject.toml; write another file, and copy its table "
                "there as [tool.music-eval.evaluate]"
            )
        refuse_to_replace_inputs([output], [report_file(given["report"])])
        proposed = self.function(**given)
        say(f"wrote {counted(len(proposed.gates), 'gate')}: {output}")
        for gate in proposed.gates:
            say(f"  {gate}")
        for text in proposed.warnings:
            note(f"warn {text}", "warn")


COMMANDS = (Demo, Doctor, ListMetrics, InitGates)
