"""A server's key: taken from the environment, and kept out of all that is shown or stored."""

from __future__ import annotations

import os

from music_eval.core.errors import UsageError

# A shorter key is a stand-in such as "none", which ordinary text may hold.
_SHORTEST_SECRET = 8


def key_in(variable: str) -> str:
    """Return the key in an environment variable, or "" if there is none."""
    key = os.environ.get(variable, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has")
    return key


def without_key(text: str, key: str) -> str:
    return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text
