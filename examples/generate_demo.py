"""Write the two files that examples/manifest.jsonl names: a clean tone, and one with a hole."""

import math
import struct
import wave
from pathlib import Path

RATE = 32_000


def write(path: Path, samples: list[int]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(b"".join(struct.pack("<hh", sample, sample) for sample in samples))
    print(f"wrote {path}")


folder = Path(__file__).with_name("audio")
folder.mkdir(exist_ok=True)
tone = [round(0.2 * 32768 * math.sin(2 * math.pi * 220 * n / RATE)) for n in range(4 * RATE)]
write(folder / "clean.wav", tone)
write(folder / "dropout.wav", tone[:RATE] + [0] * RATE + tone[2 * RATE :])
