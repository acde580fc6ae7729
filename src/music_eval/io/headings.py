"""The words that head columns of notes and annotations, and the units that they state."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from music_eval.io.tables import column_key

UNITS_PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("cs", "centiseconds"), 100.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000.0),
}
# These need a rate that the heading does not give.
COUNTED_UNITS = ("sample", "samples", "frame", "frames")

# Each list is in order of preference.
START = ("onset", "start", "begin", "note_on", "time", "timestamp", "t", "from", "onsets")
END = ("offset", "end", "stop", "note_off", "to")
DURATION = ("duration", "dur", "length")
BEAT_TIME = (*START, "beat", "beats", "downbeat", "downbeats")
POSITION = (
    *("beat_position", "beat_in_bar", "position", "pos", "beat_number", "beat"),
    *("downbeat", "is_downbeat", "label", "value"),
)
LABEL = ("label", "chord", "key", "segment", "section", "function", "value", "name", "text")
HZ = ("hz", "frequency", "freq", "f0", "frequencies")
NOTE_PITCH = ("onpitch", "midi", "note_number", "pitch", "note", *HZ, "note_name")
FRAME_PITCH = (*HZ, "pitch", "midi", "value")
VOICED = ("voiced", "voiced_flag", "is_voiced", "voicing")
VELOCITY = ("velocity", "vel")
PROGRAM = ("program", "midi_program", "instrument")
IS_DRUM = ("is_drum",)
TEMPO = ("tempo", "bpm", "tempo_bpm", "tempo1", "tempo_1", "t1", "slow", "value")
SECOND_TEMPO = ("tempo2", "tempo_2", "t2", "fast")
WEIGHT = ("weight", "salience", "strength", "st1", "confidence")
INDEX = ("", "unnamed_0", "index", "idx", "id", "row", "no", "frame", "skip")
_UNUSED = ("bar", "measure", "file", "track", "probability", "pitch_bend")
KNOWN_WORDS = frozenset(
    (
        *(*BEAT_TIME, *END, *DURATION, *POSITION, *LABEL, *NOTE_PITCH, *VELOCITY, *PROGRAM),
        *(*IS_DRUM, *TEMPO, *SECOND_TEMPO, *WEIGHT, *INDEX, *VOICED, *_UNUSED),
    )
)
_PITCH_WORDS = frozenset({"pitch", "note", "number", "num", *HZ})


@dataclass(frozen=True)
class Heading:
    """A heading's word in our spelling, and its unit of time if it states one."""

    word: str
    unit: str = ""

    @property
    def is_known(self) -> bool:
        return bool(self.word) and self.word in KNOWN_WORDS


@dataclass(frozen=True)
class Schema:
    """What the rows of one kind of file hold.

    Attributes
    ----------
    roles : what a column can be for → the words that may head it
    order : the roles of the columns where there are no headings; the first is always a number
    numbers : how many numbers a row has at least
    description : a row in words, for messages
    """

    roles: Mapping[str, Sequence[str]]
    order: Sequence[str]
    numbers: int
    description: str


@lru_cache(maxsize=1024)
def parse_heading(text: str) -> Heading:
    """Return the meaning of ``Start (ms)``, ``OnsetTime``, ``pitch_midi`` and the like."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z][a-z])", " ", text)
    key = column_key(spaced)
    if key in KNOWN_WORDS:
        return Heading(key)
    if (voice := re.sub(r"_?\d{1,2}$", "", key)) in HZ:  # such as f0_2, or freq2
        return Heading(voice)
    words = [word for word in key.split("_") if word != "in"] or [key]
    for pitch_unit in ("midi", "hz"):
        names_unit = pitch_unit in words and _PITCH_WORDS.issuperset(set(words) - {pitch_unit})
        if names_unit or key == f"{pitch_unit}pitch":
            return Heading(pitch_unit)
    unit = words.pop() if words[-1] in UNITS_PER_SECOND or words[-1] in COUNTED_UNITS else ""
    word = "_".join(words)
    stem = re.sub("_?times?$", "", word)
    if stem in (*START, *END, *DURATION):
        return Heading(stem, unit)
    if not stem or (stem in BEAT_TIME and (unit or stem != word)):
        return Heading("time", unit)
    return Heading(word, unit)


def roles_by_word(headings: Sequence[Heading], schema: Schema) -> dict[str, int]:
    """Return role → column, for the roles that these headings name."""
    if not headings:
        return {}
    seconds_first = sorted(range(len(headings)), key=lambda at: headings[at].unit in COUNTED_UNITS)
    columns: dict[str, int] = {}
    for role, words in schema.roles.items():
        free = [at for at in seconds_first if at not in columns.values()]
        fitting = [at for word in words for at in free if headings[at].word == word]
        if fitting:
            columns[role] = fitting[0]
    return columns


def roles_by_place(headings: Sequence[Heading], schema: Schema) -> dict[str, int]:
    """Return `roles_by_word`, and the usual role of each column that has no word we know."""
    columns = roles_by_word(headings, schema)
    has_index = len(headings) > 1 and headings[0].word in INDEX
    for at, role in enumerate(schema.order, int(has_index)):
        if role not in columns and not (at < len(headings) and headings[at].is_known):
            columns[role] = at
    return columns
