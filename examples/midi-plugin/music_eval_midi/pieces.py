"""Reading a MIDI file as pitches in bars."""

import io
from dataclasses import dataclass
from pathlib import Path

import mido

from music_eval import Field, InputError

DRUM_CHANNEL = 9
KEY_SIGNATURE, TWO_LETTERS = b"\xff\x59\x02", b"\xff\x01\x02"


@dataclass
class Piece:
    """`pitches` leave out drums. `sounding` holds each note's start and end, counted in bars."""

    pitches: list[int]
    sounding: list[tuple[float, float]]
    bars: float


def open_midi(path):
    data = Path(path).read_bytes()
    if (start := data.find(b"MThd")) < 0:  # a RIFF header may come first
        raise InputError("is not a MIDI file", path)
    # mido refuses a whole file for an odd key signature. No measure reads one, so they become text.
    data = data[start:].replace(KEY_SIGNATURE, TWO_LETTERS)
    try:
        file = mido.MidiFile(file=io.BytesIO(data), clip=True)
    except (OSError, EOFError, ValueError, LookupError) as error:
        raise InputError(f"is damaged: {str(error) or 'it ends early'}", path) from None
    if file.ticks_per_beat <= 0 or file.type == 2:
        raise InputError("has no bars; save it as type 0 or 1, with ticks per beat", path)
    return file


def read_piece(path):
    file = open_midi(path)
    pitches, sounding, held = [], [], {}
    bar, bar_ticks = 0.0, 4 * file.ticks_per_beat
    for message in mido.merge_tracks(file.tracks):
        bar += message.time / bar_ticks
        if message.type == "time_signature" and message.numerator:
            bar_ticks = 4 * file.ticks_per_beat * message.numerator / message.denominator
        elif message.type in ("note_on", "note_off"):
            key = message.channel, message.note
            if key in held:
                sounding.append((held.pop(key), bar))
            if message.type == "note_on" and message.velocity:
                held[key] = bar
                pitches += [message.note] * (message.channel != DRUM_CHANNEL)
    return Piece(pitches, [*sounding, *((start, bar) for start in held.values())], bar)


MIDI = Field("midi", files="one", reader=read_piece, meaning="a generated MIDI file")
FIELDS = (MIDI,)
