"""A study of 10 s excerpts, beside one decoding of its songs: SONG… (default: the data's)."""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from harness import DATA, cpu_seconds

# isort: split
import soundfile  # after the harness, which limits its threads

import music_eval

FORMATS = ("mp3", "ogg", "flac")
DESIGN = {"start_seconds": 60, "max_seconds": 10, "force": True, "seed": 1}


def compare(songs, ending, folder):
    """Print the cost of a study of each method, whose two systems have a copy of every song."""
    files, manifests = [], {}
    for system in ("one", "two"):
        rows = []
        for at, song in enumerate(songs):
            files.append(folder / f"{system}-{at}.{ending}")
            if system == "one":
                subprocess.run(["ffmpeg", "-v", "error", "-i", song, "-vn", files[-1]], check=True)
            else:
                files[-1].write_bytes(files[at].read_bytes())
            rows.append({"id": str(at), "audio": files[-1].name, "reference": files[at].name})
        manifests[system] = folder / f"{system}.jsonl"
        manifests[system].write_text("\n".join(map(json.dumps, rows)))
    costs = {
        "soundfile.read": cpu_seconds(
            lambda: [len(soundfile.read(f, dtype="float32")) for f in files], 2
        )
    }
    for method in ("ab", "mos", "mushra"):
        design = {
            **DESIGN,
            "method": method,
            **({"repeat_fraction": 0} if method == "ab" else {"practice_trials": 0}),
        }
        costs[method] = cpu_seconds(
            lambda design=design: music_eval.init_listening_study(
                manifests, folder / "study", **design
            ),
            2,
        )
    print(ending, *(f"{name} {cost / len(files):.3f} s" for name, cost in costs.items()), sep=" | ")


if __name__ == "__main__":
    warnings.simplefilter("ignore", music_eval.MusicEvalWarning)
    given = sys.argv[1:] or [DATA / "music/song-lets-go-fishin.ogg"]
    print(
        "CPU for each file; the songs last", [round(soundfile.info(s).duration) for s in given], "s"
    )
    for ending in FORMATS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(given, ending, Path(scratch))
