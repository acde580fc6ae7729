"""The audits behind docs/what-metrics-detect.md: python benchmarks/audits.py OUTPUT [KIND…]."""

import subprocess
import sys
from pathlib import Path

from harness import DATA, MUSIC_EVAL

from music_eval import open_audio
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave


def run(*arguments):
    subprocess.run([*MUSIC_EVAL, *map(str, arguments)], check=True)


def signal(output):
    run("audit-metrics", DATA / "music", "--output", output / "signal", "--figures")


def generators(output):
    """The faults of generators, in the first 30 s of each recording that is as long."""
    for path in (DATA / "music" / name for name in CAPTIONS):
        if (audio := open_audio(path)).duration_seconds >= 30:
            opening = audio.read(0, 30 * audio.sample_rate).T
            write_wave(output / f"openings/{path.stem}.wav", opening, audio.sample_rate)
    probes = (
        "dropout,interruption,late_start,padded_cut,loop_collapse,noise_collapse,drone_collapse,"
        "pitch_drift,late_lowpass"
    )
    metrics = "integrity,temporal_consistency,production_quality"
    flags = ("--probes", probes, "--metrics", metrics, "--output", output / "generators")
    run("audit-metrics", output / "openings", *flags)


# Model-written, from the clips' titles and descriptions.
CAPTIONS = {
    "acoustic-guitar.ogg": "an acoustic guitar",
    "country.mp3": "upbeat country music",
    "epic-orchestra.ogg": "epic cinematic orchestra",
    "jazz-vibe-ace.ogg": "jazz with vibraphone, bass and drums",
    "orchestral-sugar-plum.ogg": "a ballet dance for celesta and orchestra",
    "solo-trumpet.ogg": "a solo trumpet",
    "song-hot-32k.mp3": "a woman sings a folk song",
    "song-lets-go-fishin.ogg": "a woman sings a folk song",
    "strings-hungarian-dance-22k.ogg": "a string orchestra plays a fast dance",
}


def excerpts(output):
    """Return a manifest of ten seconds from the middle of each music clip."""
    cases = []
    for name, caption in CAPTIONS.items():
        audio, path = open_audio(DATA / "music" / name), f"excerpts/{Path(name).stem}.wav"
        start = max(0, audio.frames // 2 - 5 * audio.sample_rate)
        excerpt = audio.read(start, start + 10 * audio.sample_rate).T
        write_wave(output / path, excerpt, audio.sample_rate, floats=True)
        others = sorted({*CAPTIONS.values()} - {caption})
        cases.append({"id": path, "audio": path, "prompt": caption, "negative_prompts": others})
    write_records(output / "excerpts.jsonl", cases)
    return output / "excerpts.jsonl"


def audiobox(output):
    metric = ("--metrics", "audiobox_aesthetics")
    run("audit-metrics", excerpts(output), *metric, "--output", output / "audiobox")


def clap(output):
    metric = ("--metrics", "clap_alignment", "--set", "*.checkpoint=laion/clap-htsat-fused")
    run("evaluate", excerpts(output), *metric, "--output", output / "clap-clean")
    run("audit-metrics", excerpts(output), *metric, "--output", output / "clap")


def notes(output):
    """Five fiddle tunes and mir_eval's three piano pieces, each held against its clean self."""
    paths = [*DATA.glob("transcription/stages5/*_ref.mid"), *DATA.glob("mir/transcription/ref*")]
    cases = ({"id": p.stem, "notes": str(p), "reference_notes": str(p)} for p in sorted(paths))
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
    for kind in sys.argv[2:] or ("signal", "generators", "audiobox", "clap", "notes", "charts"):
        globals()[kind](Path(sys.argv[1]))
