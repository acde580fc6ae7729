"""Standard MIDI files, types 0 and 1, as timed notes."""

from __future__ import annotations

import bisect
import struct
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError

HIGHEST_MIDI = 127  # of a pitch, a velocity or a program
_DEFAULT_TEMPO = 500_000  # microseconds a quarter note
_DRUM_CHANNEL = 9
_PEDAL_CONTROLLER = 64
_NO_PROGRAM = -1

# (track, channel, pitch, first tick, last tick, velocity, program)
_Note = tuple[int, int, int, int, int, int, int]
# (tick, velocity, program)
_Strike = tuple[int, int, int]


@dataclass
class MidiContent:
    """A file's events in ticks, and a count by reason of what could not become a note."""

    ticks_per_quarter: int
    notes: list[_Note] = field(default_factory=list)
    tempos: list[tuple[int, int]] = field(default_factory=list)
    pedal: list[tuple[int, int, int, bool]] = field(default_factory=list)
    programs: list[tuple[int, int, int]] = field(default_factory=list)  # (channel, tick, program)
    dropped: Counter[str] = field(default_factory=Counter)
    bends: int = 0
    last_tick: int = 0


def is_midi(data: bytes) -> bool:
    """Return whether bytes begin like a MIDI file, bare or in a RIFF wrapper."""
    return data[:4] == b"MThd" or (data[:4] == b"RIFF" and data[8:12] == b"RMID")


def _cut(data: bytes, inside: str) -> InputError:
    return InputError(f"the MIDI file is cut: it ends at byte {len(data)}, inside {inside}")


def _variable_length(track: bytes, at: int, base: int) -> tuple[int, int]:
    value = 0
    for position in range(at, at + 4):
        value = value << 7 | track[position] & 0x7F
        if track[position] < 0x80:
            return value, position + 1
    raise InputError(f"damaged MIDI: the number at byte {base + at} is longer than 4 bytes")


def _close(open_notes: deque[_Strike], tick: int, close_all: bool) -> list[_Strike]:
    """Remove and return the notes that a note-off ends."""
    closed = [open_notes.popleft()]
    while close_all and open_notes and open_notes[0][0] < tick:
        closed.append(open_notes.popleft())
    return closed


def _read_track(
    track: bytes, number: int, base: int, content: MidiContent, close_all: bool
) -> None:
    sounding: defaultdict[tuple[int, int], deque[_Strike]] = defaultdict(deque)
    # pretty_midi looks only at the note's own track, and does so when the note ends.
    programs = [0 if close_all else _NO_PROGRAM] * 16
    at = tick = running = 0
    while at < len(track):
        delta, at = (track[at], at + 1) if track[at] < 0x80 else _variable_length(track, at, base)
        tick += delta
        status = track[at]
        if status in (0xFF, 0xF0, 0xF7):
            meta = track[at + 1] if status == 0xFF else None
            size, at = _variable_length(track, at + 1 + (status == 0xFF), base)
            if at + size > len(track):
                raise IndexError
            if meta == 0x2F:
                break
            if meta == 0x51 and size == 3:
                content.tempos.append((tick, int.from_bytes(track[at : at + 3], "big")))
            at += size
            continue
        if 0x80 <= status < 0xF0:
            running, at = status, at + 1
        elif status >= 0xF0 or not running:
            raise InputError(f"damaged MIDI: byte {base + at} (0x{status:02X}) starts no event")
        kind, channel = running & 0xF0, running & 0x0F
        first, second = track[at], 0 if kind in (0xC0, 0xD0) else track[at + 1]
        if (first | second) & 0x80:
            raise InputError(f"damaged MIDI: the event at byte {base + at} has a value above 127")
        at += 1 if kind in (0xC0, 0xD0) else 2
        if kind == 0x90 and second:
            sounding[channel, first].append((tick, second, programs[channel]))
        elif kind <= 0x90 and sounding[channel, first]:
            for start, velocity, struck_as in _close(sounding[channel, first], tick, close_all):
                program = programs[channel] if close_all else struck_as
                content.notes.append((number, channel, first, start, tick, velocity, program))
            if len(content.notes) > limits.NOTES:
                raise InputError(f"has more than {limits.NOTES:,} notes, which is the limit")
        elif kind <= 0x90:
            content.dropped["stray_note_off"] += 1
        elif kind == 0xB0 and first == _PEDAL_CONTROLLER:
            content.pedal.append((number, channel, tick, second >= 64))
        elif kind == 0xC0:
            programs[channel] = first
            content.programs.append((channel, tick, first))
        elif kind == 0xE0 and (first, second) != (0, 64):
            content.bends += 1
    content.dropped["never_closed"] += sum(map(len, sounding.values()))
    content.last_tick = max(content.last_tick, tick)


def parse_midi(data: bytes, *, close_all: bool = False) -> MidiContent:
    """Return a file's events. A note-off ends the oldest open note, or with `close_all`, all."""
    at = 20 if data[:4] == b"RIFF" else 0
    if len(data) < at + 14:
        raise _cut(data, "the header")
    size, kind, tracks, division = struct.unpack_from(">IHHH", data, at + 4)
    if division & 0x8000:
        raise InputError("is timed in SMPTE frames; export it with ticks per quarter note")
    if kind > 1 and tracks > 1:
        raise InputError(f"is MIDI type {kind}, whose tracks share no time; export type 0 or 1")
    if not division or size < 6:
        raise InputError("damaged MIDI: the header has no ticks per quarter note")
    content, number = MidiContent(division), 0
    at += 8 + size
    while number < tracks:
        start = at + 8
        end = start + int.from_bytes(data[at + 4 : start], "big")
        if end > len(data):
            raise _cut(data, f"track {number + 1} of {tracks}")
        if data[at : at + 4] == b"MTrk":
            try:
                _read_track(data[start:end], number, start, content, close_all)
            except IndexError:
                raise InputError(
                    f"damaged MIDI: a track ends at byte {end}, inside an event"
                ) from None
            number += 1
        at = end
    return content


def _sustained(notes: list[_Note], content: MidiContent) -> list[_Note]:
    """Hold a note released under the pedal until the pedal lifts or its pitch is struck again."""
    pedal: defaultdict[int, list[tuple[int, bool]]] = defaultdict(list)
    # A channel is one instrument, unless several tracks play on it with a pedal each.
    own_pedal = {(track, channel) for track, channel, *_ in content.pedal}
    playing = {(track, channel) for track, channel, *_ in notes}
    shared = {channel: track for track, channel in sorted(own_pedal - playing)}
    for track, channel, tick, down in content.pedal:
        pedal[track << 4 | channel].append((tick, down))
    lifts = {key: [tick for tick, down in events if not down] for key, events in pedal.items()}
    strikes: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
    for note in sorted(notes):
        strikes[note[:3]].append(note[3])
    held = []
    for track, channel, pitch, start, end, velocity, program in notes:
        owner = track if (track, channel) in own_pedal else shared.get(channel, track)
        events = pedal[owner << 4 | channel]
        last = bisect.bisect_right(events, end, key=lambda event: event[0]) - 1
        if last >= 0 and events[last][1] and end > start:
            ups, again = lifts[owner << 4 | channel], strikes[track, channel, pitch]
            lift, strike = bisect.bisect_right(ups, end), bisect.bisect_left(again, end)
            end = min([*ups[lift : lift + 1], *again[strike : strike + 1], content.last_tick])
        held.append((track, channel, pitch, start, end, velocity, program))
    return held


def _programs(table: NDArray[np.float64], content: MidiContent) -> NDArray[np.float64]:
    """Return each note's program. Where its track set none, another track may have, else 0."""
    programs = table[:, 6].copy()
    changes = np.array(sorted(content.programs, key=lambda c: c[:2]), np.float64).reshape(-1, 3)
    for channel in np.unique(table[programs == _NO_PROGRAM, 1]):
        own = changes[changes[:, 0] == channel]
        unset = (programs == _NO_PROGRAM) & (table[:, 1] == channel)
        programs[unset] = np.append(0, own[:, 2])[own[:, 1].searchsorted(table[unset, 3], "right")]
    return programs


def timed_notes(content: MidiContent, *, pedal: bool) -> NDArray[np.float64]:
    """Return rows of (onset s, offset s, MIDI number, velocity, program, is drum)."""
    notes = content.notes
    table = np.array(_sustained(notes, content) if pedal else notes, np.float64).reshape(-1, 7)
    changes = np.array(
        [(0, _DEFAULT_TEMPO), *sorted(content.tempos, key=lambda t: t[0])], np.float64
    )
    ticks, tempos = changes.T
    elapsed = np.concatenate([[0.0], np.cumsum(np.diff(ticks) * tempos[:-1])])
    segment = np.searchsorted(ticks, table[:, 3:5], "right") - 1
    microticks = elapsed[segment] + (table[:, 3:5] - ticks[segment]) * tempos[segment]
    seconds = microticks / (1e6 * content.ticks_per_quarter)
    is_drum = table[:, 1] == _DRUM_CHANNEL
    return np.column_stack([seconds, table[:, [2, 5]], _programs(table, content), is_drum])
