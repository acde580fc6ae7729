"""A stand-in for a music model: a synthesiser that plays a tune for each prompt and seed.

python examples/toy_generator.py --text 'warm keys' --seed 1 --out take.wav
"""

import argparse
import wave
import zlib

import numpy as np

RATE = 32_000
SCALE = np.array([0, 2, 4, 7, 9, 12])


def generate(prompt, seed=0, duration_seconds=4.0):
    """Return the whole take, as an offline model does."""
    draws = np.random.default_rng([seed, zlib.crc32(prompt.encode())])
    time = np.arange(round(duration_seconds * RATE)) / RATE
    samples = np.zeros(len(time))
    for start in np.arange(0, duration_seconds - 0.5, 0.25):
        hz, since = 220 * 2 ** (draws.choice(SCALE) / 12), np.maximum(time - start, 0)
        tone = sum(np.sin(2 * np.pi * n * hz * since) / n**2 for n in (1, 2, 3, 4))
        samples += 0.15 * tone * np.minimum(since / 0.01, 1) * np.exp(-5 * since)
    return samples, RATE


def stream(prompt, seed=0, duration_seconds=4.0):
    """Yield the same take a second at a time, as a server does."""
    samples, rate = generate(prompt, seed, duration_seconds)
    for start in range(0, len(samples), rate):
        yield samples[start : start + rate], rate


def faulty_stream(prompt, seed=0, duration_seconds=4.0):
    """Like `stream`, with a decoder that loses the last 60 ms of each chunk."""
    for samples, rate in stream(prompt, seed, duration_seconds):
        yield np.pad(samples[: -rate * 6 // 100], (0, rate * 6 // 100)), rate


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--text", required=True)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=4.0)
    parser.add_argument("--out", required=True)
    asked = parser.parse_args()
    with wave.open(asked.out, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((generate(asked.text, asked.seed, asked.seconds)[0] * 32767).astype("<i2"))
