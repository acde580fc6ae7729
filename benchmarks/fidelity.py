"""CPU and memory of fidelity, spectral_distances and separation, beside their peers.

    python benchmarks/fidelity.py [default] [mrstft] [separation] [--music A B C D]

The four stems are the files of --music, looped to length, or else synthetic. `mrstft` needs
auraloss and 4 GB; `separation` needs museval and 6 GB.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np

from music_eval import open_audio, read_resampled
from music_eval.io.wav import write_wave

RATE, SECONDS, CLIPS, CLIP_SECONDS = 44_100, 240, 24, 10
STEMS = ("vocals", "drums", "bass", "other")
QUIET = ["--jobs", "1", "--no-cache"]
WITHOUT_FIDELITY = "integrity,pairwise,temporal_consistency,production_quality"

MUSEVAL = """
import json, sys, museval, soundfile
folder, *stems = sys.argv[1:]
sides = [[soundfile.read(f"{folder}/{side}/song/{stem}.wav")[0] for stem in stems]
         for side in ("truth", "ours")]
with open(f"{folder}/museval.json", "w") as file:
    json.dump([ratio.tolist() for ratio in museval.evaluate(*sides)], file)
"""
AURALOSS = """
import pathlib, sys, auraloss, soundfile, torch
torch.set_num_threads(1)
read = (soundfile.read(path, dtype=sys.argv[4])[0] for path in sys.argv[1:3])
sides = [torch.from_numpy(samples.T.copy())[None] for samples in read]
with torch.inference_mode():
    pathlib.Path(sys.argv[3]).write_text(str(float(auraloss.freq.MultiResolutionSTFTLoss()(*sides))))
"""


def stem(number, music):
    if music:
        samples = read_resampled(open_audio(music[number]), RATE, 0, SECONDS * RATE).T
        return 0.25 * np.resize(np.broadcast_to(samples, (len(samples), 2)), (SECONDS * RATE, 2))
    noise = np.random.default_rng(number).standard_normal((SECONDS * RATE, 2), np.float32)
    return 0.04 * (noise + 0.9 * np.roll(noise, number + 1, axis=0))


def write_material(folder, music):
    stems = [stem(number, music) for number in range(len(STEMS))]
    mixture = sum(stems)
    write_wave(folder / "truth/song/mixture.wav", mixture, RATE)
    for name, samples in zip(STEMS, stems, strict=True):
        write_wave(folder / f"truth/song/{name}.wav", samples, RATE)
        estimate = np.tanh(4 * (samples + 0.1 * np.roll(mixture, 2, axis=0))) / 4
        write_wave(folder / f"ours/song/{name}.wav", estimate, RATE)
    coded = np.roll(np.round(mixture * 512) / 512, 300, axis=0)
    for name, samples in (("original", mixture), ("copy", mixture), ("coded", coded)):
        write_wave(folder / name / "long/song.wav", samples, RATE)
        for number, clip in enumerate(np.split(samples[: CLIPS * CLIP_SECONDS * RATE], CLIPS)):
            write_wave(folder / name / f"clips/{number}.wav", clip, RATE)


def first_result(output, metric):
    return json.loads((output / "report.json").read_text())["results"][0]["metrics"][metric]


def default_rows(folder):
    for part, words in (("long", "4 minutes"), ("clips", f"{CLIPS} clips of {CLIP_SECONDS} s")):
        for side, likeness in (("coded", "late and noisy"), ("copy", "identical")):
            run = [*harness.MUSIC_EVAL, "evaluate", folder / side / part, *QUIET]
            run += ["--reference", folder / "original" / part, "--output", folder / "out"]
            ours, without = harness.measure_in_turn([run, [*run, "--metrics", WITHOUT_FIDELITY]])
            result = f"{ours.cpu_seconds:.2f} s; {without.cpu_seconds:.2f} s without fidelity"
            yield f"default run, {words}, {likeness}", result, "", None


def beside(work, ours, peer, name, factor, most_mb):
    ratio = peer.cpu_seconds / ours.cpu_seconds
    result = (
        f"{ours.cpu_seconds:.2f} s and {ours.peak_mb:.0f} MB; {name} takes "
        f"{peer.cpu_seconds:.1f} s and {peer.peak_mb:.0f} MB: {ratio:.1f}×"
    )
    return work, result, f"≥ {factor}×, ≤ {most_mb} MB", ratio >= factor and ours.peak_mb <= most_mb


def mrstft_rows(folder):
    files = [folder / side / "long/song.wav" for side in ("coded", "original")]
    run = [*harness.MUSIC_EVAL, "evaluate", files[0], "--reference", files[1], *QUIET]
    run += ["--metrics", "spectral_distances", "--output", folder / "out"]
    run += ["--set", "spectral_distances.only=mrstft", "--set", "spectral_distances.align=false"]
    ours = harness.measure(run, 2)
    found = first_result(folder / "out", "spectral_distances")["mrstft"]
    theirs = [sys.executable, "-c", AURALOSS, *files, folder / "auraloss.txt"]
    for dtype in ("float32", "float64"):
        peer = harness.run_once([*theirs, dtype], (0,))
        yield beside("mrstft, 4 minutes", ours, peer, f"auraloss in {dtype}", 3, 200)
        error = abs(found / float((folder / "auraloss.txt").read_text()) - 1)
        yield "its difference from that", f"{error:.4%}", "≤ 0.1 %", error <= 1e-3


def separation_rows(folder):
    run = [*harness.MUSIC_EVAL, "score-separation", "--reference", folder / "truth", *QUIET]
    run += ["--estimate", folder / "ours", "--output", folder / "out"]
    quick, full = harness.measure_in_turn([[*run, "--sdr-only"], run], 2)
    peer = harness.run_once([sys.executable, "-c", MUSEVAL, folder, *STEMS], (0,))
    yield beside("four stereo stems of 4 minutes", full, peer, "museval", 10, 500)
    yield beside("the same with --sdr-only", quick, peer, "museval", 50, 500)
    found, ratios = first_result(folder / "out", "separation"), ("sdr", "isr", "sir", "sar")
    ours = np.array(
        [[[w[f"{r}_db"] for w in found[s]["windows"]] for s in STEMS] for r in ratios], float
    )
    theirs = np.array(json.loads((folder / "museval.json").read_text()))
    error, left_out = np.nanmax(np.abs(ours - theirs)), np.isnan(theirs)
    result = f"{error:.5f} dB; {left_out[0, 0].sum()} windows left out"
    met = error <= 0.01 and np.array_equal(np.isnan(ours), left_out)
    yield "largest difference from museval in any window", result, "≤ 0.01 dB", met


def rows(folder, arguments):
    chosen = arguments.parts or ("default", "mrstft", "separation")
    if "default" in chosen:
        yield from default_rows(folder)
    if "mrstft" in chosen:
        yield from mrstft_rows(folder)
    if "separation" in chosen:
        yield from separation_rows(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--music", nargs=len(STEMS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_material(Path(scratch), arguments.music)
        harness.print_table(rows(Path(scratch), arguments))
