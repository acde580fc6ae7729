"""The commands for getting started."""

from __future__ import annotations

import itertools
import json
import os
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.errors import UsageError
from music_eval.core.late import late
from music_eval.core.registry import metric_registry
from music_eval.core.terminal import note, say
from music_eval.core.version import VERSION
from music_eval.run.parameters import (
    output_folder,
)


class Demo(Command):
    """Synthesise a few short clips, plant faults in them, and evaluate them.

    example:
      music-eval demo
    """

    name, group = "demo", "Start"
    summary = "evaluate a few synthetic clips with planted faults"
    parameters = (output_folder("music-eval-demo"),)

    def run(self, given: Keywords) -> Any:
        from music_eval.reports.printing import print_outcome, say_reports
        from music_eval.run.evaluation import evaluate
        from music_eval.start.demo import write_demo

        report = evaluate(write_demo(given["output"]), command=self.line)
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
    parameters = (Parameter("--json", "", "print the findings as JSON"),)

    def run(self, given: Keywords) -> Any:
        import platform

        import numpy

        found = self.function()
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
                say(f"  {item.name:<{width}}  {item.state:<6}  {item.detail}".rstrip(), tone)


class ListMetrics(Command):
    """List the metrics that are installed, or describe their measures and options.

    examples:
      music-eval list-metrics
      music-eval list-metrics --verbose production_quality
    """

    name, group = "list-metrics", "Start"
    summary = "list the metrics, or describe their measures and options"
    function = late(".metric_reference:describe_metrics")
    parameters = (
        Parameter("names", "METRIC", "describe only these", nargs="*"),
        Parameter("--verbose", "", "show each one's needs, options and measures"),
        Parameter("--json", "", "print the descriptions as JSON"),
    )

    def run(self, given: Keywords) -> Any:
        lines = names = given.get("names") or metric_registry().names()
        if given.get("json"):
            print(json.dumps(self.function(names), indent=2))
            return
        if given:
            from music_eval.start.metric_reference import description_lines

            lines = description_lines(self.function(names))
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
        Parameter("--force", "", "replace the file if it exists"),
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
        say(f"wrote {len(proposed.gates)} gate(s): {output}")
        for gate in proposed.gates:
            say(f"  {gate}")
        for text in proposed.warnings:
            note(f"warn {text}", "warn")


COMMANDS = (
    Demo,
    Doctor,
    ListMetrics,
    InitGates,
)
