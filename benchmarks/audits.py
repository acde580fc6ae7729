"""The audits behind docs/what-metrics-detect.md: python benchmarks/audits.py OUTPUT [KIND…]."""

import subprocess
import sys
from pathlib import Path

from harness import DATA, MUSIC_EVAL

from music_eval import open_audio
from music_eval.core.files import write_records
from music_eval.formats.wav import write_wave


def run(*arguments):
    subprocess.run([*MUSIC_EVAL, *map(str, arguments)], check=True)


def signal(output):
    run("audit-metrics", DATA / "music", "--output", output / "signal", "--figures")


def audiobox(output):
    """Ten seconds from the middle of each music clip."""
    for path in sorted([*DATA.glob("music/*.ogg"), *DATA.glob("music/*.mp3")]):
        audio = open_audio(path)
        start = max(0, audio.frames // 2 - 5 * audio.sample_rate)
        excerpt = audio.read(start, start + 10 * audio.sample_rate).T
        write_wave(output / f"excerpts/{path.stem}.wav", excerpt, audio.sample_rate, floats=True)
    run(
        "audit-metrics",
        output / "excerpts",
        "--metrics",
        "audiobox_aesthetics",
        "--output",
        output / "audiobox",
    )


def notes(output):
    """Five fiddle tunes, and mir_eval's three piano pieces, so that blind spots can be told."""
    pairs = [
        (path, path.with_name(path.name.replace("_raw", "_ref")))
        for path in DATA.glob("transcription/stages5/*_raw.mid")
    ]
    pairs += [
        (path, path.with_name(path.name.replace("est", "ref")))
        for path in DATA.glob("mir/transcription/est*")
    ]
    cases = ({"id": e.stem, "notes": str(e), "reference_notes": str(r)} for e, r in sorted(pairs))
    write_records(output / "notes.jsonl", cases)
    run("audit-metrics", output / "notes.jsonl", "--output", output / "notes")


def charts(output):
    """Every second song calibrates, and the others' oni charts are judged."""
    songs = sorted(DATA.glob("charts/tja/*.tja"))
    run("calibrate-charts", *songs[::2], "--output", output / "calibration.json")
    write_records(
        output / "charts.jsonl",
        ({"id": s.stem, "chart": str(s), "course": "oni"} for s in songs[1::2]),
    )
    run(
        "audit-metrics",
        output / "charts.jsonl",
        "--calibration",
        output / "calibration.json",
        "--output",
        output / "charts",
    )


if __name__ == "__main__":
    for kind in sys.argv[2:] or ("signal", "audiobox", "notes", "charts"):
        globals()[kind](Path(sys.argv[1]))
