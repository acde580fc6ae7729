"""Chance matches on one sampled instrument: python benchmarks/copies_of_samples.py SOUNDFONT.

Every piece is a random tune over four chords, in one key and at one tempo, so that each note has
its twin in every other piece. It needs fluidsynth and pretty_midi.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table  # first, since it limits numpy's threads

# isort: split
import numpy as np
import pretty_midi

from music_eval import evaluate, index_audio, open_audio

RATE = 11_025
PROGRAMS = {"piano": 0, "electric piano": 4, "harp": 46}
SCALE = [48 + 12 * octave + step for octave in range(4) for step in (0, 2, 4, 5, 7, 9, 11)]


def piece(seconds, program, random, folder):
    instrument, at, note = pretty_midi.Instrument(program), 0.0, 10
    while at < seconds:
        length = random.choice([0.25, 0.25, 0.5, 0.5, 1])
        note = np.clip(note + random.integers(-3, 4), 5, 22)
        instrument.notes.append(pretty_midi.Note(80, SCALE[note], at, at + length))
        if at % 2 == 0:
            chord = SCALE[random.choice([0, 3, 4, 5]) :][:5:2]
            instrument.notes += [pretty_midi.Note(60, pitch, at, at + 2) for pitch in chord]
        at += length
    score, midi, wave = pretty_midi.PrettyMIDI(), folder / "piece.mid", folder / "piece.wav"
    score.instruments.append(instrument)
    score.write(str(midi))
    command = ["fluidsynth", "-ni", "-q", "-r", str(RATE), "-F", wave, sys.argv[1], midi]
    subprocess.run(command, capture_output=True, check=True)
    return open_audio(wave).read(0, seconds * RATE).mean(axis=0)


def sources(takes, index):
    report = evaluate([(take, RATE) for take in takes], metrics="copies", corpus=index)
    return [[m["source"] for m in own["metrics"]["copies"]["matches"]] for own in report.results]


def rows(folder):
    random = np.random.default_rng(2027)
    for name, program in PROGRAMS.items():
        songs = piece(1800, program, random, folder).reshape(10, -1)
        index = index_audio([(song, RATE) for song in songs], output=folder / f"{program}.index")
        takes = piece(1200, program, random, folder).reshape(40, -1)
        matched = sum(map(bool, sources(takes, index)))
        yield f"{name}: unrelated clips with a match", f"{matched} of {len(takes)}", "", None
        for number, take in enumerate(takes[:20]):
            passage = songs[number % 10][7 * number * RATE :][: 10 * RATE]
            take[7 * RATE : 17 * RATE] = random.normal(passage, passage.std() / 10**0.5)
        found = sum(f"audio-{n % 10}" in own for n, own in enumerate(sources(takes[:20], index)))
        yield f"{name}: 10 s passages under noise at 10 dB, found", f"{found} of 20", "", None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
