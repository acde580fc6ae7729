"""Annotations and lyrics, beside mir_eval and jiwer: python benchmarks/readers.py [PART…]."""

import random
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import DATA, MUSIC_EVAL, cpu_seconds, measure_in_turn, print_table, run_once

# isort: split
import mir_eval

from music_eval.core.files import write_records
from music_eval.kinds.annotations.readers.reading import open_annotation

# Task → mir_eval's loader, and how many pairs of its fixtures make a run.
LOADERS = {
    "melody": ("load_time_series", 300),
    "multipitch": ("load_ragged_time_series", 30),
    "chord": ("load_labeled_intervals", 100),
    "beat": ("load_events", 100),
    "onset": ("load_events", 1000),
    "segment": ("load_labeled_intervals", 30),
}
PEER = """
import json, sys, warnings, mir_eval
warnings.simplefilter("ignore")
task, load = getattr(mir_eval, sys.argv[1]), getattr(mir_eval.io, sys.argv[2])
for case in map(json.loads, open(sys.argv[3])):
    sides = [load(case[field]) for field in ("reference_annotation", "annotation")]
    task.evaluate(*(part for side in sides for part in (side if type(side) is tuple else [side])))
"""
JIWER = """
import json, sys, jiwer
for case in map(json.loads, open(sys.argv[1])):
    texts = [" ".join(case[field].split()) for field in ("lyrics", "transcript")]
    jiwer.wer(*texts), jiwer.cer(*texts)
"""


def evaluation(folder, cases):
    write_records(manifest := folder / "cases.jsonl", cases)
    flags = ["--output", folder / "report", "--jobs", "1", "--no-cache"]
    return [*MUSIC_EVAL, "evaluate", manifest, *flags], manifest


def annotations(task, folder):
    loader, count = LOADERS[task]
    references = sorted(DATA.glob(f"mir/{task}/ref*"))
    estimates = [path.with_name(path.name.replace("ref", "est")) for path in references]
    ours, theirs = (
        cpu_seconds(lambda read=read: [read(str(path)) for path in references + estimates])
        for read in (partial(open_annotation, task=task), getattr(mir_eval.io, loader))
    )
    result = f"{1000 * ours:.1f} ms; mir_eval's loader {1000 * theirs:.1f} ms"
    yield f"reading the {task} fixtures", result, "", None
    cases = [
        {
            "id": str(n),
            "task": task,
            "annotation": str(estimates[n % len(estimates)]),
            "reference_annotation": str(references[n % len(estimates)]),
        }
        for n in range(count)
    ]
    command, manifest = evaluation(folder, cases)
    peer = [sys.executable, "-c", PEER, task, loader, manifest]
    ours, theirs = (cost.cpu_seconds for cost in measure_in_turn([command, peer], 1))
    result = f"{ours:.1f} s CPU; mir_eval with its loader {theirs:.1f} s"
    yield f"`mir_{task}`, {count:,} pairs", result, "no more", ours <= theirs


def songs(count):
    """Yield songs of 40 lines and 280 words, of which a transcript gets one in seven wrong."""
    generator = random.Random(0)
    words = [w for w in (DATA / "mir/LICENSE.txt").read_text().lower().split() if w.isalpha()]
    for n in range(count):
        chorus, *verses = ([generator.choices(words, k=7) for _ in range(8)] for _ in range(4))
        parts = [("Verse", verses[0]), ("Chorus", chorus), ("Verse", verses[1])]
        parts += [("Chorus", chorus), ("Bridge", verses[2])]
        lyrics = [f"[{name}]\n" + "\n".join(map(" ".join, lines)) for name, lines in parts]
        heard = [
            " ".join(w if generator.random() > 1 / 7 else generator.choice(words) for w in line)
            for _, lines in parts
            for line in lines
        ]
        yield {"id": str(n), "lyrics": "\n\n".join(lyrics), "transcript": "\n".join(heard)}


def lyrics(folder):
    command, manifest = evaluation(folder, list(songs(1000)))
    ours, theirs = (run_once(own) for own in (command, [sys.executable, "-c", JIWER, manifest]))
    result = f"{ours.cpu_seconds:.1f} s CPU; jiwer's bare WER and CER {theirs.cpu_seconds:.1f} s"
    yield "`lyrics_adherence`, 1,000 songs", result, "≤ 10 s", ours.cpu_seconds <= 10


if __name__ == "__main__":
    parts = {"lyrics": lyrics, **{task: partial(annotations, task) for task in LOADERS}}
    with tempfile.TemporaryDirectory() as scratch:
        print_table(row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch)))
