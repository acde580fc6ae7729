"""The public surface as data. tests/samples/1/api.json is what this gave for release 1.0.0."""

import dataclasses
import inspect
import json

import music_eval
import music_eval.testing
from music_eval.cli.commands import COMMANDS
from music_eval.cli.main import build_parser


def _parameters(function):
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    marks = {inspect.Parameter.KEYWORD_ONLY: "{}=", inspect.Parameter.VAR_KEYWORD: "**"}
    return [marks.get(p.kind, "{}").format(p.name) for p in listed]


def _members(owner):
    inherited = set(dir(Exception)) | set(dir(ValueError)) | set(dir(ImportError))
    fields = [f.name for f in dataclasses.fields(owner)] if dataclasses.is_dataclass(owner) else []
    return [name for name in {*dir(owner), *fields} - inherited if not name.startswith("_")]


def surface():
    names = {}
    for module in (music_eval, music_eval.testing):
        for name in module.__all__:
            item = getattr(module, name)
            names[name] = _parameters(item)
            for member in _members(item) if inspect.isclass(item) else ():
                names[f"{name}.{member}"] = _parameters(getattr(item, member, None))
    flags = {
        command: sorted(
            flag for own in build_parser(command)._actions for flag in own.option_strings
        )
        for command in COMMANDS
    }
    metrics = {
        name: {
            "options": sorted(entry["options"]),
            "measures": {
                p: f"{m['type']} {m['unit']} {m['direction']}" for p, m in entry["measures"].items()
            },
        }
        for name, entry in music_eval.describe_metrics().items()
    }
    return {"names": dict(sorted(names.items())), "flags": flags, "metrics": metrics}


if __name__ == "__main__":
    parts = [
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in own.items())
        + "\n}"
        for part, own in surface().items()
    ]
    print("{" + ",\n".join(parts) + "}")
