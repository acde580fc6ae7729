"""Long pieces, beside mir_eval: python benchmarks/long_annotations.py. The peer needs 6 GB."""

import json
import re
import sys
import tempfile
from pathlib import Path

from harness import MUSIC_EVAL, print_table, run_once

# isort: split
import numpy as np

PEER = """
import json, sys, mir_eval
task, reference, estimate, output = sys.argv[1:]
io = mir_eval.io
load = io.load_labeled_intervals if task == "segment" else lambda path: [io.load_events(path)]
scores = getattr(mir_eval, task).evaluate(*load(reference), *load(estimate))
json.dump({key: float(value) for key, value in scores.items()}, open(output, "w"))
"""


def segments(generator):
    edges = [0, *np.sort(generator.uniform(0, 3000, 150)).round(3), 3000]
    labels = generator.choice(list("ABCDEFGH"), len(edges) - 1)
    return "".join(
        f"{a}\t{b}\t{label}\n" for a, b, label in zip(edges, edges[1:], labels, strict=False)
    )


def beats(generator):
    return "".join(f"{5 + n / 2 + generator.normal(0, 0.03):.3f}\n" for n in range(7000))


def compare(folder, task, write):
    """Return our cost, the peer's, and the largest difference between the two sets of scores."""
    generator = np.random.default_rng(0)
    reference, estimate = folder / "reference.txt", folder / "estimate.txt"
    for path in (reference, estimate):
        path.write_text(write(generator))
    case = {
        "id": "a",
        "task": task,
        "annotation": estimate.name,
        "reference_annotation": reference.name,
    }
    (folder / "cases.jsonl").write_text(json.dumps(case))
    flags = ["--output", folder / task, "--jobs", "1", "--no-cache"]
    ours = run_once([*MUSIC_EVAL, "evaluate", folder / "cases.jsonl", *flags])
    peer = run_once([sys.executable, "-c", PEER, task, reference, estimate, folder / "peer.json"])
    found = json.loads((folder / task / "report.json").read_text())["results"][0]["metrics"]
    difference = max(
        abs(found[f"mir_{task}"][re.sub("[^a-z0-9]+", "_", key.lower())] - value)
        for key, value in json.loads((folder / "peer.json").read_text()).items()
    )
    costs = (f"{cost.cpu_seconds:.1f} s CPU and {cost.peak_mb:.0f} MB" for cost in (ours, peer))
    return (
        ours,
        difference < 1e-9,
        "{}; mir_eval {}".format(*costs) + f"; scores within {difference:.0e}",
    )


def rows(folder):
    ours, agrees, result = compare(folder, "segment", segments)
    yield "`mir_segment`, 3,000 s", result, "≤ 300 MB", agrees and ours.peak_mb <= 300
    ours, agrees, result = compare(folder, "beat", beats)
    yield "`mir_beat`, 7,000 beats", result, "≤ 10 s CPU", agrees and ours.cpu_seconds <= 10


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
