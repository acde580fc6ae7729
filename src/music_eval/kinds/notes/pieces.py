"""Pairing reference and estimated notes by piece."""

from __future__ import annotations

import itertools
import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.kind import Skipped
from music_eval.core.text import StrPath, is_path
from music_eval.io.folders import NamePattern, list_files, without_suffix
from music_eval.kinds.notes.readers.notes import NOTE_SUFFIXES

_ARRAY_PIECE = "notes"
_Lister = Callable[[StrPath, Callable[[Path], bool] | None], list[str]]


@dataclass(frozen=True)
class Pieces:
    """Piece → notes for the reference and for each system, and the estimates left over."""

    references: dict[str, Any]
    systems: dict[str, dict[str, Any]]
    unmatched: list[str]
    skipped: list[Skipped]


def _place(path: StrPath) -> str:
    """Return a path with its folder resolved. A link to a reference is an estimate by intent."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.join(os.path.realpath(folder), name)


def _is_pattern(source: Any) -> bool:
    return is_path(source) and not os.path.exists(source) and bool(re.search("[{*]", str(source)))


def _is_single(source: Any) -> bool:
    many = _is_pattern(source) or (is_path(source) and os.path.isdir(source))
    return not (many or isinstance(source, Mapping))


def _is_note_file(path: Path) -> bool:
    return path.suffix.lower() in NOTE_SUFFIXES


def _by_pattern(text: str, lister: _Lister) -> list[tuple[Any, list[dict[str, str]]]]:
    head = re.split("[{*]", text)[0]
    folder = head[: max(head.rfind("/"), head.rfind(os.sep)) + 1]
    pattern = NamePattern(text[len(folder) :])
    if unknown := set(pattern.fields) - {"piece", "system"}:
        raise UsageError(
            f"pattern {quoted(text)}: use {{piece}} and {{system}}, not {{{min(unknown)}}}"
        )
    names = lister(folder or ".", _is_note_file if text.endswith("*") else None)
    return [
        (folder + name, [{"piece": without_suffix(name), **reading} for reading in readings])
        for name in names
        if (readings := pattern.readings(name))
    ]


def _find(source: Any, lister: _Lister) -> list[tuple[Any, list[dict[str, str]]]]:
    """Return each file or array with the ways in which its name can be read."""
    if isinstance(source, Mapping):
        return [(notes, [{"piece": str(piece)}]) for piece, notes in source.items()]
    if not is_path(source):
        return [(source, [{"piece": _ARRAY_PIECE}])]
    if _is_pattern(source):
        found = _by_pattern(os.fspath(source), lister)
    elif os.path.isdir(source):
        names = lister(source, _is_note_file)
        found = [(Path(source, n).as_posix(), [{"piece": without_suffix(n)}]) for n in names]
    elif os.path.exists(source):
        found = [(os.fspath(source), [{"piece": Path(source).stem}])]
    else:
        raise InputError("no such file or folder", source)
    if not found:
        raise InputError(f"matches no note file ({', '.join(NOTE_SUFFIXES)})", source)
    return found


def _keep_one(known: dict[str, Any], piece: str, notes: Any) -> None:
    if piece in known:
        raise InputError(
            f"and {known[piece]} both stand for {quoted(piece)}; "
            "narrow the choice with a pattern such as '{piece}.mid'",
            notes,
        )
    known[piece] = notes


def _known_readings(
    notes: Any, source: Any, readings: list[dict[str, str]], pieces: Collection[str]
) -> list[dict[str, str]]:
    """Return the readings of a name in which the piece is one of the reference's."""
    known = [reading for reading in readings if reading["piece"] in pieces]
    if len(readings) > 1:  # the separator also stands inside a name, so try each piece in it
        path, text = str(notes), os.fspath(source)
        tail = path[len(re.split("[{*]", text)[0]) :]
        parts = (tail[a:b] for a, b in itertools.combinations(range(len(tail) + 1), 2))
        inside = sorted({part for part in parts if part in pieces})
        tried = ((own, NamePattern(text.replace("{piece}", own)).readings(path)) for own in inside)
        return [{**found[0], "piece": piece} for piece, found in tried if found]
    if known or _is_pattern(source):
        return known
    name = readings[0]["piece"]  # transcribers add a tag: song_basic_pitch.mid
    stems = (name[: mark.start()] for mark in re.finditer(r"[_.\- ]", name))
    return [{"piece": stem} for stem in stems if stem in pieces]


def _references(reference: Any, lister: _Lister) -> dict[str, Any]:
    references: dict[str, Any] = {}
    for notes, readings in _find(reference, lister):
        if len(readings) > 1:
            raise InputError("fits the pattern in two ways; make the pattern more exact", notes)
        _keep_one(references, readings[0]["piece"], notes)
    return references


def pair_pieces(
    reference: Any, estimates: Mapping[str, Any], output: StrPath | None = None
) -> Pieces:
    """Pair by piece, refusing any match that could go two ways. Systems keep their order."""
    skipped: list[Skipped] = []
    lister = partial(list_files, output=output, skipped=skipped)
    references = _references(reference, lister)
    own_files = {_place(notes) for notes in references.values() if is_path(notes)}
    own_stems = set(map(without_suffix, own_files))
    systems: dict[str, dict[str, Any]] = {}
    unmatched: list[str] = []
    for name, source in estimates.items():
        found = _find(source, lister)
        if _is_single(source) and len(references) == 1:
            systems[name] = dict.fromkeys(references, found[0][0])
            continue
        paired, others = 0, len(unmatched)
        on_purpose = is_path(source) and is_path(reference) and _place(source) == _place(reference)
        for notes, readings in found:
            # A reference must not pass for its own estimate, in whichever format it is saved.
            is_tagged = "system" in readings[0] or readings[0]["piece"] not in references
            place = _place(notes) if is_path(notes) and not on_purpose else ""
            if place in own_files or (is_tagged and without_suffix(place) in own_stems):
                continue
            known = _known_readings(notes, source, readings, references)
            if len(known) > 1:
                options = " or ".join(quoted(reading["piece"]) for reading in known)
                raise InputError(f"could belong to {options}; use a more exact pattern", notes)
            if known:
                system = systems.setdefault(known[0].get("system", name), {})
                _keep_one(system, known[0]["piece"], notes)
                paired += 1
            else:
                unmatched.append(str(notes) if is_path(notes) else readings[0]["piece"])
        if not paired and others == len(unmatched):
            raise UsageError(f"{source} holds no estimate of {quoted(name)}, only the references")
        if not paired:
            stray = Path(unmatched[others]).stem
            raise UsageError(
                f"no estimate of {quoted(name)} has a reference: {quoted(stray)} "
                f"is not among pieces such as {quoted(next(iter(references)))}; "
                "name the piece with a pattern such as '{piece}_ref.csv'"
            )
    return Pieces(references, systems, unmatched, list(dict.fromkeys(skipped)))
