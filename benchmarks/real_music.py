"""False alarms and detections on released music: python benchmarks/real_music.py MUSIC [STEP]

MUSIC holds Debian's packages of game music, each unpacked under its own name (`apt-get download`
and `dpkg -x`), with any .pk3 archive unzipped, or the same recordings decoded to WAV
under names that begin with the package's.
With STEP, only every STEP-th recording is used. Needs ffmpeg and scipy.
"""

import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import electronic
import numpy as np
import planted_faults as plant
from harness import print_table

from music_eval import evaluate, open_audio

SEEN = [
    *("asc", "colobot", "drascula", "extremetuxracer", "flare", "freedroidrpg", "gunroar"),
    *("hyperrogue", "lincity", "mu", "nexuiz", "openclonk", "planetblupi", "rrootage"),
    *("singularity", "supertux", "supertuxkart", "torus", "tumiki", "ufoai", "warzone2100"),
    *("wesnoth", "xmoto"),
]
# No threshold was chosen on these.
UNSEEN = ["megaglest", "widelands"]
SHOOTERS = ("gunroar", "mu", "rrootage", "torus", "tumiki")
LOOPS, LOOP_TAIL_DBFS = "hyperrogue", -40
GATE = "integrity.longest_interruption_seconds<=0.05"
# What is counted → (whether the share must stay under the target, the target).
TARGETS = {
    "clean: any warning": (True, 0.05),
    "clean: fails the gate": (True, 0.03),
    "clean: ending resolved, loops aside": (False, 0.9),
    **{
        f"{fault}{coded}": (False, 0.95)
        for fault in ("hole", "noise", "clipping", "cut")
        for coded in ("", " after MP3")
    },
    **dict.fromkeys(("burst", "spike", "clicks", "tone", "comb", "upsampled"), (False, 0.9)),
    **dict.fromkeys(("hiss", "splatter"), (False, 0.5)),
    **dict.fromkeys(("loop", "drone", "drift"), (False, 0.8)),
}


def judged(audio, **options):
    return evaluate({"id": "case", "audio": audio}, **options).results[0]


def warns(result, code, start, end):
    """Return whether a warning of this code lies within 2 s of a span, and overlaps it."""
    return any(
        found["code"] == code
        and start - 2 <= found["start_seconds"] < end
        and start < found["end_seconds"] <= end + 2
        for found in result["findings"]
    )


def ending(result):
    return result["metrics"]["temporal_consistency"]["ending"]["kind"]


def clean(audio, is_loop):
    result = judged(audio, gates=GATE)
    warned = [found for found in result["findings"] if found["severity"] == "warning"]
    yield "clean: any warning", bool(warned)
    yield "clean: fails the gate", result["status"] == "fail"
    yield from ((f"clean: warning {found['code']}", found["message"]) for found in warned)
    yield from ((f"clean: notice {found['code']}", True) for found in result["notices"])
    # Game music that is made to repeat sounds up to its last sample.
    tail = result["metrics"]["temporal_consistency"]["ending"]["tail_rms_dbfs"]
    yield "clean: ending resolved, loops too", ending(result) == "resolved"
    if not is_loop and tail < LOOP_TAIL_DBFS:
        yield "clean: ending resolved, loops aside", ending(result) == "resolved"


def broken_clip(music, rate, number, random, folder):
    """Plant a hole, heavy clipping and noise in 32 s, and cut it off before 1 s of silence."""
    samples = np.pad(music[: 32 * rate], ((0, rate), (0, 0)))
    at, seconds = random.uniform(1, 3), random.choice([0.05, 0.05, 0.08, 0.2, 0.8])
    plant.hole(samples, int(at * rate), round(seconds * rate), plant.HOLE_FILLS[number % 3], random)
    plant.clipping(samples, 5 * rate, 8 * rate, random.uniform(0.2, 0.4))
    plant.noise(samples, int(16.4 * rate), 12 * rate, random.integers(3), random)
    coded = plant.through_mp3(samples, rate, folder / "clip")
    for name, audio in (("", (samples, rate)), (" after MP3", coded)):
        result = judged(audio, metrics="integrity,temporal_consistency")
        yield f"hole{name}", warns(result, "dropout_detected", at, at + seconds)
        yield f"clipping{name}", warns(result, "clipping_detected", 5, 13)
        yield f"noise{name}", warns(result, "collapse", 16.4, 28.4)
        yield f"cut{name}", ending(result) == "cut"


def stalled_clip(music, rate, number, random):
    drifted = plant.drifted(music, random.choice([-50, 50]))
    result = judged((drifted, rate), metrics="temporal_consistency")
    yield "drift", warns(result, "pitch_drift", 0, len(drifted) / rate)
    plant.loop(music, int(5.3 * rate), 30 * rate, int(random.uniform(0.4, 4) * rate), random)
    plant.drone(
        music, int(40.5 * rate), 12 * rate, (2048, 4096, 16384)[number % 3], number % 2, random
    )
    result = judged((music, rate), metrics="temporal_consistency")
    yield "loop", warns(result, "stuck_loop", 1.3, 35.3)
    yield "drone", warns(result, "collapse", 40.5, 52.5)


def decoded_clip(music, rate, number, random):
    """Plant in 10 s each of the marks that a neural decoder leaves."""
    clip, lower = music[: 10 * rate], (16_000, 22_050, 24_000, 32_000)[number % 4]

    def told(samples):
        result = judged((samples, rate), metrics="production_quality")
        said = {f["code"]: f["severity"] for f in result["findings"] + result["notices"]}
        return said, result["metrics"]["production_quality"]

    warnings = {
        "burst": ("edge_burst", plant.with_burst(clip, rate, number % 2, random)),
        "spike": ("clicks_detected", plant.with_spike(clip, rate, random.uniform(1, 9) * rate)),
        "clicks": ("clicks_detected", plant.with_clicks(clip, rate, random.uniform(0.5, 3))),
        "tone": ("steady_tone", plant.with_tone(clip, rate, random.uniform(3100, 10_000), 20)),
    }
    for fault, (code, samples) in warnings.items():
        yield fault, told(samples)[0].get(code) == "warning"
    spacing = random.choice([25, 50, 75, 86.13])
    yield "comb", "tone_comb" in told(plant.with_comb(clip, rate, spacing, 25))[0]
    yield "hiss", "hiss" in told(plant.with_hiss(clip, 15, random))[0]
    if rate >= 44_100:
        dull = plant.through_rate(clip, rate, lower)
        yield "upsampled", told(dull)[1]["source_rate_hz"] == lower
        if lower < 32_000:
            yield "splatter", "splatter" in told((1.4 * dull / abs(dull).max()).clip(-1, 1))[0]


def outcomes(number, path, package):
    audio, random = open_audio(path), np.random.default_rng(number)
    found, rate = list(clean(path, package == LOOPS)), audio.sample_rate
    if audio.duration_seconds >= 75:
        start = int(random.uniform(5, audio.duration_seconds - 65) * rate)
        music = audio.read(start, start + 56 * rate).T.copy()
        with tempfile.TemporaryDirectory() as scratch:
            found += broken_clip(music, rate, number, random, Path(scratch))
        found += decoded_clip(music, rate, number, np.random.default_rng([number, 1]))
        found += stalled_clip(music, rate, number, random)
    print(path.name, round(audio.duration_seconds), found, file=sys.stderr, flush=True)
    return found


def recordings(music):
    for path in sorted(music.rglob("*")):
        package = path.relative_to(music).parts[0].partition("-")[0]
        is_audio = path.suffix in (".ogg", ".opus", ".wav") and path.stat().st_size > 400 << 10
        # The shooters keep nothing but music in files of this size.
        is_music = "music" in str(path.relative_to(music)).lower() or package in SHOOTERS
        if is_audio and is_music and package in SEEN + UNSEEN and not path.is_symlink():
            yield path, package


def rows(listed):
    paths, packages = zip(*listed, strict=True)
    tallies = {part: defaultdict(list) for part in ("seen", "unseen")}
    with ProcessPoolExecutor() as pool:
        for package, found in zip(
            packages, pool.map(outcomes, range(len(paths)), paths, packages), strict=True
        ):
            for name, outcome in found:
                tallies["seen" if package in SEEN else "unseen"][name].append(bool(outcome))
    for part, tally in ((part, tally) for part, tally in tallies.items() if tally):
        for name, (is_ceiling, target) in TARGETS.items():
            share = np.mean(tally[name])
            yield (
                f"{part}, {name}",
                f"{sum(tally[name])} of {len(tally[name])} ({100 * share:.0f} %)",
                f"{'≤' if is_ceiling else '≥'} {100 * target:.0f} %",
                share <= target if is_ceiling else share >= target,
            )
        yield from (
            (f"{part}, {name}", sum(tally[name]), "", None)
            for name in sorted(tally.keys() - TARGETS)
        )


def electronic_rows(listed, folder):
    sources = [path for path, package in listed if package == "nexuiz"][::2]
    sets = {
        "sequenced": [electronic.write_track(n, folder / f"s{n}.ogg") for n in range(10)],
        "remastered": [
            electronic.write_remaster(path, n, folder / f"r{n}.ogg")
            for n, path in enumerate(sources)
        ],
    }
    for name, paths in sets.items():
        if not paths:
            continue
        results = evaluate(paths, gates=GATE).results
        codes = [sorted({found["code"] for found in own["findings"]}) for own in results]
        yield f"{name} electronic music", f"of {len(paths)}: {[c for c in codes if c]}", "", None


if __name__ == "__main__":
    step = int(sys.argv[2]) if sys.argv[2:] else 1
    listed = list(recordings(Path(sys.argv[1])))[::step]
    with tempfile.TemporaryDirectory() as scratch:
        print_table([*rows(listed), *electronic_rows(listed, Path(scratch))])
