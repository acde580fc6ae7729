"""What reports cost and hold: python benchmarks/pages.py [CLIPS].

It needs soundfile and the data folder. The clips are one-second cuts of a real recording.
"""

import re
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from harness import DATA

import music_eval
from music_eval.io.wav import write_wave
from music_eval.reports import excerpts
from music_eval.reports.moments import Moment
from music_eval.reports.sound_files import SoundFile


def timed(work):
    """Return what the work returns, and its CPU seconds."""
    started = time.process_time()
    result = work()
    return result, time.process_time() - started


def write_clips(folder, song, count, gain):
    rate = song.sample_rate
    step = (song.frames - rate) // count
    for n in range(count):
        write_wave(folder / f"{n:05}.wav", gain * song.read(n * step, n * step + rate)[0], rate)


def excerpts_that_fit(song, compress):
    with mock.patch.object(excerpts, "is_installed", return_value=compress):
        sounds = {SoundFile("audio", None): song}
        ((excerpt,),) = excerpts.Excerpts().cut(sounds, [Moment(30, 30)]).values()
    return excerpts.BUDGET_BYTES // len(excerpt["data"])


def main(count, folder):
    song = music_eval.open_audio(DATA / "music/song-lets-go-fishin.ogg")
    reports = {}
    for name, gain in (("old", 0.7), ("new", 0.5)):
        write_clips(folder / name, song, count, gain)
        reports[name], measuring = timed(
            lambda name=name: music_eval.evaluate(folder / name, jobs=1, cache=False)
        )
    _, writing = timed(lambda: reports["new"].write(folder / "run"))
    _, comparing = timed(
        lambda: music_eval.compare_runs(*reports.values(), output=folder / "comparison")
    )
    print(f"{count} clips, in CPU seconds: measuring {measuring:.1f}, ", end="")
    print(f"writing the reports {writing:.1f}, comparing with its reports {comparing:.1f}")
    for name in ("run", "comparison"):
        markdown = (folder / name / "report.md").read_text(encoding="utf-8")
        unfolded = re.sub(r"(?s)(</summary>).*?</details>", r"\1", markdown).splitlines()
        megabytes = (folder / name / "report.html").stat().st_size / 1e6
        print(f"{name}: report.html {megabytes:.1f} MB, report.md {len(unfolded)} lines unfolded")
    fitting = [excerpts_that_fit(song, compress) for compress in (False, True)]
    print("five-second stereo excerpts in a page: {} as WAV, {} as MP3".format(*fitting))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 1500, Path(temporary))
