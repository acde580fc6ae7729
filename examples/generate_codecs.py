"""Write references and two coarser versions of them, for a MUSHRA study: [FOLDER].

Rounding samples to fewer bits stands in for your codec, or for a quantised model.
"""

import sys
from pathlib import Path

import numpy as np
from generate import RATE, tune, write_lines

from music_eval.io.wav import write_wave

BITS = {"old": 8, "new": 6}

folder = Path(*sys.argv[1:2] or ["codecs"])
references = {f"tune-{number}": tune(number, 5, seconds=3) for number in range(7)}
for name, samples in references.items():
    write_wave(folder / "references" / f"{name}.wav", samples, RATE)
    for system, bits in BITS.items():
        steps = 2 ** (bits - 1)
        write_wave(folder / system / f"{name}.wav", np.round(samples * steps) / steps, RATE)
for system in BITS:
    rows = [
        {"id": name, "audio": f"{system}/{name}.wav", "reference": f"references/{name}.wav"}
        for name in references
    ]
    write_lines(folder / f"{system}.jsonl", rows)
