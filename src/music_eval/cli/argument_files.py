"""``@FILE``: arguments kept in a file."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from music_eval.core.errors import UsageError
from music_eval.core.text import read_text

# As in a shell, "#" starts a comment only where a word could start. Unlike there, a backslash
# escapes nothing but a line end, since it belongs to Windows paths.
_TOKEN = re.compile(r"""(?P<blank>\s+|\\\n|#.*)|(?P<word>(?:[^\s'"]|'[^']*'|"[^"]*")+)|['"]""")
_CURLY_QUOTES = "‘’“”„"
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


def _words(path: str) -> list[str]:
    text, words = read_text(path), []
    for token in _TOKEN.finditer(text):
        if token["blank"]:
            continue
        if token["word"] and token["word"][0] not in _CURLY_QUOTES:
            words.append(_QUOTED.sub(lambda quoted: quoted[0][1:-1], token["word"]))
            continue
        line = text.count("\n", 0, token.start()) + 1
        fault = "is a curly quote; type ' in its place" if token["word"] else "has no closing one"
        raise UsageError(f"{path}: line {line}: this {token[0][0]} {fault}")
    if not text.strip():  # a failed step before this one must not remove every gate
        raise UsageError(f"{path} is empty; if it should hold no arguments, put a # comment in it")
    return words


def expand_files(arguments: Sequence[str]) -> list[str]:
    """Replace each ``@FILE`` with its words."""
    expanded: list[str] = []
    for argument in arguments:
        is_file = argument.startswith("@") and not os.path.exists(argument)
        expanded += _words(argument[1:]) if is_file else [argument]
    return expanded
