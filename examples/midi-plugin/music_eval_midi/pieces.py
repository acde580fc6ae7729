"""Reading a MIDI file as pitches in bars."""

from dataclasses import dataclass

import mido

from music_eval import Field, InputError

DRUM_CHANNEL = 9


@dataclass
class Piece:
    """`pitches` leave out drums. `sounding` holds each note's start and end, counted in bars."""

    pitches: list[int]
    sounding: list[tuple[float, float]]
    bars: float


def read_piece(path):
    try:
        file = mido.MidiFile(path, clip=True)
    except (OSError, EOFError, ValueError, mido.KeySignatureError) as error:
        raise InputError(f"is no whole MIDI file ({error or 'it ends early'})", path) from None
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
