"""`evaluate` beside ffmpeg and pyloudnorm, as whole processes, on real music."""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import DATA, MUSIC_EVAL, measure_in_turn, print_table, run_once

from music_eval import open_audio
from music_eval.io.wav import write_wave, write_wave_blocks

RATE = 44_100
FILTERS = "ebur128=peak=true,astats,silencedetect"
PYLOUDNORM = (
    "import sys, soundfile, pyloudnorm; x, r = soundfile.read(sys.argv[1]); "
    "m = pyloudnorm.Meter(r); m.integrated_loudness(x); m.loudness_range(x)"
)


def ffmpeg(path):
    return ["ffmpeg", "-nostdin", "-v", "error", "-i", path, "-af", FILTERS, "-f", "null", "-"]


def rows(folder):
    def ours(*arguments):
        return [*MUSIC_EVAL, "evaluate", *arguments, "--output", folder / "report", "--no-cache"]

    names = ("jazz-vibe-ace", "song-lets-go-fishin", "orchestral-sugar-plum")
    music = np.vstack([open_audio(DATA / f"music/{name}.ogg").samples for name in names])[
        : 240 * RATE
    ]
    write_wave(song := folder / "song.wav", music, RATE)
    rivals = ours(song), ffmpeg(song), [sys.executable, "-c", PYLOUDNORM, song]
    own, peer, meter = (cost.cpu_seconds for cost in measure_in_turn(rivals, 5))
    yield (
        "4-minute file",
        f"{own:.2f} s CPU; ffmpeg {peer:.2f} s ({peer / own:.1f}×)",
        "≥ 2×",
        peer / own >= 2,
    )
    yield "the same", f"pyloudnorm {meter:.2f} s ({meter / own:.1f}×)", "≥ 3×", meter / own >= 3

    songs = folder / "songs"
    songs.mkdir()
    for name in names:
        shutil.copy(DATA / f"music/{name}.ogg", songs)
    own, *peers = measure_in_turn([ours(songs), *map(ffmpeg, sorted(songs.iterdir()))], 5)
    peer = sum(cost.cpu_seconds for cost in peers)
    ratio = peer / own.cpu_seconds
    result = f"{own.cpu_seconds:.2f} s CPU; ffmpeg {peer:.2f} s ({ratio:.1f}×)"
    yield "a folder of three Ogg songs", result, "≥ 2×", ratio >= 2

    clips = folder / "clips"
    for number in range(40):
        write_wave(clips / f"{number}.wav", music[5 * number * RATE :][: 30 * RATE], RATE)
    one, two = measure_in_turn([ours(clips, "--jobs", 1), ours(clips, "--jobs", 2)], 3)
    peer = sum(run_once(ffmpeg(clip)).cpu_seconds for clip in clips.iterdir())
    ratio, speedup = peer / two.cpu_seconds, one.wall_seconds / two.wall_seconds
    yield (
        "40 clips of 30 s",
        f"{two.cpu_seconds:.2f} s CPU; ffmpeg {peer:.1f} s ({ratio:.1f}×)",
        "≥ 3×",
        ratio >= 3,
    )
    yield "2 jobs against 1", f"{speedup:.2f}× faster", "≥ 1.5×", speedup >= 1.5
    first, again = (run_once(ours(clips)[:-1]).cpu_seconds for _ in range(2))
    yield (
        "unchanged rerun",
        f"{100 * again / first:.0f} % of the first run's CPU",
        "≤ 30 %",
        again / first <= 0.3,
    )
    shutil.rmtree(clips)

    costs = {}
    for minutes in (12, 60):
        for name, gain in (("long", 0.9), ("reference", 1)):
            write_wave_blocks(
                folder / f"{name}.wav", (gain * music for _ in range(minutes // 4)), RATE, 2
            )
        costs[minutes] = run_once(
            ours(folder / "long.wav", "--reference", folder / "reference.wav")
        )
    hour, growth = costs[60], costs[60].cpu_seconds / costs[12].cpu_seconds
    result = (
        f"{hour.peak_mb:.0f} MB; {hour.cpu_seconds:.1f} s CPU, {growth:.1f}× that of 12 minutes"
    )
    yield (
        "60 minutes with a reference",
        result,
        "≤ 120 MB; about 5×",
        hour.peak_mb <= 120 and growth < 6,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(Path(scratch)))
