"""Real CLAP on 100 clips of 10 s, each with 4 texts from a pool of 16.

python benchmarks/clap_runtime.py RELEASE_1_0_0_SRC    CPU time, beside that release's
python benchmarks/clap_runtime.py --gpu                wall time, beside a plain loop
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, MUSIC_EVAL, measure_in_turn, print_table

from music_eval import load_report, open_audio, read_resampled
from music_eval.io.wav import write_wave

MODEL, RATE, CLIPS = "laion/clap-htsat-fused", 48_000, 100
SONGS = ("jazz-vibe-ace.ogg", "orchestral-sugar-plum.ogg", "song-lets-go-fishin.ogg", "country.mp3")
TEXTS = [
    f"{mood} {style}"
    for mood in ("a slow and quiet", "an upbeat, cheerful", "a dark, dramatic", "a lo-fi")
    for style in ("jazz trio with vibraphone", "orchestral dance", "folk song", "country tune")
]
PLAIN_LOOP = """
import json, pathlib, sys, soundfile, torch, transformers
manifest = pathlib.Path(sys.argv[2])
model = transformers.ClapModel.from_pretrained(sys.argv[1]).cuda()
processor = transformers.ClapProcessor.from_pretrained(sys.argv[1])
for case in map(json.loads, manifest.read_text().splitlines()):
    clip = soundfile.read(manifest.parent / case["audio"])[0].mean(axis=1)
    sound = processor.feature_extractor([clip], sampling_rate=48000, return_tensors="pt")
    texts = [case["prompt"], *case["negative_prompts"]]
    tokens = processor.tokenizer(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        print(model(**sound.to("cuda"), **tokens.to("cuda")).logits_per_audio.tolist())
"""


def write_cases(folder, count):
    draws, rows = np.random.default_rng(0), []
    songs = [read_resampled(open_audio(DATA / "music" / name), RATE) for name in SONGS]
    for number in range(count):
        song = songs[number % len(songs)]
        start = draws.integers(song.shape[1] - 10 * RATE)
        write_wave(folder / f"{number}.wav", song[:, start : start + 10 * RATE].T, RATE)
        prompt, *negatives = draws.choice(TEXTS, 4, replace=False).tolist()
        case = {"id": str(number), "audio": f"{number}.wav", "prompt": prompt}
        rows.append(json.dumps({**case, "negative_prompts": negatives}))
    (folder / "cases.jsonl").write_text("\n".join(rows))
    return folder / "cases.jsonl"


def evaluation(manifest, output, *flags):
    flags = (*flags, "--no-cache", "--set", f"clap_alignment.checkpoint={MODEL}")
    return [
        *MUSIC_EVAL,
        "evaluate",
        manifest,
        "--metrics",
        "clap_alignment",
        "--output",
        output,
        *flags,
    ]


def largest_difference(*outputs):
    one, other = (
        [r["metrics"]["clap_alignment"]["track"]["positive_similarity"] for r in report.results]
        for report in map(load_report, outputs)
    )
    return np.abs(np.subtract(one, other)).max()


def beside_release(folder, source):
    manifest, flags = write_cases(folder, CLIPS), ("--device", "cpu", "--jobs", "2")
    old = ["env", f"PYTHONPATH={source}", *evaluation(manifest, folder / "old", *flags)]
    ours, theirs = measure_in_turn([evaluation(manifest, folder / "new", *flags), old], 1)
    ratio = theirs.cpu_seconds / ours.cpu_seconds
    result = f"{ours.cpu_seconds:.1f} s against {theirs.cpu_seconds:.1f} s: {ratio:.2f}× less"
    yield "CPU time with 2 jobs, against 1.0.0", result, "≥ 1.5×", ratio >= 1.5
    difference = largest_difference(folder / "new", folder / "old")
    yield "largest change of a cosine", f"{difference:.1e}", "≤ 1e-5", difference <= 1e-5


def beside_plain_loop(folder):
    manifest = write_cases(folder, 10 * CLIPS)  # or starting up would be most of it
    loop = [sys.executable, "-c", PLAIN_LOOP, MODEL, manifest]
    command = evaluation(manifest, folder / "cuda", "--device", "cuda:0")
    ours, theirs = measure_in_turn([command, loop], 1)
    ratio = theirs.wall_seconds / ours.wall_seconds
    result = f"{ours.wall_seconds:.1f} s against {theirs.wall_seconds:.1f} s: {ratio:.2f}× faster"
    yield "1,000 clips on one GPU, against a plain loop", result, "≥ 3×", ratio >= 3


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1] == "--gpu":
            print_table(beside_plain_loop(Path(scratch)))
        else:
            print_table(beside_release(Path(scratch), sys.argv[1]))
