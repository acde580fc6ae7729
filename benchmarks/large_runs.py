"""Many cases, a large page, and runs that are killed: python benchmarks/large_runs.py [PART…]."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import DATA, MUSIC_EVAL, print_table, run_once

from music_eval import open_audio, read_resampled
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave

RATE = 16_000


def manifest(folder, count, music=None):
    """One second of noise a case, or 30 s of `music`. Every file differs, so none is cached."""
    sound = np.random.default_rng(0).normal(0, 0.1, RATE + count) if music is None else music
    frames = RATE if music is None else 30 * RATE
    hop = (len(sound) - frames) // count
    rows = []
    for number in range(count):
        name = f"audio/{number // 1000}/{number}.wav"
        if not (folder / name).exists():
            write_wave(folder / name, sound[number * hop :][:frames], RATE)
        rows.append(
            {
                "id": f"clip-{number}",
                "audio": name,
                "prompt": f"prompt {number // 2}",
                "labels": {"genre": f"g{number % 8}"},
            }
        )
    write_records(folder / f"{count}.jsonl", rows)
    return [*MUSIC_EVAL, "evaluate", folder / f"{count}.jsonl", "--output"]


def page_seconds(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#search").fill("clip-9999")
        page.get_by_text("1 of 10,000").wait_for()
        return time.perf_counter() - started


def report_of(folder):
    return {**json.loads((folder / "report.json").read_text()), "run": None}


def kills(folder):
    command, generator, whole = manifest(folder, 150), random.Random(0), 0
    seconds = run_once([*command, folder / "calm"]).wall_seconds
    for _ in range(20):
        shutil.rmtree(output := folder / "killed", ignore_errors=True)
        process = subprocess.Popen(
            [*command, output], stdout=subprocess.DEVNULL, start_new_session=True
        )
        time.sleep(generator.uniform(0.1, 1) * seconds)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        seen = [report_of(output)] if (output / "report.json").exists() else []
        page = output / "report.html"
        run_ended_cleanly = not page.exists() or page.read_text().rstrip().endswith("</html>")
        run_once([*command, output])
        whole += run_ended_cleanly and all(
            report == report_of(folder / "calm") for report in [*seen, report_of(output)]
        )
    return whole


def killed(folder):
    whole = kills(folder)
    yield "SIGKILL at 20 random moments, then a rerun", f"{whole} equal reports", "20", whole == 20


def long_clips(folder):
    song = open_audio(DATA / "music/song-lets-go-fishin.ogg")
    music = read_resampled(song, RATE, mono=True)[0]
    cost = run_once([*manifest(folder, 10_000, music), folder / "report"])
    sizes = ", ".join(
        f"{path.name} {path.stat().st_size / 1e6:.3g} MB"
        for path in sorted(folder.glob("report/report.*"))
    )
    result = (
        f"{cost.cpu_seconds:.0f} s CPU, {cost.wall_seconds:.0f} s in all, {cost.peak_mb:.0f} MB"
    )
    yield "10,000 mono clips of 30 s at 16 kHz", f"{result}; {sizes}", "", None


def many_cases(folder):
    small = run_once([*manifest(folder, 10_000), folder / "small"])
    seconds = page_seconds(folder / "small/report.html")
    yield "a page of 10,000 cases opens and filters", f"{seconds:.1f} s", "< 3 s", seconds < 3
    large = run_once([*manifest(folder, 100_000), folder / "large"])
    growth = large.wall_seconds / small.wall_seconds / 10
    yield "100,000 one-second cases", f"{large.peak_mb:.0f} MB", "≤ 500 MB", large.peak_mb <= 500
    yield (
        "time per case, against 10,000",
        f"{large.wall_seconds / 100:.1f} ms, {growth:.2f}×",
        "≤ 1.3×",
        growth <= 1.3,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (killed, long_clips, many_cases)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            print_table(parts[name](Path(scratch)))
