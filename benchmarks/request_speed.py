"""The cost of checking requests, beside the papers' formulas in librosa.

python benchmarks/request_speed.py [--hour]
"""

import json
import sys
import tempfile
from pathlib import Path

from harness import DATA, MUSIC_EVAL, ROOT, cpu_seconds, print_table, run_once

import numpy as np  # isort: skip  (harness sets the number of threads)

from music_eval import evaluate, make_case, open_audio
from music_eval.core.registry import metric_registry
from music_eval.io.wav import write_wave

sys.path.insert(0, str(ROOT))
from tests import paper_formulas as formulas

RATE = 44_100
GUIDES = ("melody", "beats", "dynamics", "accompanies", "original")
CHECKED = ("chord", "melody", "beat", "dynamics", "keep", "tempo", "key")
METRICS = [*(f"{name}_adherence" for name in CHECKED), "accompaniment_fit", "joins"]


def written_requests(seconds):
    bars = range(0, seconds, 2)
    return {
        "chords": [[at, at + 2, ("Am", "F", "C", "G")[at // 2 % 4]] for at in bars],
        "melody": [[at, at + 1, 60 + at * 7 % 12] for at in range(seconds)],
        "beats": [at / 2 for at in range(2 * seconds)],
        "dynamics": [[at, -20 - at % 14] for at in bars],
        "joins_seconds": [10, 20],
        "tempo_bpm": 120,
        "key": "C major",
    }


def measuring(fields, names=METRICS):
    """Return the CPU time of the metrics alone, on audio that is decoded."""
    metrics = [metric_registry().load(name) for name in names]

    def run():
        case = make_case({"id": "clip", **fields})
        return [list(metric.measure(case)) for metric in metrics]

    return cpu_seconds(run)


def clip_rows(song):
    output, guide = (song[at * RATE :][: 30 * RATE] for at in (10, 40))
    clips = {
        "audio": open_audio((output, RATE)),
        **{field: open_audio((guide, RATE)) for field in GUIDES},
    }
    one, other = output.mean(axis=1), guide.mean(axis=1)

    def papers():
        return {
            "melody_adherence.chroma_cosine": formulas.chroma_cosine(one, other, RATE),
            "melody_adherence.melody_accuracy": formulas.melody_accuracy(one, other),
            "dynamics_adherence.dynamics_correlation": formulas.dynamics_correlation(one, other),
        }

    theirs, written = cpu_seconds(papers, 3), written_requests(30)
    yield "the papers' three formulas with librosa, 30 s", f"{theirs:.3f} s", "", None
    for name, fields in {
        "written out, with a stem and an original": clips | written,
        "with one guide for all five fields": written
        | clips
        | dict.fromkeys(GUIDES, clips["melody"]),
        "with five guides": written | clips,
    }.items():
        ours = measuring(fields)
        yield (
            f"every request, 30 s, {name}",
            f"{ours:.3f} s, {ours / theirs:.2f} of librosa's",
            "≤ 0.15 s; ≤ 0.2",
            ours <= min(0.15, theirs / 5),
        )
    for name in METRICS:
        yield f"{name} alone, 30 s", f"{measuring(written | clips, [name]):.3f} s", "", None
    found = evaluate({"id": "clip", **clips}, metrics=METRICS[1:4]).results[0]["metrics"]
    for path, expected in papers().items():
        metric, measure = path.split(".")
        error = abs(found[metric][measure] - expected)
        yield f"{measure}, against librosa", f"differs by {error:.1g}", "≤ 0.001", error <= 0.001


def hour_rows(song, folder):
    for channel, name in enumerate(("hour.wav", "guide.wav")):
        write_wave(folder / name, np.resize(song[:, channel], 3600 * RATE), RATE)
    line = {"id": "hour", "audio": "hour.wav", **written_requests(3600)}
    for field in GUIDES:  # under names of their own, since a shared guide is heard only once
        (folder / f"{field}.wav").hardlink_to(folder / "guide.wav")
        line[field] = f"{field}.wav"
    (manifest := folder / "m.jsonl").write_text(json.dumps(line))
    command = [*MUSIC_EVAL, "evaluate", manifest, "--output", folder / "report", "--no-cache"]
    cost = run_once([*command, "--metrics", ",".join(METRICS)])
    result = f"{cost.peak_mb:.0f} MB, {cost.cpu_seconds:.0f} s"
    yield "every request, an hour, with five guides", result, "≤ 200 MB", cost.peak_mb <= 200


if __name__ == "__main__":
    music = open_audio(DATA / "music/song-lets-go-fishin.ogg").samples.astype(np.float32)
    with tempfile.TemporaryDirectory() as scratch:
        print_table(hour_rows(music, Path(scratch)) if "--hour" in sys.argv else clip_rows(music))
