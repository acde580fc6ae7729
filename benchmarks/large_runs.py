"""Many cases, a large page, and runs that are killed."""

import contextlib
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import MUSIC_EVAL, print_table, run_once

from music_eval.core.files import write_records
from music_eval.formats.wav import write_wave

RATE = 16_000


def manifest(folder, count):
    """One second a case. The cache is keyed by content, so every file differs."""
    sound = np.random.default_rng(0).normal(0, 0.1, RATE + count)
    rows = []
    for number in range(count):
        name = f"audio/{number // 1000}/{number}.wav"
        if not (folder / name).exists():
            write_wave(folder / name, sound[number : number + RATE], RATE)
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
        page.get_by_text("1 of 10000").wait_for()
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


def rows(folder):
    whole = kills(folder)
    yield "SIGKILL at 20 random moments, then a rerun", f"{whole} equal reports", "20", whole == 20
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
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
