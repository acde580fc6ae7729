"""One page per metric: its author's introduction, then tables from its declarations."""

import json

from generators.markdown import DOCS, NOTICE, row

from music_eval import describe_metrics
from music_eval.core.registry import metric_registry
from music_eval.start.metric_reference import measure_meaning, option_meaning

FOLDER = DOCS / "metrics"
MARKER = "<!-- From here on, docs/generate_reference.py writes this page. -->"


def introduction(name, entry):
    """Return what the page's author wrote above the marker, or a start for a new page."""
    path = FOLDER / f"{name}.md"
    text, marked, _ = (path.read_text(encoding="utf-8") if path.exists() else "").partition(MARKER)
    return text.rstrip() if marked else f"# {name}\n\n{entry['summary']}"


def page(name, entry):
    needs = ", ".join(f"`{field}`" for field in entry["needs"]) or "no field"
    extra = f" It comes with the extra `[{entry['extra']}]`." if entry["extra"] else ""
    lines = [
        introduction(name, entry),
        "",
        MARKER,
        "",
        "## Options and measures",
        "",
        f"A case needs {needs}.{extra} This is version {entry['version']} of its definitions.",
        "",
    ]
    if entry["options"]:
        lines += [row("Option", "Default", "Meaning"), "|---|---|---|"]
        lines += [
            row(f"`{key}`", f"`{json.dumps(own['default'])}`", option_meaning(own))
            for key, own in entry["options"].items()
        ]
        lines.append("")
    lines += [row("Measure", "Title", "Unit or type", "Better", "Meaning"), "|---|---|---|---|---|"]
    for path, own in entry["measures"].items():
        lines.append(
            row(
                f"`{path}`",
                own.get("title", ""),
                own["unit"] or own["type"],
                own["direction"].replace("neither", ""),
                measure_meaning(own),
            )
        )
    return "\n".join([*lines, ""])


def pages():
    described = describe_metrics(metric_registry().builtin_names())
    listed = [
        row(f"[{name}]({name}.md)", entry["extra"] or "", entry["summary"])
        for name, entry in described.items()
    ]
    lead = (
        "A measure's path is its metric's name, a dot, and its name there. Set an option with "
        "`--set METRIC.OPTION=VALUE`, or on every metric that has it with `--set '*.OPTION=VALUE'`."
    )
    index = [
        NOTICE,
        "# Metrics",
        "",
        lead,
        "",
        row("Metric", "Extra", "Measures"),
        "|---|---|---|",
        *listed,
        "",
    ]
    return {
        FOLDER / "README.md": "\n".join(index),
        **{FOLDER / f"{name}.md": page(name, entry) for name, entry in described.items()},
    }
