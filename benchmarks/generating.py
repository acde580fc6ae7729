"""`generate` against a mock of known delays, and what it and `Scorer` add to the work itself.

python benchmarks/generating.py
"""

import json
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from harness import ROOT, cpu_seconds, print_table

import numpy as np  # isort: skip

from music_eval import Measure, Metric, Scorer, SharedModel, evaluate, generate_takes
from music_eval.io.wav import wave_data

sys.path.insert(0, str(ROOT))
from tests.generate.mock_server import RATE, serving, tone, wave

TAKES, DELAY, ARRIVALS = 12, 0.25, (0.1, 0.15, 0.5)
CHUNK = tone(0.1)
# The player has 0.2 s of audio from 0.1 s on, and so waits from 0.3 s to 0.5 s.
STREAM = {"seconds": 0.5, "first_audio_seconds": 0.1, "longest_stall_seconds": 0.2}


def answer(call):
    if call.body.get("stream"):
        call.stream(((at, wave_data(CHUNK)) for at in ARRIVALS), X_Sample_Rate=RATE, X_Channels=1)
    else:
        time.sleep(DELAY)
        call.reply(wave(CHUNK))


def stream():
    start = time.perf_counter()
    for at in ARRIVALS:
        time.sleep(start + at - time.perf_counter())
        yield CHUNK, RATE


def timing_rows(folder):
    (folder / "a.wav").write_bytes(wave(CHUNK))
    command = ["sh", "-c", f'sleep {DELAY}; exec cat "$0"', folder / "a.wav"]
    # Starting its three programs is part of a command's time.
    whole = np.median(timeit.repeat(partial(subprocess.check_output, command), number=1, repeat=9))
    with serving(answer) as server:
        speech = {"endpoint": server.url, "api": "speech"}
        for name, truth, keywords in (
            ("an endpoint", {"seconds": DELAY}, speech),
            ("an endpoint's stream", STREAM, {**speech, "stream": True}),
            ("the same, 4 at once", STREAM, {**speech, "stream": True, "concurrency": 4}),
            ("a function's stream", STREAM, {"function": stream}),
            ("a command", {"seconds": whole}, {"command": command}),
        ):
            done = generate_takes(["a"] * TAKES, folder / "takes", **keywords)
            rows = evaluate(done.manifest, metrics="generation").rows()
            errors = [1000 * abs(row[f"generation.{k}"] - truth[k]) for row in rows for k in truth]
            result = f"median {np.median(errors):.1f} ms, largest {max(errors):.1f} ms"
            yield f"error of the times of {name}", result, "≤ 10 ms", max(errors) <= 10


def overhead_rows(folder):
    for count in (100, 2000):
        start = time.process_time()
        done = generate_takes(["a"] * count, folder / str(count), function=lambda: (CHUNK, RATE))
        each = 1000 * (time.process_time() - start) / count
        assert all("seconds" in json.loads(row)["generation"] for row in done.manifest.open())
        yield f"CPU time of generate itself, {count:,} takes", f"{each:.1f} ms a take", "", None


class Echo:
    def __init__(self, device):
        pass

    def same(self, items):
        return items


class Nothing(Metric):
    name, reads, measures = "nothing", ("seed",), (Measure("value"),)

    def measure(self, case):
        return {"value": SharedModel(Echo).run("same", [case.seed])[0] if "seed" in case else 0}


def scorer_rows():
    batch = np.random.default_rng(0).normal(0, 0.1, (64, 1, 320_000)).astype(np.float32)
    scorer = Scorer("nothing.value", plugins=[Nothing])
    for name, fields in (("", {}), (", which calls a model", {"seed": range(64)})):
        each = 1000 * cpu_seconds(lambda fields=fields: scorer(batch, 32_000, **fields)) / 64
        work = f"Scorer on 64 clips of 10 s, with a metric that does nothing{name}"
        yield work, f"{each:.2f} ms a clip", "< 1 ms", each < 1
    plain = 1000 * cpu_seconds(lambda: evaluate((batch, 32_000), metrics=[Nothing]), 2) / 64
    yield "evaluate on the same", f"{plain:.2f} ms a clip", "", None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table([*timing_rows(Path(scratch)), *overhead_rows(Path(scratch)), *scorer_rows()])
