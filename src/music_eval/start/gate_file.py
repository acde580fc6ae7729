"""Putting proposed gates into a project file, and leaving all else in it as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from music_eval.core.project_file import VERSION

SEEN = "Accepted:"
_OPENING = re.compile(r"\A# Limits that [\d,]+ accepted case.*\n(?:#.*\n)*\n?")
# What `init_gates` writes for one measure: a comment, and a limit on one side or on both.
_PROPOSED = re.compile(
    rf"""
    (?:^[ \t]*\#.*\n)*? ^[ \t]*\#.*{SEEN}.*\n (?:[ \t]*\#.*\n)?
    [ \t]*"(?P<path>[^"<>=\n]+)(?:>=.*\n[ \t]*"(?P=path)<=|[<>=]=)[^"\n]*",?[ \t]*\n
    """,
    re.M | re.X,
)


def toml_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _gate_list(existing: Any, lines: Sequence[str]) -> Any:
    """Return the proposed gates, followed by those that the user wrote."""
    import tomlkit

    written = "" if existing is None else existing.as_string().replace("\r\n", "\n")
    inner = written[1:-1] if isinstance(existing, list) else written
    kept = _PROPOSED.sub("", inner).strip()
    return tomlkit.array("\n".join(["[", *lines, *([f"    {kept}"] if kept else []), "]"]))


def with_gates(
    text: str,
    command: str,
    opening: Sequence[str],
    lines: Sequence[str],
    options: Mapping[str, object],
) -> str:
    """Return a project file in which a command's proposed gates are these `lines`.

    `opening` is the comment at the top, and `options` are those that the limits hold with.
    """
    import tomlkit

    document = tomlkit.parse(_OPENING.sub("", text) or f"version = {VERSION}\n")
    tables: Any = document.get("tool", {}).get("music-eval", document)
    if command not in tables:
        tables[command] = tomlkit.table()
    table = tables[command]
    table["gate"] = _gate_list(table.get("gate"), lines)
    if options and "set" not in table:
        table["set"] = tomlkit.table().add(tomlkit.comment("The accepted music had these."))
    for key, value in options.items():
        metric, _, option = key.partition(".")
        if isinstance(table["set"], list):
            table["set"].append(f"{key}={value}")
        elif metric in table["set"]:
            table["set"][metric][option] = value
        else:
            table["set"][key] = value
    return "\n".join([*opening, "", tomlkit.dumps(document)])
