"""Every command, by group. Each lives in the module of its name, with ``configure`` and ``run``."""

from __future__ import annotations

GROUPS: dict[str, dict[str, str]] = {
    "Start": {
        "demo": "evaluate a few synthetic clips with planted faults",
        "doctor": "show which extras, decoders, devices and models work here",
        "completion": "print a script that completes commands and flags in a shell",
        "list-metrics": "list the metrics, or describe their measures and options",
        "init-manifest": "write a manifest from folders and a table of prompts",
        "init-gates": "write a project file of limits that accepted music passes",
    },
    "Evaluate": {
        "evaluate": "measure a manifest, audio or charts, and judge the gates",
        "score-transcription": "score estimated notes against reference notes",
        "score-separation": "score separated stems against the true ones",
        "score-qa": "score answers to music questions, officially and by our reading",
        "calibrate-charts": "fit human bands and a pattern model from a folder of charts",
        "merge-reports": "join the reports of a run's shards",
    },
    "Compare": {
        "compare-runs": "say whether a candidate run is worse than its baseline, and where",
        "tabulate-runs": "write a paper's table of systems by measures",
        "embed": "write embeddings of audio for compare-distributions",
        "compare-distributions": "measure how far systems' embeddings lie from a reference's",
        "check-recipe": "check that your weights give fadtk's published sample scores",
    },
    "Ask models": {
        "prepare-qa": "write prompts from a benchmark table",
        "collect-qa-audio": "gather a benchmark's tracks from local data sets",
        "run-qa": "get replies from an endpoint or a local model",
    },
    "Ask listeners": {
        "list-suites": "list the prompt suites",
        "init-suite": "write a manifest of prompts to generate from",
        "init-longform-study": "write a manifest of the same prompts at several lengths",
        "init-listening-study": "build a blind A/B, MOS or MUSHRA study",
        "serve-listening-study": "serve a study and store its answers",
        "analyze-listening-study": "rank or rate systems from a study's answers",
    },
    "Test the metrics": {
        "audit-metrics": "damage cases on purpose and see which measures notice",
        "prepare-fidelity-perturbations": "write a ladder of noisier copies of audio files",
        "analyze-metric-ordering": "check that scores follow such a ladder",
    },
}
COMMANDS = {name: summary for group in GROUPS.values() for name, summary in group.items()}


def module_of(command: str) -> str:
    return f"music_eval.cli.{command.replace('-', '_')}"
