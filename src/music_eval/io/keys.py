"""Musical keys as people write them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from music_eval.core.errors import InputError, quoted

PITCH_CLASSES = ("C", "C#", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
_KEY = re.compile(
    r"([A-G])[ -]?(#|♯|b|♭|sharp|flat)?[\s:_-]*(major|maj|minor|min|m|ionian|aeolian)?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Key:
    """A tonic as a pitch class (C is 0), and a mode."""

    tonic: int
    minor: bool

    def __str__(self) -> str:
        return f"{PITCH_CLASSES[self.tonic]} {'minor' if self.minor else 'major'}"


def parse_key(text: str) -> Key:
    """Return the key in ``F# minor``, ``Bbm``, ``E flat``, ``C:maj`` and the like."""
    # music21 writes B flat major as "B- major". Alone, "B-" is also a lead sheet's B minor.
    match = _KEY.fullmatch(re.sub("^([A-Ga-g])- (?=[Mm])", r"\1b ", text.strip()))
    if not match or match[0].endswith("-"):
        raise InputError(f'expected a major or minor key such as "F# minor", found {quoted(text)}')
    letter, accidental, mode = match[1].upper(), (match[2] or "").lower(), match[3] or ""
    shift = 0 if not accidental else 1 if accidental in ("#", "♯", "sharp") else -1
    minor = mode == "m" or mode.lower() in ("minor", "min", "aeolian")
    return Key((PITCH_CLASSES.index(letter) + shift) % 12, minor)
