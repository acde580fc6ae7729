"""The names of stems, and which stems make up which."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence

from music_eval.core.measure import path_part
from music_eval.core.rules import folded

VOCALS, OTHER, ACCOMPANIMENT = "vocals", "other", "accompaniment"
USUAL_STEMS = (VOCALS, "drums", "bass", OTHER)
# What separators call the sum of everything but the vocals.
_ALIASES = dict.fromkeys(("no_vocals", "instrumental", "instrum"), ACCOMPANIMENT)
_ALL_BUT = re.compile("^(?:no|minus)[ _-]")  # Demucs writes no_drums, and UVR "No Drums"
_PART = re.compile(r"\+\d+$")  # the files drums+1 and drums+2 are summed


def stem_name(written: str) -> str:
    """Return the name under which a stem is paired and reported."""
    name = _ALL_BUT.sub("no_", _PART.sub("", folded(written)))
    return _ALIASES.get(name, path_part(name))


def is_part(written: str) -> bool:
    """Return whether a name is that of one among several files of a stem."""
    return bool(_PART.search(written))


def rest_of(name: str) -> str:
    """Return the name of the sum of all stems but this one."""
    return stem_name(f"no_{name}")


def left_out_of(name: str) -> str | None:
    """Return the one stem that a sum such as ``no_drums`` lacks; None for any other stem."""
    return VOCALS if name == ACCOMPANIMENT else name[3:] if name.startswith("no_") else None


def parts_of(name: str, references: Collection[str]) -> list[str]:
    """Return the true stems that make up a stem. There are none if it cannot be scored."""
    if name in references:
        return [name]
    lacking = left_out_of(name)
    singles = [own for own in in_usual_order(references) if left_out_of(own) is None]
    # Without true vocals a song is an instrumental, but other stems may only be named otherwise.
    is_known = lacking in USUAL_STEMS or lacking in singles
    return [own for own in singles if own != lacking] if is_known else []


def in_usual_order(names: Iterable[str]) -> list[str]:
    """Return stems in the order of the published tables, with sums of stems last."""
    given = set(names)
    rest = sorted(given.difference(USUAL_STEMS), key=lambda name: (bool(left_out_of(name)), name))
    return [name for name in USUAL_STEMS if name in given] + rest


def expected_stems(references: Collection[str], estimates: Collection[str]) -> list[str]:
    """Return the stems that a system must estimate.

    An estimated sum stands for all its parts, unless some of them are estimated too.
    """
    singles, expected = {name for name in references if not left_out_of(name)}, set(references)
    for name in filter(left_out_of, {*references, *estimates}):
        parts = set(parts_of(name, singles))
        if parts and name not in estimates:
            expected.discard(name)
        elif parts:
            expected.add(name)
            if parts.isdisjoint(estimates):
                expected -= parts
    return in_usual_order(expected)


def possible_stems(references: Collection[str]) -> set[str]:
    """Return the stems that can be scored: the true ones, and the sums that they make."""
    sums = (rest_of(name) for name in (*USUAL_STEMS, *references) if not left_out_of(name))
    return {*references, *(name for name in sums if parts_of(name, references))}


def rest_named_other(references: Collection[str], estimates: Collection[str]) -> str | None:
    """Return the sum that ``other`` may stand for, as it does in many models of two stems."""
    if OTHER not in estimates or len(estimates) != 2:
        return None
    (name,) = set(estimates) - {OTHER}
    rest = rest_of(name)
    parts = [] if left_out_of(name) else parts_of(rest, references)
    return rest if parts and parts != [OTHER] else None


def groups_of(names: Sequence[str]) -> list[tuple[list[str], list[str]]]:
    """Return (stems that are scored together, those that take their scores from there).

    As in museval, vocals and accompaniment are a pair of their own. So is any stem and its rest.
    """
    singles = [name for name in names if not left_out_of(name)]
    pairs = [
        [own for own in names if own in (left_out_of(name), name)]
        for name in filter(left_out_of, names)
    ]
    alone = [name for name in singles if not any(name in pair for pair in pairs)]
    return [*((pair, pair) for pair in pairs), (singles, alone)]
