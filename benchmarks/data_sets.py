"""Many clips from tar shards: python benchmarks/data_sets.py [CLIPS…] [--cluster] [--metrics A,B].

The default is 200,000 clips. Several smaller counts show how memory grows.
"""

import argparse
import hashlib
import io
import json
import sys
import tarfile
import tempfile
import wave
from pathlib import Path

import numpy as np
from harness import MUSIC_EVAL, print_table, run_once

from music_eval import load_report

RATE, CLIPS_A_SHARD = 8000, 5000
STREAM = """
import numpy as np, music_eval
noise = np.random.default_rng(0).normal(0, 0.1, (30 * 44_100, 2)).astype("float32")
music_eval.evaluate(((noise * (1 - n / 999), 44_100) for n in range(150)), metrics="integrity")
"""


def write_shards(folder, count):
    """Half a second of noise a clip, with a caption and a genre. No two are alike."""
    noise = np.random.default_rng(0).normal(0, 3000, RATE // 2 + count).astype("<i2")
    folder.mkdir()
    for first in range(0, count, CLIPS_A_SHARD):
        with tarfile.open(folder / f"{first:07}.tar", "w", format=tarfile.GNU_FORMAT) as shard:
            for number in range(first, min(count, first + CLIPS_A_SHARD)):
                with wave.open(sound := io.BytesIO(), "wb") as file:
                    file.setparams((1, 2, RATE, 0, "NONE", ""))
                    file.writeframes(noise[number:][: RATE // 2].tobytes())
                about = json.dumps({"caption": f"clip number {number}", "genre": f"g{number % 8}"})
                for extension, content in (("wav", sound.getvalue()), ("json", about.encode())):
                    member = tarfile.TarInfo(f"{number:07}.{extension}")
                    member.size = len(content)
                    shard.addfile(member, io.BytesIO(content))


def results_sha256(output):
    digest = hashlib.sha256()
    for result in load_report(output).results:
        digest.update(json.dumps(result).encode())
    return digest.hexdigest()


def rows(given, folder):
    for count in given.clips:
        write_shards(shards := folder / str(count), count)
        command = [*MUSIC_EVAL, "evaluate", shards, "--no-tables", "--passed", folder / "keep.txt"]
        command += ["--metrics", given.metrics] if given.metrics else []
        cost = run_once([*command, "--output", local := folder / f"local-{count}"])
        result = f"{cost.peak_mb:.0f} MB, {1000 * cost.cpu_seconds / count:.1f} ms of CPU a clip"
        met = cost.peak_mb <= 400 if count >= 200_000 else None
        yield f"{count:,} clips from tar shards", result, "400 MB for 200,000", met
        if given.cluster:
            from distributed import LocalCluster

            with LocalCluster(
                n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"
            ) as cluster:
                output = folder / f"cluster-{count}"
                run_once([*command, "--output", output, "--scheduler", cluster.scheduler_address])
            is_equal = results_sha256(output) == results_sha256(local)
            yield (
                "the same on a local Dask cluster",
                "equal" if is_equal else "different",
                "equal",
                is_equal,
            )
    cost = run_once([sys.executable, "-c", STREAM])
    yield "a generator of 150 stereo clips of 30 s (1.6 GB)", f"{cost.peak_mb:.0f} MB", "", None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", type=int, default=[200_000])
    parser.add_argument("--metrics")
    parser.add_argument("--cluster", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(parser.parse_args(), Path(scratch)))
