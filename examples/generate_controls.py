"""Write the data of the guide to controllable models: python examples/generate_controls.py.

Everything is synthesised from fixed seeds, and stands in for the output of your own models.
"""

from pathlib import Path

import numpy as np

from music_eval.io.wav import write_wave

RATE, SECONDS = 22_050, 8
CHORDS = {"C": (48, 52, 55), "Dm": (50, 53, 57), "Em": (52, 55, 59), "F": (53, 57, 60)}
CHORDS |= {"G": (43, 47, 50), "Am": (45, 48, 52)}
PROGRESSIONS = ("Am F C G", "C Am Dm G", "Em C G Am", "Dm G C F", "F G Em Am", "C Em F G")


def pluck(pitch, seconds):
    time, hz = np.arange(round(seconds * RATE)) / RATE, 440 * 2 ** ((pitch - 69) / 12)
    envelope = np.exp(-4 * time) * np.minimum(1, 200 * np.minimum(time, time[::-1]))
    return envelope * sum(np.sin(2 * np.pi * n * hz * time) / n**2 for n in range(1, 8))


def tune(seed):
    pitches = np.random.default_rng(seed).choice([72, 74, 76, 77, 79, 81], 2 * SECONDS)
    return 0.2 * np.concatenate([pluck(pitch, 0.5) for pitch in pitches])


def backing(progression):
    strums = [sum(pluck(pitch, 0.5) for pitch in CHORDS[name]) for name in progression.split()]
    return 0.15 * np.concatenate(np.repeat(strums, 4, axis=0))


def save(name, samples):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    write_wave(name, samples, RATE)


if __name__ == "__main__":
    rows = ["id,chords"]
    for seed, progression in enumerate(PROGRESSIONS):
        rows.append(f"song{seed},{progression}")
        save(f"data/tunes/song{seed}.wav", tune(seed))
        save(f"data/steered/song{seed}.wav", tune(seed) + backing(progression))
        save(f"data/text-only/song{seed}.wav", tune(seed + 10) + backing(PROGRESSIONS[seed - 1]))
    Path("data/requests.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
