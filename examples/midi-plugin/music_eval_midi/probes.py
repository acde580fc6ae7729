"""Damage for ``audit-metrics``, which shows whether the measures notice it."""

import copy

from music_eval import Probe

from .pieces import DRUM_CHANNEL, MIDI, open_midi


class WrongNotes(Probe):
    name, field = "midi_wrong_notes", MIDI
    meaning, doses = "share of notes that are a semitone off", (0.05, 0.2, 0.5)

    def load(self, case, options):
        return case.load(MIDI, open_midi)

    def damage(self, subject, dose, random):
        damaged = copy.deepcopy(subject)
        for track in damaged.tracks:
            played = {}  # so that a note's end moves with its start
            for message in track:
                if message.type in ("note_on", "note_off") and message.channel != DRUM_CHANNEL:
                    key = message.channel, message.note
                    if message.type == "note_on" and message.velocity:
                        played[key] = message.note ^ 1 if random.random() < dose else message.note
                    message.note = played.get(key, message.note)
        return damaged

    def length(self, subject):
        return subject.length

    def is_same(self, subject, damaged):
        return subject.tracks == damaged.tracks

    def save(self, subject, stem):
        subject.save(path := stem.with_suffix(".mid"))
        return {MIDI: path}
