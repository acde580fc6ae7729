"""Write a tiny training set, takes of which one copies from it, and a shard with a duplicate."""

import io
import json
import tarfile
import wave
from pathlib import Path

import numpy as np

RATE = 16_000


def song(seed, seconds=20):
    """Plucked notes at uneven times. Each seed has a tuning of its own."""
    random, time = np.random.default_rng(seed), np.arange(RATE) / RATE
    envelope = np.exp(-4 * time) * np.minimum(1, 200 * time) * (1 - time)
    sound, at = np.zeros((seconds + 1) * RATE), 0.0
    scale = random.uniform(150, 300) * 2 ** (np.array([0, 2, 4, 5, 7, 9, 11, 12, 14, 16]) / 12)
    while at < seconds:
        hz = random.choice(scale)
        note = sum(np.sin(2 * np.pi * n * hz * time) / n for n in range(1, 9))
        sound[round(at * RATE) :][:RATE] += 0.08 * envelope * note
        at += random.uniform(0.1, 0.3)
    return sound


def wav_bytes(sound):
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.rint(32767 * sound).astype("<i2").tobytes())
    return content.getvalue()


def write_shard(path, clips):
    with tarfile.open(path, "w") as shard:
        for number, (genre, sound) in enumerate(clips):
            about = json.dumps({"caption": f"a plucked {genre} tune", "genre": genre}).encode()
            for extension, content in (("wav", wav_bytes(sound)), ("json", about)):
                member = tarfile.TarInfo(f"{number:04}.{extension}")
                member.size = len(content)
                shard.addfile(member, io.BytesIO(content))


if __name__ == "__main__":
    faster = np.interp(np.arange(5 * RATE, 15 * RATE, 1.05), np.arange(21 * RATE), song(1))
    files = {
        "training/song-1.wav": song(1),
        "training/song-2.wav": song(2),
        "takes/new.wav": song(3),
        "takes/memorised.wav": np.concatenate([song(4, 6)[: 6 * RATE], faster, song(5, 4)]),
    }
    for folder in ("training", "takes", "data"):
        Path(folder).mkdir(exist_ok=True)
    for name, sound in files.items():
        Path(name).write_bytes(wav_bytes(sound))
    excerpt = song(6)[3 * RATE :] / 2
    clips = [("folk", song(6)), ("folk", song(7)), ("pop", song(8)), ("folk", excerpt)]
    write_shard("data/train-000.tar", clips)
