"""SongEval at its real size with random weights, beside the muq library's whole pass.

Needs the [muq] extra. Usage: python benchmarks/song_scores.py [real | narrow]
The narrow model has a quarter of the width and is far quicker. It keeps the 16 heads, so the
library's attention matrices would be as large.
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import MUSIC_EVAL, ROOT, print_table, run_once

sys.path.insert(0, str(ROOT))

SHORT_SECONDS, LONG_SECONDS = 30, 600
SIZES = {"real": {"width": 1024, "conv": 512}, "narrow": {"width": 256, "conv": 32}}


def prepare(folder, size):
    import numpy as np
    import soundfile

    from tests.song_models import head_weights, muq_model, save_head

    muq_model(folder / "muq", **SIZES[size], depth=12, heads=16)
    save_head(folder / "head.safetensors", head_weights(5, SIZES[size]["width"]))
    for seconds in (SHORT_SECONDS, LONG_SECONDS):
        noise = np.random.default_rng(0).normal(0, 0.1, seconds * 24_000)
        soundfile.write(folder / f"{seconds}.wav", noise, 24_000)


def library(folder, song):
    import muq
    import numpy as np
    import soundfile
    import torch
    from safetensors.numpy import load_file

    from tests.song_models import torch_head

    wave = torch.tensor(soundfile.read(song, dtype="float32")[0])[None]
    with torch.no_grad():
        features = muq.MuQ.from_pretrained(folder / "muq").eval()(wave).hidden_states[6][0]
    scores = 3 + 2 * np.tanh(torch_head(load_file(folder / "head.safetensors"), features))
    (folder / "library.json").write_text(json.dumps(scores.tolist()))


def ours(folder, seconds):
    command = [*MUSIC_EVAL, "evaluate", folder / f"{seconds}.wav", "--metrics", "songeval"]
    command += ["--jobs", "1", "--no-cache", "--device", "cpu", "--output", folder / "report"]
    command += ["--set", f"songeval.head={folder / 'head.safetensors'}"]
    cost = run_once([*command, "--set", f"songeval.checkpoint={folder / 'muq'}"], allowed=(0,))
    found = json.loads((folder / "report/report.json").read_bytes())["results"][0]["metrics"]
    return cost, [value for value in found["songeval"].values() if isinstance(value, float)]


def described(cost):
    return f"{cost.cpu_seconds:.0f} s of CPU, {cost.peak_mb / 1000:.1f} GB"


def rows(folder, size):
    script = [sys.executable, __file__]
    run_once([*script, "prepare", folder, size], allowed=(0,))
    theirs = run_once([*script, "library", folder, folder / f"{SHORT_SECONDS}.wav"], allowed=(0,))
    yield f"{SHORT_SECONDS} s, the library", described(theirs), "", None
    cost, scores = ours(folder, SHORT_SECONDS)
    yield f"{SHORT_SECONDS} s, songeval", described(cost), "", None
    expected = json.loads((folder / "library.json").read_bytes())
    apart = max(abs(one - other) for one, other in zip(scores, expected, strict=True))
    yield "largest difference of their scores", f"{apart:.0e}", "under 1e-4", apart < 1e-4
    cost, _ = ours(folder, LONG_SECONDS)
    yield f"{LONG_SECONDS} s, songeval", described(cost), "under 4 GB", cost.peak_mb < 4000


if __name__ == "__main__":
    first, *others = sys.argv[1:] or ["real"]
    if step := {"prepare": prepare, "library": library}.get(first):
        step(Path(others[0]), *others[1:])
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(rows(Path(scratch), first))
