"""The other commands, beside their peers: python benchmarks/workflows.py [PART…].

The parts are comparison, transcription, charts, questions, listening, audit, doctor and audiobox.
The last needs the extra [audiobox] and its weights.
"""

import itertools
import json
import sys
import tempfile
import tracemalloc
from pathlib import Path

from harness import DATA, MUSIC_EVAL, ROOT, cpu_seconds, measure, print_table, run_once

# isort: split
import numpy as np  # after the harness, which limits its threads

import music_eval
from music_eval.core.files import write_records
from music_eval.core.outcome import run_metric
from music_eval.io.wav import write_wave
from music_eval.kinds.notes.transcription import Transcription

UPSTREAM_AUDIOBOX = """
import sys, numpy, soundfile, torch
from audiobox_aesthetics.model.aes import AesMultiOutput
from music_eval.dsp.resample import resample
model = AesMultiOutput.from_pretrained("facebook/audiobox-aesthetics").eval()
samples, rate = soundfile.read(sys.argv[1], dtype="float32")
windows = torch.from_numpy(resample(samples.mean(1)[None], rate, 16000)).reshape(-1, 1, 160000)
with torch.inference_mode():  # as upstream's predictor does: every window in one batch
    model({"wav": windows, "mask": torch.ones_like(windows, dtype=torch.bool)})
"""


def command(name, *arguments, output):
    return [*MUSIC_EVAL, name, *arguments, "--output", output]


def timed(work, cost, most_seconds):
    """Return the row of a command whose target is a time."""
    result = f"{cost.cpu_seconds:.1f} s CPU, {cost.peak_mb:.0f} MB"
    return work, result, f"≤ {most_seconds} s", cost.cpu_seconds <= most_seconds


def allocated_mb(function):
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def comparison(folder):
    class Fifty(music_eval.Metric):
        name, version, needs = "fifty", "1", ("transcript",)
        measures = tuple(music_eval.Measure(f"m{n}", direction="higher") for n in range(50))

        def measure(self, case):
            return {f"m{n}": value for n, value in enumerate(generator.normal(size=50).tolist())}

    generator = np.random.default_rng(0)
    cases = [
        {
            "id": str(n),
            "transcript": "",
            "source": str(n // 2),
            "labels": {"genre": f"g{n // 2 % 8}"},
        }
        for n in range(10_000)
    ]
    for name in "ab":
        music_eval.evaluate(cases, metrics=[Fifty], output=folder / name, cache=False)
    cost = run_once(command("compare-runs", folder / "a", folder / "b", output=folder / "c"))
    yield timed("`compare-runs`, 10,000 cases × 50 measures", cost, 10)


def piano(count):
    generator = np.random.default_rng(0)
    onsets = 1 + np.sort(generator.uniform(0, count / 10, count))
    truth = np.column_stack(
        [onsets, onsets + generator.uniform(0.2, 1, count), generator.integers(21, 109, count)]
    )
    return truth, truth + generator.normal(0, 1, truth.shape) * [0.02, 0.04, 0]


def transcription(folder):
    import mir_eval

    truth, guess = piano(5000)
    arguments = [
        part for n in (truth, guess) for part in (n[:, :2], 440 * 2 ** ((n[:, 2] - 69) / 12))
    ]
    calls = (
        lambda: run_metric(
            Transcription(),
            music_eval.make_case({"id": "a", "notes": guess, "reference_notes": truth}),
        ),
        lambda: mir_eval.transcription.evaluate(*arguments),
    )
    ours, theirs = (cpu_seconds(call, 2) for call in calls)
    yield (
        "every transcription measure, 5,000 notes",
        f"{1000 * ours:.0f} ms; mir_eval's `evaluate` {theirs:.1f} s ({theirs / ours:.0f}×)",
        "≥ 20×",
        theirs / ours >= 20,
    )
    ours, theirs = map(allocated_mb, calls)
    yield (
        "its allocation",
        f"{ours:.1f} MB; mir_eval {theirs:.0f} MB ({theirs / ours:.0f}×)",
        "≥ 100×",
        theirs / ours >= 100,
    )
    truth, guess = folder / "truth.csv", folder / "guess.csv"
    for path, notes in zip((truth, guess), piano(100_000), strict=True):
        np.savetxt(path, notes, "%.4f", ",", header="onset,offset,pitch", comments="")
    flags = ["--reference", truth, "--estimate", guess, "--no-cache"]
    cost = run_once(command("score-transcription", *flags, output=folder / "t"))
    yield (
        "`score-transcription`, 100,000 notes",
        f"{cost.peak_mb:.0f} MB, {cost.cpu_seconds:.1f} s CPU",
        "≤ 300 MB",
        cost.peak_mb <= 300,
    )


def charts(folder):
    songs = sorted(DATA.glob("charts/tja/*.tja"))
    (folder / "human").mkdir()
    for copy, song in itertools.product(range(29), songs):
        (folder / f"human/{copy}-{song.name}").write_bytes(song.read_bytes())
    cost = run_once(command("calibrate-charts", folder / "human", output=folder / "c.json"))
    calibration = music_eval.load_calibration(folder / "c.json")
    yield timed(f"`calibrate-charts`, {calibration.data['n_charts']:,} real charts", cost, 60)
    generator, times = np.random.default_rng(0), {}
    for count in (1000, 10_000):
        hits = [
            (t, generator.choice(["don", "ka"]))
            for t in np.cumsum(generator.choice([0.1, 0.2, 0.2], count))
        ]
        chart = music_eval.open_chart(
            {"hits": hits, "bpm": 150, "course": "oni", "grid": {"bpm": 150, "phase": 0}}
        )
        times[count] = cpu_seconds(
            lambda chart=chart: music_eval.profile_chart(chart, calibration=calibration)
        )
    growth = times[10_000] / times[1000]
    yield (
        "chart profile, 1,000 notes",
        f"{1000 * times[1000]:.0f} ms; {growth:.1f}× that for 10,000",
        "≤ 30 ms; about 10×",
        times[1000] <= 0.03 and growth < 13,
    )


def questions(folder):
    rows = json.loads((DATA / "qa/muchomusic-real.json").read_text())
    (folder / "p.json").write_text(
        json.dumps([{**rows[n % len(rows)], "id": n % 644} for n in range(10_000)])
    )
    cost = measure(command("score-qa", folder / "p.json", output=folder / "q"), 5)
    yield timed("`score-qa`, 10,000 real replies", cost, 3.5)
    replies = (
        {**rows[0], "model_output": "Not (A), and the ska or " * (size // 24)}
        for size in (100_000, 1_000_000)
    )
    tenth, whole = (cpu_seconds(lambda row=row: music_eval.score_qa([row]), 1) for row in replies)
    yield (
        "a reply of 1 MB",
        f"{whole:.1f} s CPU, {whole / tenth:.0f}× that of 0.1 MB",
        "about 10×",
        whole / tenth < 15,
    )


def listening(folder):
    sys.path.insert(0, str(ROOT))
    from tests import panels

    for response in panels.simulate(panels.write_key(folder / "key.json", 34, "abcd"), 200, 0):
        write_records(folder / f"responses/{response['rater_id']}.json", [response])
    inputs = folder / "key.json", folder / "responses"
    cost = run_once(command("analyze-listening-study", *inputs, output=folder / "l"))
    yield timed("`analyze-listening-study`, 200 raters × 102 trials × 4 criteria", cost, 10)


def audit(folder):
    music = music_eval.open_audio(DATA / "music/song-lets-go-fishin.ogg").samples
    write_wave(song := folder / "two-minutes.wav", music[: 120 * 44_100], 44_100)
    cost = run_once(command("audit-metrics", song, "--jobs", "1", output=folder / "audit"))
    result = f"{cost.cpu_seconds:.0f} s CPU, {cost.peak_mb:.0f} MB"
    yield "`audit-metrics`, a song of 2 minutes", result, "≤ 300 MB", cost.peak_mb <= 300


def doctor(folder):
    yield timed("`doctor`", measure([*MUSIC_EVAL, "doctor"]), 1)


def audiobox(folder):
    music, costs = music_eval.open_audio(DATA / "music/song-lets-go-fishin.ogg").samples, {}
    for seconds in (10, 120):
        write_wave(path := folder / "song.wav", music[: seconds * 44_100], 44_100)
        flags = ["--metrics", "audiobox_aesthetics", "--no-cache"]
        ours = run_once(command("evaluate", path, *flags, output=folder / "a"))
        costs[seconds] = ours, run_once([sys.executable, "-c", UPSTREAM_AUDIOBOX, path])
    ours, theirs = (
        (long.cpu_seconds - short.cpu_seconds) / 11
        for short, long in zip(costs[10], costs[120], strict=True)
    )
    yield (
        "Audiobox, per 10 s window",
        f"{ours:.2f} s CPU; upstream's model in one batch {theirs:.2f} s",
        "no more",
        ours <= theirs,
    )
    short, long, upstream = (cost.peak_mb for cost in (costs[10][0], *costs[120]))
    yield (
        "its memory",
        f"{short:.0f} MB for 10 s, {long:.0f} MB for 120 s; upstream {upstream:.0f} MB",
        "flat",
        long < 1.25 * short,
    )


if __name__ == "__main__":
    everything = (comparison, transcription, charts, questions, listening, audit, doctor, audiobox)
    parts = {part.__name__: part for part in everything}
    with tempfile.TemporaryDirectory() as scratch:
        print_table(row for name in sys.argv[1:] or parts for row in parts[name](Path(scratch)))
