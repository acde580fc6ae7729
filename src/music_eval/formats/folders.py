"""Finding users' files: listing folders, matching name patterns and pairing by name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from music_eval.core.errors import InputError, UsageError, os_cause, quoted
from music_eval.core.text import StrPath
from music_eval.formats.audio import looks_like_audio

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".flac", ".wv"}
    | {".ogg", ".oga", ".opus", ".mp3", ".m4a", ".mp4", ".aac", ".wma", ".webm", ".mka"}
)


def is_audio_file(path: Path) -> bool:
    """Return whether a file is audio by content, or is named so and must fail if it is not."""
    return path.suffix.lower() in AUDIO_SUFFIXES or looks_like_audio(path)


def list_files(folder: StrPath, wanted: Callable[[Path], bool] | None = None) -> list[str]:
    """Return the sorted relative names of the files below a folder, hidden ones aside."""

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be listed: {os_cause(error)}", error.filename)

    names = []
    visited = set()
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(os.path.join(parent, name)) not in visited
        )
        paths = [Path(parent, name) for name in files if not name.startswith(".")]
        names += [p.relative_to(folder).as_posix() for p in paths if wanted is None or wanted(p)]
    return sorted(names)


def without_suffix(name: str) -> str:
    """Return a relative name without its file extension."""
    return name.removesuffix(PurePosixPath(name).suffix)


def pair_by_name(left: Iterable[str], right: Iterable[str]) -> list[tuple[str | None, str | None]]:
    """Pair relative names: equal ones first, then those that differ only in extension.

    Every name appears; one without a partner is paired with None. Raises `InputError` when a
    name has two possible partners.
    """
    lefts, rights = list(left), list(right)
    by_stem: dict[str, list[str]] = {}
    for name in rights:
        by_stem.setdefault(without_suffix(name), []).append(name)
    pairs: list[tuple[str | None, str | None]] = []
    for name in lefts:
        options = by_stem.get(without_suffix(name), [])
        if name not in options and len(options) > 1:
            raise InputError(f"could pair with {' or '.join(map(quoted, options))}; keep one", name)
        pairs.append((name, name if name in options else next(iter(options), None)))
    used = {partner for _, partner in pairs}
    return pairs + [(None, name) for name in rights if name not in used]


class NamePattern:
    """A file-name pattern such as ``{piece}_{system}.*``.

    ``{field}`` captures text within one folder level, as little as will match; ``*`` matches
    without capturing, and a final ``.*`` is any one extension.
    """

    def __init__(self, pattern: str) -> None:
        self.text = pattern
        self.fields: list[str] = []
        self._shortest = re.compile(self._translate(pattern, "+?"))
        self._longest = re.compile(self._translate(pattern, "+"))

    def _translate(self, pattern: str, repeat: str) -> str:
        self.fields = []
        expression = ""
        for token in re.split(r"(\{[^{}]*\}|\.\*$|\*)", pattern.replace("\\", "/")):
            name = token[1:-1]
            if token in (".*", "*"):
                expression += r"\.[^./]+" if token == ".*" else "[^/]*"
            elif "{" not in token and "}" not in token:
                expression += re.escape(token)
            elif not re.fullmatch(r"\{[A-Za-z_]\w*\}", token):
                raise UsageError(f"pattern {quoted(pattern)}: write fields as {{name}}")
            elif name in self.fields:
                expression += f"(?P={name})"
            else:
                self.fields.append(name)
                expression += f"(?P<{name}>[^/]{repeat})"
        return expression

    def readings(self, name: str) -> list[dict[str, str]]:
        """Return the fields of a name: none if it does not fit, two if it can be split two ways."""
        found = [
            match.groupdict()
            for p in (self._shortest, self._longest)
            if (match := p.fullmatch(name))
        ]
        return found[:1] if found[:1] == found[1:] else found
