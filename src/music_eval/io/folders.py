"""Finding users' files: listing folders, matching name patterns and pairing by name."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path, PurePosixPath

from music_eval.core.errors import InputError, UsageError, os_cause, quoted, warn
from music_eval.core.kind import Skipped
from music_eval.core.ledger import LEDGER, Ledger
from music_eval.core.text import StrPath, refuse_empty_path
from music_eval.io import failed_takes
from music_eval.io.audio_formats import looks_like_audio

AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".w64", ".rf64", ".aif", ".aiff", ".aifc", ".caf", ".au", ".flac", ".wv"}
    | {".ogg", ".oga", ".opus", ".mp3", ".m4a", ".mp4", ".aac", ".wma", ".webm", ".mka"}
    | {".ac3", ".eac3", ".dts", ".tta", ".ape", ".tak", ".mpc", ".dsf", ".amr", ".voc", ".mp2"}
    | {".m4b", ".spx", ".bwf", ".mov", ".mkv", ".avi", ".flv", ".wmv", ".mpg", ".mpeg", ".m2ts"}
)
_HIDDEN = re.compile(r"\.(?!\.)|__MACOSX")  # a title may well begin with "..."
_ABOUT_THE_FOLDER = re.compile(r"((?i:readme)|LICEN[CS]E|COPYING)(\.md|\.txt|\.rst)?")


def is_audio_file(path: Path) -> bool:
    """Return whether a file is audio by content, or is named so and must fail if it is not."""
    return path.suffix.lower() in (*AUDIO_SUFFIXES, failed_takes.SUFFIX) or looks_like_audio(path)


def _why_skipped(path: Path, written_by_us: Collection[str]) -> Skipped | None:
    is_audio = path.suffix.lower() in AUDIO_SUFFIXES  # then its case fails, and says why
    if _HIDDEN.match(path.name):
        return Skipped(path, "it is hidden")
    if path.name in written_by_us:
        return Skipped(path, "music-eval wrote it")
    if _ABOUT_THE_FOLDER.fullmatch(path.name):
        return Skipped(path, "it describes the folder")
    if is_audio or os.path.isfile(path):
        return None
    if not os.path.exists(path):
        return Skipped(path, "it is a link to nothing", suspect=True)
    return Skipped(path, "it is not a regular file")


def list_folder(folder: StrPath, output: StrPath | None = None) -> tuple[list[str], list[Skipped]]:
    """Return the sorted relative names of the files below a folder, and what was passed over.

    `output` is the folder that this run writes to.
    """

    def refuse(error: OSError) -> None:
        raise InputError(f"cannot be listed: {os_cause(error)}", error.filename)

    refuse_empty_path(folder)
    names, skipped = [], []
    root, out = os.path.realpath(folder), output and os.path.realpath(output)
    if out and Path(root) in Path(out).parents:  # listed even before it exists, so reruns agree
        skipped.append(Skipped(Path(folder, os.path.relpath(out, root)), "it is the output folder"))
    visited = {root}
    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        entered = []
        for path in sorted((Path(parent, n) for n in folders), key=lambda p: (p.is_symlink(), p)):
            real = os.path.realpath(path)
            if real == out and real != root:
                continue
            if _HIDDEN.match(path.name):
                skipped.append(Skipped(path, "it is hidden"))
            elif real in visited:
                skipped.append(Skipped(path, "it is a folder that was reached by another name"))
            else:
                visited.add(real)
                entered.append(path.name)
        folders[:] = entered
        ours = Ledger(parent).attached_files() if LEDGER in files else ()
        for path in (Path(parent, name) for name in files):
            if passed_over := _why_skipped(path, ours):
                skipped.append(passed_over)
            else:
                names.append(path.relative_to(folder).as_posix())
    return sorted(names), sorted(skipped, key=lambda item: item.path)


def list_files(
    folder: StrPath,
    wanted: Callable[[Path], bool] | None = None,
    *,
    output: StrPath | None = None,
    skipped: list[Skipped] | None = None,
) -> list[str]:
    """List a folder as `evaluate` does: through links, and without hidden files or our own.

    Parameters
    ----------
    folder : where to look, subfolders included
    wanted : says whether to keep a file
    output : the folder that this run writes to, which is passed over
    skipped : gains all that is left out. Without it, what may hide an input draws a warning.

    Returns
    -------
    The sorted names below the folder, with forward slashes.

    Raises
    ------
    InputError : if the folder, or one in it, cannot be listed
    """
    names, passed_over = list_folder(folder, output)
    kept = [name for name in names if wanted is None or wanted(Path(folder, name))]
    if skipped is None:
        for item in (item for item in passed_over if item.suspect):
            warn(str(item))
    else:
        others = sorted(set(names).difference(kept))
        skipped += passed_over
        skipped += [Skipped(Path(folder, name), "it is of another format") for name in others]
    return kept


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
