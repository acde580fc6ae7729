"""Filling ``{name}`` in a command's words and in a request's body."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from music_eval.core.errors import UsageError, quoted
from music_eval.generate.model import Request

# Other braces, such as those of JSON or of a shell's ${NAME}, are plain text.
PLACEHOLDER = re.compile(r"(?<!\$)\{([^\W\d][\w.-]*)(?::([a-z]\w*))?\}")
_FORMS = ("text", "file", "base64")


def names_in(template: object) -> Iterator[str]:
    """Yield the names that a text, or the texts in JSON data, ask for."""
    if isinstance(template, str):
        for match in PLACEHOLDER.finditer(template):
            if match[2] not in (None, *_FORMS):
                raise UsageError(f"{quoted(match[0])} may end in :text, :file or :base64")
            yield match[1]
    elif isinstance(template, Mapping | list):
        for item in template.values() if isinstance(template, Mapping) else template:
            yield from names_in(item)


def _plain(value: Any) -> Any:
    # Many programs take only a whole number for a length or a tempo.
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return json.loads(json.dumps(value, default=str))


def _text(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _value(match: re.Match[str], request: Request, folder: Path) -> Any:
    value, form = request[match[1]], match[2]
    if form == "base64":
        data = value.read_bytes() if isinstance(value, Path) else _text(value).encode()
        return base64.b64encode(data).decode()
    if form == "file" and not isinstance(value, Path):
        path = folder / f"{match[1]}.txt"
        path.write_text(_text(value), encoding="utf-8", errors="replace")
        return str(path)
    return _text(value) if form else _plain(value)


def filled_text(template: str, request: Request, folder: Path) -> str:
    """Return a text with its placeholders filled. What is put in is not looked at again."""
    return PLACEHOLDER.sub(lambda match: _text(_value(match, request, folder)), template)


def filled_json(template: Any, request: Request, folder: Path) -> Any:
    """Return JSON data in which a lone placeholder has its field's type.

    A key is left out if it is null, or if it asks for a field that the case lacks.
    """
    if isinstance(template, Mapping):
        return {
            key: filled_json(item, request, folder)
            for key, item in template.items()
            if item is not None
            and (isinstance(item, Mapping) or all(name in request for name in names_in(item)))
        }
    if isinstance(template, list):
        return [filled_json(item, request, folder) for item in template]
    if not isinstance(template, str):
        return template
    lone = PLACEHOLDER.fullmatch(template)
    return _value(lone, request, folder) if lone else filled_text(template, request, folder)
