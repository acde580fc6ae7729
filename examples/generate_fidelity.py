"""Write the data of two guides: python examples/generate_fidelity.py codecs|stems [FOLDER].

Everything is synthesised from fixed seeds, and stands in for the output of your own model.
"""

import sys
from pathlib import Path

import numpy as np

from music_eval.io.wav import write_wave

RATE = 24_000
SECONDS = 4


def notes(generator, lowest_hz, brightness, per_second):
    """Return plucked pentatonic notes in stereo."""
    time = np.arange(RATE // per_second) / RATE
    envelope = np.exp(-3 * time) * np.minimum(1, 200 * np.minimum(time, time[::-1]))
    played = []
    for step in generator.choice([0, 2, 4, 7, 9, 12], per_second * SECONDS):
        wave = np.tanh(brightness * np.sin(2 * np.pi * lowest_hz * 2 ** (step / 12) * time))
        played.append(np.outer(wave * envelope, generator.uniform(0.1, 0.2, 2)))
    return np.concatenate(played)


def band(seed):
    """Return the four stems of a song."""
    generator = np.random.default_rng(seed)
    beats = np.tile(np.exp(-np.arange(RATE // 4) / 500), 4 * SECONDS)
    return {
        "vocals": notes(generator, 440, 1.5, 2),
        "drums": generator.normal(0, 0.05, (RATE * SECONDS, 2)) * beats[:, None],
        "bass": notes(generator, 55, 2.0, 1),
        "other": notes(generator, 220, 4.0, 4),
    }


def low_pass(samples, cutoff_hz):
    spectrum = np.fft.rfft(samples, axis=0)
    spectrum[np.fft.rfftfreq(len(samples), 1 / RATE) > cutoff_hz] = 0
    return np.fft.irfft(spectrum, len(samples), axis=0)


def lossy(samples):
    """Bend each band's level and phase a little, as a codec does, and add a delay of 10 ms."""
    spectrum, hz = np.fft.rfft(samples, axis=0), np.fft.rfftfreq(len(samples), 1 / RATE)
    bent = spectrum * np.exp(0.1 * np.cos(hz / 30) + 0.2j * np.sin(hz / 40))[:, None]
    return np.pad(np.fft.irfft(bent, len(samples), axis=0), ((240, 0), (0, 0)))


def codecs(folder):
    """Eight clips, through a late and inexact codec, and through one that drops the treble."""
    for seed in range(8):
        music = sum(band(seed).values())
        versions = {"original": music, "lossy": lossy(music), "low-pass": low_pass(music, 4000)}
        for name, samples in versions.items():
            write_wave(folder / name / f"{seed}.wav", samples, RATE)


def stems(folder):
    """Three songs, of which the last is an instrumental, and two separators' estimates."""
    for seed, song in enumerate(("Morning", "Noon", "Night")):
        true, generator = band(seed), np.random.default_rng(100 + seed)
        if song == "Night":
            true["vocals"] *= 0
        mixture = sum(true.values())
        write_wave(folder / "truth" / song / "mixture.wav", mixture, RATE)
        for name, stem in true.items():
            write_wave(folder / "truth" / song / f"{name}.wav", stem, RATE)
            for system, error in (("base", 0.1), ("tuned", 0.04)):
                artefacts = generator.normal(0, error / 20, stem.shape)
                estimate = (1 - error) * stem + error * (mixture - stem) + artefacts
                write_wave(folder / system / song / f"{name}.wav", estimate, RATE)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (codecs, stems)}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs:
        sys.exit(f"usage: generate_fidelity.py {'|'.join(jobs)} [FOLDER]")
    jobs[sys.argv[1]](Path(*sys.argv[2:3] or ["data"]))
