"""Write the data that a guide works on: python examples/generate.py JOB [FOLDER].

Everything is synthesised from fixed seeds, and stands in for the output of your own model.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np

from music_eval.io.wav import write_wave

RATE = 24_000
GENRES = {"folk": 2.0, "synthwave": 5.0}  # genre → how bright its notes are


def tune(seed, brightness, seconds=6):
    """Return plucked pentatonic notes, four a second, in stereo."""
    generator, time = np.random.default_rng(seed), np.arange(RATE // 4) / RATE
    envelope = np.exp(-6 * time) * np.minimum(1, 200 * np.minimum(time, time[::-1]))
    notes = []
    for step in generator.choice([0, 2, 4, 7, 9, 12], 4 * seconds):
        phase = 2 * np.pi * 220 * 2 ** (step / 12) * time
        wave = np.tanh(brightness * np.sin(phase)) * envelope
        notes.append(np.outer(wave, generator.uniform(0.15, 0.25, 2)))
    return np.concatenate(notes)


def write_lines(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_table(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def clips():
    """Yield (id, genre, samples) for twelve prompts of each genre."""
    for number in range(24):
        genre = list(GENRES)[number % 2]
        yield f"{genre}-{number // 2:02d}", genre, tune(number, GENRES[genre])


def builds(folder):
    """Two builds of a model. The new one is quieter on folk, and has one dropout."""
    for build in ("old", "new"):
        rows = []
        for number, (name, genre, samples) in enumerate(clips()):
            if build == "new":
                samples *= np.random.default_rng(number).uniform(0.95, 1.05) * (
                    0.7 if genre == "folk" else 1
                )
                samples[round(2.1 * RATE) : round(3.1 * RATE)] *= name != "synthwave-03"
            write_wave(folder / build / f"{name}.wav", samples, RATE)
            rows.append(
                {
                    "id": name,
                    "audio": f"{name}.wav",
                    "prompt": f"{genre} tune {number}",
                    "labels": {"genre": genre},
                }
            )
        write_lines(folder / build / "manifest.jsonl", rows)
    write_table(
        folder / "prompts.csv",
        [("id", "prompt", "genre"), *((r["id"], r["prompt"], r["labels"]["genre"]) for r in rows)],
    )


def systems(folder):
    """Three systems on the same prompts, and other pieces that stand for real music."""
    builds(folder)
    for number, (name, genre, _) in enumerate(clips()):
        write_wave(folder / "small" / f"{name}.wav", tune(number, GENRES[genre] / 3), RATE)
        write_wave(folder / "real" / f"{number}.wav", tune(100 + number, GENRES[genre]), RATE)


def serving(folder):
    """Offline renders, and served ones of which one is late and one drifts off midway."""
    for number in range(4):
        offline = tune(number, 3)
        served = np.roll(offline, 480, axis=0) if number == 1 else offline.copy()
        if number == 2:
            served[3 * RATE :] = tune(99, 3)[3 * RATE :]
        write_wave(folder / "offline" / f"{number}.wav", offline, RATE)
        write_wave(folder / "served" / f"{number}.wav", served, RATE)


def notes(folder):
    """Three pieces, as played and as two checkpoints hear them."""
    for piece in range(3):
        generator = np.random.default_rng(piece)
        onsets = 1 + np.cumsum(generator.uniform(0.1, 0.4, 120))
        truth = np.column_stack(
            [onsets, onsets + generator.uniform(0.1, 0.5, 120), generator.integers(55, 80, 120)]
        )
        for name, error in (("truth", 0), ("base", 0.03), ("tuned", 0.015)):
            heard = truth + generator.normal(0, error, truth.shape) * [1, 1, 0]
            heard[generator.random(120) < 2 * error, 2] += 12
            write_table(
                folder / name / f"piece{piece}.csv", [("onset", "offset", "pitch"), *heard.round(4)]
            )


def charts(folder):
    """Twenty-four songs' charts as TJA, and a generator's slightly unsteady JSON for two."""
    (folder / "human").mkdir(parents=True, exist_ok=True)
    patterns = ["10201020", "10102011", "11201020", "10221020", "30001122", "12121000"]
    for song in range(24):
        generator = np.random.default_rng(song)
        bars = generator.choice(patterns, 32)
        header = f"TITLE:Song {song}\nBPM:{140 + song}\nOFFSET:-1\nCOURSE:Oni\n#START\n"
        (folder / "human" / f"song{song}.tja").write_text(header + ",\n".join(bars) + ",\n#END\n")
        if song < 2:
            times = 1 + np.flatnonzero(generator.random(256) < 0.6) * 30 / (140 + song)
            hits = [
                {"t": t + generator.normal(0, 0.005), "type": generator.choice(["don", "ka"])}
                for t in times
            ]
            write_lines(folder / "generated" / f"song{song}-oni.json", [{"hits": hits}])


def questions(folder):
    """A table in MuChoMusic's format, with its audio."""
    rows = [
        (
            "question_id",
            "question",
            "correct_answer",
            *(f"distractor_{n}_answer" for n in (1, 2, 3)),
            "dataset",
            "dataset_identifier",
            "genre",
        )
    ]
    for number, (_, genre, samples) in enumerate(clips()):
        write_wave(folder / "audio" / f"{number}.wav", samples, RATE)
        other = next(name for name in GENRES if name != genre)
        rows.append(
            (number, "Which genre is this?", genre, other, "opera", "reggae", "sdd", number, genre)
        )
    write_table(folder / "table.csv", rows)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (builds, systems, serving, notes, charts, questions)}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(f"usage: generate.py {'|'.join(jobs)} [FOLDER]")
    jobs[sys.argv[1]](Path(*sys.argv[2:3] or ["data"]))
