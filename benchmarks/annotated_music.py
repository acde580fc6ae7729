"""Excerpts of music whose true beats, tempo, key, chords or melody are known.

MUSIC holds the unpacked Debian packages fretsonfire-songs-muldjord, fretsonfire-songs-sectoid and
openttd-openmsx, and clones of UltraStar-Deluxe/songs and music-x-lab/POP909-Dataset, each named
OWNER+NAME. Every second piece is held out: it played no part in the choice of any constant.
"""

import re
import subprocess
import warnings

import numpy as np
import pretty_midi

from music_eval import open_audio
from music_eval.io.keys import PITCH_CLASSES, parse_key
from music_eval.io.wav import write_wave

SECONDS, POP_SONGS = 30, 40
# Krumhansl and Kessler's ratings, which are not the profiles that our estimator uses.
MAJOR = [6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88]
MINOR = [6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17]


def cut(files, start, path):
    if not path.exists():
        stems = [open_audio(file) for file in files]
        rate = stems[0].sample_rate
        span = round(start * rate), round((start + SECONDS) * rate)
        write_wave(path, sum(s.read_padded(*span).mean(axis=0) for s in stems) / 2, rate)
    return str(path)


def render(midi, start, font, path):
    if not path.exists():
        excerpt = pretty_midi.PrettyMIDI(resolution=960)
        for given in midi.instruments:
            played = pretty_midi.Instrument(given.program, given.is_drum)
            rows = rows_within([(n.start, n.end, n) for n in given.notes], start)
            played.notes = [pretty_midi.Note(n.velocity, n.pitch, a, b) for a, b, n in rows]
            excerpt.instruments.append(played)
        excerpt.write(str(score := path.with_suffix(".mid")))
        command = ["fluidsynth", "-niq", "-C0", "-r", "22050", "-F", path, font, score]
        subprocess.run(command, check=True, capture_output=True, timeout=60)
        write_wave(path, open_audio(path).read_padded(0, SECONDS * 22_050).T, 22_050)
    return str(path)


def rows_within(rows, start):
    moved = [(max(a - start, 0.0), min(b - start, SECONDS), what) for a, b, what in rows]
    return [row for row in moved if row[1] - row[0] > 0.01]


def pulse(beats, start):
    """Return the beats of an excerpt, and its tempo if that is steady."""
    inside = np.array([at - start for at in beats if start <= at < start + SECONDS])
    gaps = np.diff(inside)
    steady = np.ptp(np.percentile(gaps, [10, 90])) < 0.1 * gaps.mean()
    return {"beats": inside.tolist(), **({"tempo_bpm": 60 / gaps.mean()} if steady else {})}


def read_midi(path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pretty_midi.PrettyMIDI(str(path))


def rock(music, font, folder):
    for number, notes in enumerate(sorted(music.glob("fretsonfire*/**/notes.mid"))):
        stems = [notes.with_name(f"{name}.ogg") for name in ("song", "guitar")]
        for start in (20, 50, 80):
            audio = cut(stems, start, folder / f"rock-{number}-{start}.wav")
            yield number, {"audio": audio, **pulse(read_midi(notes).get_beats(), start)}


def sung_key(notes):
    """Return the key that fits the notes of a whole song. That label is model-made."""
    held = np.bincount([p % 12 for _, _, p in notes], [b - a for a, b, _ in notes], 12)
    fits = {
        f"{PITCH_CLASSES[tonic]} {mode}": np.corrcoef(held, np.roll(profile, tonic))[0, 1]
        for mode, profile in (("major", MAJOR), ("minor", MINOR))
        for tonic in range(12)
    }
    return max(fits, key=fits.get)


def karaoke(music, font, folder):
    songs = {file.parent: file for file in sorted(music.glob("UltraStar*/*/*/audio.*"))}
    for number, (song, file) in enumerate(songs.items()):
        text = (song / "song.txt").read_text(encoding="latin-1")
        bpm, gap = (
            float(re.search(rf"#{tag}:([\d.,]+)", text)[1].replace(",", "."))
            for tag in ("BPM", "GAP")
        )
        notes = [
            (
                gap / 1000 + int(at) * 15 / bpm,
                gap / 1000 + (int(at) + int(n)) * 15 / bpm,
                60 + int(p),
            )
            for at, n, p in re.findall(r"(?m)^[:*] (\d+) (\d+) (-?\d+)", text)
        ]
        for part, start in enumerate((notes[0][0], notes[len(notes) // 2][0])):
            audio = cut([file], start, folder / f"karaoke-{number}-{part}.wav")
            yield (
                number,
                {"audio": audio, "melody": rows_within(notes, start), "key": sung_key(notes)},
            )


def labelled_rows(path):
    return [(float(a), float(b), label) for a, b, label in map(str.split, path.open())]


def pop_piano(music, font, folder):
    for number, song in enumerate(sorted(music.glob("*POP909*/POP909/0*"))[:POP_SONGS]):
        midi, start = read_midi(song / f"{song.name}.mid"), 30
        keys = rows_within(labelled_rows(song / "key_audio.txt"), start)
        tune = [(n.start, n.end, n.pitch) for n in midi.instruments[0].notes]
        yield (
            number,
            {
                "audio": render(midi, start, font, folder / f"pop-{number}.wav"),
                "chords": rows_within(labelled_rows(song / "chord_midi.txt"), start),
                "melody": rows_within(tune, start) or None,
                "key": str(parse_key(keys[0][2])) if len(keys) == 1 else None,
                **pulse(np.loadtxt(song / "beat_midi.txt")[:, 0], start),
            },
        )


def game_scores(music, font, folder):
    for number, path in enumerate(sorted(music.glob("openttd*/**/*.mid"))):
        try:
            midi = read_midi(path)
        except Exception as error:  # mido refuses a few of these files
            print(f"left out {path.name}: {error}")
            continue
        audio = render(midi, 10, font, folder / f"game-{number}.wav")
        yield number, {"audio": audio, **pulse(midi.get_beats(), 10)}


SETS = {
    "rock recordings": rock,
    "karaoke recordings": karaoke,
    "rendered pop piano": pop_piano,
    "rendered game scores": game_scores,
}


def annotated_cases(music, font, folder):
    """Yield manifest lines, with the labels ``set`` and ``part``. Audio is kept in `folder`."""
    for name, pieces in SETS.items():
        for count, (number, fields) in enumerate(pieces(music, font, folder)):
            labels = {"set": name, "part": "held out" if number % 2 else "seen"}
            given = {field: value for field, value in fields.items() if value}
            yield {"id": f"{name} {count}", **given, "labels": labels}
