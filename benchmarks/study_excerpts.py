"""A study of 10 s excerpts, beside one decoding of its songs: study_excerpts.py [SONG…]."""

import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

from harness import DATA, cpu_seconds, print_table

# isort: split
import soundfile  # after the harness, which limits its threads

import music_eval
from music_eval.core.files import write_records

SYSTEMS = ("one", "two")


def write_inputs(songs, ending, folder):
    """Give two systems and the reference a copy of each song, and return the manifests."""
    for at, song in enumerate(songs):
        reference = folder / f"reference-{at}.{ending}"
        subprocess.run(["ffmpeg", "-v", "error", "-i", song, "-vn", reference], check=True)
        for system in SYSTEMS:
            shutil.copy(reference, folder / f"{system}-{at}.{ending}")
    for system in SYSTEMS:
        rows = [
            {
                "id": str(at),
                "audio": f"{system}-{at}.{ending}",
                "reference": f"reference-{at}.{ending}",
            }
            for at in range(len(songs))
        ]
        write_records(folder / f"{system}.jsonl", rows)
    return {system: folder / f"{system}.jsonl" for system in SYSTEMS}


def rows(songs, ending):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        manifests = write_inputs(songs, ending, folder)
        reads = (partial(soundfile.read, path, dtype="float32") for path in folder.glob("ref*"))
        decoding = sum(cpu_seconds(read, 2) for read in reads) / len(songs)
        for method, files in (("ab", 2), ("mos", 2), ("mushra", 3)):
            design = {"method": method, "start_seconds": 60, "max_seconds": 10, "force": True}
            build = partial(music_eval.init_listening_study, manifests, folder / "study", **design)
            cost = cpu_seconds(build, 2) / files / len(songs)
            target = f"< {decoding:.3f} s, `soundfile.read` of the song"
            yield (
                f"{method} study from {ending}",
                f"{cost:.3f} s CPU a file",
                target,
                cost < decoding,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", music_eval.MusicEvalWarning)
    given = sys.argv[1:] or [DATA / "music/song-lets-go-fishin.ogg"]
    print("Seconds of each song:", *(round(soundfile.info(song).duration) for song in given))
    print_table(row for ending in ("mp3", "ogg", "flac") for row in rows(given, ending))
