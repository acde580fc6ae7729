"""Accuracy of the tempo and key estimates on rendered scores of known tempo and key.

Needs music21, for its corpus of Bach chorales and of Ryan's fiddle tunes, and fluidsynth with a
General MIDI sound font: python benchmarks/tempo_and_key.py SOUNDFONT
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pretty_midi
from harness import print_table
from music21 import corpus, key

from music_eval import evaluate

PROGRAMS = (0, 4, 24, 40, 48, 73)  # piano, electric piano, guitar, violin, strings, flute
SECONDS, PIECES = 30, 40


def render(score, bpm, drums, generator, path):
    midi, beat = pretty_midi.PrettyMIDI(), 60 / bpm
    played, kit = (
        pretty_midi.Instrument(generator.choice(PROGRAMS)),
        pretty_midi.Instrument(0, is_drum=True),
    )
    for note in score.stripTies().flatten().notes:
        start, length = float(note.offset) * beat, float(note.quarterLength) * beat
        if length and start < SECONDS:
            played.notes += [
                pretty_midi.Note(generator.randint(70, 100), p.midi, start, start + length)
                for p in note.pitches
            ]
    for step in range(int(2 * played.get_end_time() / beat) * drums):
        sounds = [42] if step % 2 else [42, 38 if step % 4 else 36]
        kit.notes += [
            pretty_midi.Note(80, sound, step * beat / 2, step * beat / 2 + 0.1) for sound in sounds
        ]
    midi.instruments = [played, kit]
    midi.write(str(path.with_suffix(".mid")))
    subprocess.run(
        ["fluidsynth", "-niq", "-r", "22050", "-F", path, sys.argv[1], path.with_suffix(".mid")],
        check=True,
    )


def cases(composer, folder):
    generator, found = random.Random(0), 0
    paths = sorted(corpus.getComposer(composer))
    for path in generator.sample(paths, len(paths)):
        score = corpus.parse(path)
        stated, meter = (
            score.recurse().getElementsByClass(key.Key).first(),
            score.getTimeSignatures(),
        )
        if stated and stated.mode in ("major", "minor") and meter and meter[0].denominator == 4:
            bpm, drums, audio = (
                generator.randint(70, 150),
                found % 2,
                folder / f"{composer}{found}.wav",
            )
            render(score, bpm, drums, generator, audio)
            name = f"{stated.tonic.name.replace('-', 'b')} {stated.mode}"
            yield {
                "id": audio.stem,
                "audio": audio,
                "tempo_bpm": bpm,
                "key": name,
                "labels": {"set": composer + " with drums" * drums},
            }
            if (found := found + 1) == PIECES:
                return


def rows(folder):
    listed = [case for composer in ("bach", "ryansMammoth") for case in cases(composer, folder)]
    report = evaluate(listed, metrics="tempo_adherence,key_adherence")
    for name, group in report.groups["set"].items():
        for metric, loose in (
            ("tempo_adherence", "matches_folded"),
            ("key_adherence", "matches_related"),
        ):
            exact, near = (group["measures"][f"{metric}.{path}"] for path in ("matches", loose))
            counts = [round((own["mean"] or 0) * own["n"]) for own in (exact, near)]
            yield (
                f"{metric}, {name}",
                f"of {group['total']}: {counts[0]} exact, {counts[1]} {loose}, "
                f"{exact['missing']} abstained",
                "",
                None,
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
