"""Chord symbols as musicians type them, and in Harte's syntax."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from music_eval.core.errors import InputError, quoted

_SPELLINGS = str.maketrans(
    {"♯": "#", "♭": "b", "𝄪": "##", "𝄫": "bb", "∆": "Δ", "△": "Δ", "º": "°", "Ø": "ø"}
    | {"♮": "", "‖": "||", "𝄆": "|:", "𝄇": ":|", "\N{MULTIPLICATION SIGN}": "x"}
    | dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}", "-")
)
_NOTE = "[A-G](?:##?|bb?)?"
_DEGREE = r"[#b]{0,2}(?:1[0-3]|[1-9])"
_NO_CHORD = re.compile(r"N\.?C\.?|N|X", re.IGNORECASE)
_SYMBOL = re.compile(rf"(?P<root>{_NOTE})(?P<kind>.*?)(?:/(?P<bass>{_NOTE}|{_DEGREE}))?")
_HARTE_KIND = re.compile(rf":(?P<short>[^()]*)(?:\((?P<list>\*?{_DEGREE}(?:,\*?{_DEGREE})*)\))?")
_KIND = re.compile(
    r"(?P<triad>(?i:minor|min|mi|dim|aug|hdim|dom)|m(?!a[j\d]|a$|A[Jj])|o(?!mit)|[-+°ø])?"
    r"(?P<major>(?i:major|maj)|ma|M|Δ|\^|j)?(?P<top>69|13|11|[245679])?(?P<rest>.*)"
)
_CHANGE = re.compile(
    r"sus(?P<sus>[24]?)(?P<over>7|9|13)?|(?:no|omit)(?P<omit>[35])|(?P<alt>alt)|"
    r"(?P<sharp_five>aug|\+(?!\d))|(?:add|(?=[-+#b\d]))(?P<sign>[-+#b]?)(?P<add>13|11|[24569])"
)
# Bar lines, commas, square brackets, arrows, and a dash that stands between two chords.
_BETWEEN = re.compile(r"[\s;\[\]]+|,(?![^()]*\))|\|+|-*[>→]|-(?=[A-GN])")
_NO_CHANGE = re.compile(r"[-%/.:]*")
_HEADING = re.compile(
    r"\b(?:intro|verse|(?:pre-?)?chorus|bridge|solo|interlude|outro)(?: \d+)?(?::|(?=\]))", re.I
)
_SPELT_OUT = re.compile(rf"\b({_NOTE}) +((?i:major|minor|maj|min|dim|aug|sus))")
_ALTERATIONS = re.compile(r"\([^()A-G]*\)")
_OPTIONAL = re.compile(r"(?<![^\s|,])\((?=[A-GN])((?:[^()]|\([^()]*\))*)\)")
_REPEAT_MARK = re.compile(r"(\n|\|:|:(?=\|)|(?<![^\s|])\(?(?:x ?[1-9]\d?|[1-9]\d?x)\b\)?)")
_MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)


@dataclass(frozen=True)
class Chord:
    """Pitch classes, with C as 0. `core` is the triad; it and `notes` are empty for no chord."""

    root: int
    bass: int
    core: frozenset[int]
    notes: frozenset[int]


NO_CHORD = Chord(0, 0, frozenset(), frozenset())


def _accidentals(text: str) -> int:
    return text.count("#") + text.count("+") - text.count("b") - text.count("-")


def _pitch_class(note: str) -> int:
    return (_MAJOR_SCALE["CDEFGAB".index(note[0])] + _accidentals(note)) % 12


def _semitones(degree: str) -> int:
    return (_MAJOR_SCALE[(int(degree.lstrip("*+-#b")) - 1) % 7] + _accidentals(degree)) % 12


def _stacked(triad: str, major: str, top: str) -> dict[int, int]:
    """Return degree → semitones for a triad and the thirds that are stacked on it."""
    diminished, half = triad in ("dim", "°", "o"), triad in ("hdim", "ø")
    minor = diminished or half or triad in ("minor", "min", "mi", "m", "-")
    fifth = 6 if diminished or half else 8 if triad in ("aug", "+") else 7
    degrees = {1: 0, 3: 3 if minor else 4, 5: fifth}
    if top in ("7", "9", "11", "13") or (not top and (half or major in ("Δ", "^"))):
        degrees[7] = 11 if major else 9 if diminished else 10
    added = {"2": [2], "4": [4], "6": [6], "69": [6, 9], "9": [9], "11": [9, 11], "13": [9, 13]}
    degrees.update({d: _semitones(str(d)) for d in added.get(top, ())})
    if top == "5" and triad == "-":  # C-5 lowers the fifth, as C+5 raises it
        degrees.update({3: 4, 5: 6})
    elif top in ("4", "5") and not triad:
        del degrees[3]
    return degrees


def _typed_degrees(kind: str) -> dict[int, int] | None:
    parts = _KIND.fullmatch(re.sub("[(),]", "", re.sub(r"\((?=9|11|13)", "(add", kind)))
    if not parts or kind.count("(") != kind.count(")"):
        return None
    degrees = _stacked((parts["triad"] or "").lower(), parts["major"] or "", parts["top"] or "")
    rest = parts["rest"]
    while change := _CHANGE.match(rest):
        rest = rest[change.end() :]
        if change["sus"] is not None:
            degrees.update(_stacked("", "", change["over"] or ""))
            degrees[3] = 2 if change["sus"] == "2" else 5
        elif change["omit"] or change["alt"]:
            degrees.pop(int(change["omit"] or 5), None)
        elif change["sharp_five"]:
            degrees[5] = 8
        else:
            degrees[int(change["add"])] = _semitones(change["sign"] + change["add"])
    return None if rest else degrees


def _harte_degrees(kind: str) -> dict[int, int] | None:
    parts = _HARTE_KIND.fullmatch(kind)
    if not parts or not (parts["short"] or parts["list"]):
        return None
    degrees = {1: 0} if parts["short"] in ("", "1") else _typed_degrees(parts["short"])
    if degrees is None:
        return None
    for degree in parts["list"].split(",") if parts["list"] else ():
        number = int(degree.lstrip("*#b"))
        if degree.startswith("*"):
            degrees.pop(number, None)
        else:
            degrees[number + 100 * (number in degrees)] = _semitones(degree)
    return degrees


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_SPELLINGS)).strip()


@lru_cache(maxsize=1024)
def parse_chord(symbol: str) -> Chord:
    """Return the chord in ``Am``, ``F#m7b5``, ``C/G``, ``B♭maj7``, ``N.C.`` or ``A:min7/b3``."""
    text = _plain(symbol)
    if _NO_CHORD.fullmatch(text):
        return NO_CHORD
    if ":" not in text:  # the 9 of C6/9 or C7/9 is added, and is no bass note
        text = re.sub(rf"(?<=\d)/({_DEGREE})", r"(\1)", text)
        text = re.sub(r"/(?=(?i:maj)|M|Δ)", "", text).replace("7M", "M7")  # Cm/maj7 and C7M
    parts = _SYMBOL.fullmatch(text)
    read = _harte_degrees if ":" in text else _typed_degrees
    degrees = read(parts["kind"]) if parts else None
    if not parts or not degrees:
        raise InputError(
            f"has the unreadable chord {quoted(symbol)}; write chords like Am, F#m7b5, C/G, "
            "Bbmaj7, N.C. or A:min7"
        )
    root, under = _pitch_class(parts["root"]), parts["bass"] or "1"
    bass = _pitch_class(under) if under[0].isupper() else (root + _semitones(under)) % 12
    core = frozenset((root + steps) % 12 for degree, steps in degrees.items() if degree <= 5)
    notes = frozenset((root + steps) % 12 for steps in degrees.values())
    return Chord(root, bass, core or notes, notes | {bass})


def _words(text: str) -> list[str]:
    words = (word for word in _BETWEEN.split(text) if not _NO_CHANGE.fullmatch(word))
    # Strokes after a chord count its beats, and a full stop ends a sentence.
    return [w if _NO_CHORD.fullmatch(w) else re.sub(r"(?:/{2,}|\.+)$", "", w) for w in words]


def split_progression(text: str) -> list[str]:
    """Return the symbols of a sheet such as ``|: Am F :| C/G %`` or ``Am-F-C-G``, unchecked.

    Repeats of a part are written out. A count such as ``x3`` is for the repeat signs before it, or
    else for its line.
    """
    text = _SPELT_OUT.sub(r"\1\2", _HEADING.sub("", text.translate(_SPELLINGS)))
    text = _ALTERATIONS.sub(lambda found: re.sub(r",?\s+", ",", found[0]), text)
    text = _OPTIONAL.sub(r" \1 ", text)
    once: list[str] = []
    symbols: list[str] = []
    line = opened = 0
    repeated: list[str] = []
    parts = _REPEAT_MARK.split(text)
    for part, mark in zip(parts[::2], [*parts[1::2], "\n"], strict=True):
        if words := _words(part):
            once += words
            symbols += words
            repeated = []
        if mark == "\n":
            line = len(symbols)
        elif mark == "|:":
            opened = len(symbols)
        elif mark == ":":
            repeated = symbols[opened:]
            symbols += repeated
            line = opened = len(symbols)
        else:
            times = int(mark.strip("(x )"))
            if repeated:  # which the signs have played twice
                symbols[-2 * len(repeated) :] = repeated * times
            else:
                symbols += symbols[line:] * (times - 1)
            line, opened, repeated = len(symbols), len(symbols), []
    # A progression goes round anyway.
    return once if once and symbols == once * (len(symbols) // len(once)) else symbols
