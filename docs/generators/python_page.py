"""The Python reference, from the signatures and docstrings of the public names."""

import inspect
import re
from functools import cached_property

from generators.markdown import DOCS, NOTICE, prose, table

import music_eval
import music_eval.testing

LEAD = """\
Import each of these names from `music_eval`, apart from the two under Testing. Other modules may
change between releases. A heavy package is imported only when a function needs it."""

# Heading → the modules whose names stand under it. The first match wins.
TOPICS = {
    "Errors": r"core\.errors",
    "Drawings": r"core\.views",
    "Evaluating": r"run\.(?!discovery|parameters)|reports\.(?!sections)|start\."
    r"|.*\.(manifest|builder)$",
    "Comparing runs and sets": r"(compare|tabulate)\.|.*sets\.(?!encoders)",
    "Listening studies and prompt suites": r"listening\.|manifests\.",
    "Question answering": r".*questions\.",
    "Auditing metrics": r".*(audit\.|probes?$|ladder)",
    "Charts": r".*chart",
    "Transcription and separation": r".*(stems|notes)",
    "Writing plugins": r"(?!testing)",
    "Testing": r"testing",
}
_SECTION = re.compile(r"(?m)^(\w+)\n-{3,}\n")
_ENTRY = re.compile(r"(?m)^(\S[^:\n]*) : (.*(?:\n {2,}.*)*)")
_WIDTH = 96


def public_objects():
    found = {name: getattr(music_eval, name) for name in music_eval.__all__}
    return found | {name: getattr(music_eval.testing, name) for name in music_eval.testing.__all__}


def sections(docstring):
    """Return a numpydoc docstring's parts by heading; the opening words stand under ``""``."""
    opening, *rest = _SECTION.split(inspect.cleandoc(docstring))
    return {"": opening.strip()} | dict(zip(rest[::2], map(str.strip, rest[1::2]), strict=True))


def entries(text):
    """Return (names, meaning) for each ``name : meaning`` of a section."""
    return [(names.split(", "), meaning) for names, meaning in _ENTRY.findall(text)]


def described(docstring):
    blocks = []
    for heading, text in sections(docstring).items():
        if heading == "Examples":
            blocks.append(f"```pycon\n{text}\n```")
        elif heading in ("Parameters", "Attributes", "Raises") and (found := entries(text)):
            rows = [(", ".join(f"`{n}`" for n in names), prose(words)) for names, words in found]
            first, second = (heading, "When") if heading == "Raises" else (heading[:-1], "Meaning")
            blocks.append(table((first, second), rows))
        else:
            lead = f"**{heading}:** " if heading else ""
            blocks.append(lead + "\n\n".join(map(prose, text.split("\n\n"))))
    return blocks


def call(name, function):
    """Return a call as it is written in the source, where annotations are still text."""
    signature, parts = inspect.signature(function), []
    for own in signature.parameters.values():
        if own.kind is own.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        if own.name not in ("self", "cls"):
            stars = {own.VAR_POSITIONAL: "*", own.VAR_KEYWORD: "**"}.get(own.kind, "")
            is_plain = isinstance(own.default, str | int | float | tuple | None)
            default = f"={own.default!r}" if is_plain else "=..."
            parts.append(stars + own.name + ("" if own.default is own.empty else default))
    result = signature.return_annotation
    arrow = f" -> {result}" if isinstance(result, str) and not inspect.isclass(function) else ""
    if len(line := f"{name}({', '.join(parts)}){arrow}") <= _WIDTH:
        return line
    return f"{name}(\n" + "".join(f"    {part},\n" for part in parts) + f"){arrow}"


def members(cls):
    """Yield (spelling, first paragraph) of each documented public method and property."""
    for name, member in vars(cls).items():
        member = getattr(member, "__func__", member)
        is_property = isinstance(member, property | cached_property)
        if name[0] != "_" and (is_property or inspect.isfunction(member)) and member.__doc__:
            written = name if is_property else " ".join(call(name, member).split())
            written = written.replace("( ", "(").replace(", )", ")")
            yield f"`{written}`", prose(sections(member.__doc__)[""].partition("\n\n")[0])


def entry(name, value):
    heading = f"### {name}"
    if inspect.isfunction(value):
        return [heading, f"```text\n{call(name, value)}\n```", *described(value.__doc__)]
    if not inspect.isclass(value):
        return [heading, "Any of " + ", ".join(f"`{t.__name__}`" for t in value.__args__) + "."]
    blocks = [heading]
    if issubclass(value, dict):
        keys = ", ".join(f"`{key}`" for key in value.__annotations__)
        return [*blocks, *described(value.__doc__), f"It is a dict with the keys {keys}."]
    if "__init__" in vars(value) and not getattr(value, "_is_protocol", False):
        blocks.append(f"```text\n{call(name, value)}\n```")
    blocks += described(value.__doc__)
    if rows := list(members(value)):
        blocks.append(table(("Member", "Meaning"), rows))
    return blocks


def topic_of(value):
    module = value.__module__.removeprefix("music_eval.")
    return next(topic for topic, pattern in TOPICS.items() if re.match(pattern, module))


def pages():
    order = [*list(TOPICS)[2:], "Drawings", "Errors"]
    named = {topic: {} for topic in order}
    for name, value in sorted(public_objects().items(), key=lambda item: item[0].swapcase()):
        named[topic_of(value)][name] = value
    index = [
        (topic, ", ".join(f"[{name}](#{name.lower()})" for name in names))
        for topic, names in named.items()
    ]
    blocks = [f"{NOTICE}\n# Python reference", LEAD, table(("Topic", "Names"), index)]
    for topic, names in named.items():
        blocks.append(f"## {topic}")
        blocks += [block for name, value in names.items() for block in entry(name, value)]
    return {DOCS / "python.md": "\n\n".join(blocks) + "\n"}
