"""The verdict on changes that are planted in random combinations: each is told, and once."""

import numpy as np
import pytest

from music_eval import Finding, Measure, Metric, Value, compare_runs, evaluate
from music_eval.io.wav import write_wave
from tests.signals import melody


class Levels(Metric):
    name, version, needs = "levels", "1", ("extra",)
    measures = (
        Measure("lufs", "loudness", "LUFS", headline=True, title="Loudness",
                comparatives=("quieter", "louder")),
        Measure("rms", "level", "dBFS", headline=True, title="RMS level"),
        Measure("peak", "peak", "dBFS"),
        Measure("cutoff", "bandwidth", "Hz", title="Cutoff"),
        Measure("clicks", "clicks", "", "lower", int, title="Clicks"),
        Measure("gap", "the longest dropout", "s", "lower", headline=True, title="Longest gap"),
        Measure("{stem}.sdr", "ratio", "dB", "higher", headline=True, title="SDR"),
    )  # fmt: skip

    def measure(self, case):
        for path, value in case.extra.items():
            yield Value(path.replace("_", "."), int(value) if path == "clicks" else value)
        if case.extra["gap"]:
            yield Finding("dropout_detected", "warning", "a gap")


# A fault → what it adds to which values, and the words of which any one tells it.
FAULTS = {
    "quieter": ({"lufs": -10, "rms": -10, "peak": -10}, ("quieter", "loudness", "RMS level")),
    "dull": ({"cutoff": -9000}, ("cutoff",)),
    "clicking": ({"clicks": 20}, ("clicks",)),
    "dropout": ({"gap": 1}, ("dropout", "Longest gap")),
    "drums": ({"drums_sdr": -17}, ("SDR (drums)",)),
    "bass": ({"bass_sdr": -15}, ("SDR (bass)",)),
}
USUAL = {"lufs": (-18, 4), "cutoff": (16_000, 600), "drums_sdr": (7, 3), "bass_sdr": (6, 3)}


def run(values):
    rows = zip(*(column.tolist() for column in values.values()), strict=True)
    cases = [
        {"id": f"c{n}", "transcript": "", "extra": dict(zip(values, row, strict=True))}
        for n, row in enumerate(rows)
    ]
    return evaluate(cases, metrics=[Levels])


@pytest.mark.parametrize("seed", range(40))
def test_every_large_change_is_told_once(seed):
    generator = np.random.default_rng(seed)
    count = int(generator.choice([3, 4, 5, 8, 12, 20, 50]))
    before = {path: generator.normal(*usual, count) for path, usual in USUAL.items()}
    before |= {"rms": before["lufs"] - 2, "peak": before["lufs"] + 12}
    before |= {"clicks": np.zeros(count), "gap": np.zeros(count)}
    after = {path: values.copy() for path, values in before.items()}
    for path, (_, spread) in USUAL.items():
        noise = generator.normal(0, spread * generator.choice([0, 0.03]), count)
        after[path] += noise - noise.mean()
    planted = generator.choice(list(FAULTS), generator.integers(1, 5), replace=False)
    for fault in planted:
        size = generator.choice([1, count, generator.integers(1, count + 1)])
        rows = generator.choice(count, size, replace=False)
        scale = generator.uniform(0.9, 1.1, size)
        for path, change in FAULTS[fault][0].items():
            after[path][rows] += change * scale

    points = compare_runs(run(before), run(after)).verdict.points
    told = [point.text for point in points if point.tag != "note"]
    for fault, (_, words) in FAULTS.items():
        mentions = sum(word in text for text in told for word in words)
        assert mentions == (fault in planted), (fault, planted, told)


def clips(folder, gain, *, hole):
    for n in range(5):
        samples = gain * melody(4, 16_000, seed=n)
        samples[33_600 : 49_600 if hole and n == 2 else 0] = 0
        write_wave(folder / f"{n}.wav", samples, 16_000, floats=True)
    return folder


def test_five_quieter_clips_are_told_beside_a_dropout_and_nothing_passes_unjudged(tmp_path):
    before = evaluate(clips(tmp_path / "a", 1, hole=False))
    after = evaluate(clips(tmp_path / "b", 10**-0.5, hole=True), gates="integrity.rms_dbfs>=-22")
    comparison = compare_runs(before, after, names=("main", "pr"))
    assert str(comparison.verdict) == (
        "Not judged: no gate was set, but from main to pr, 5 clips newly fail and "
        "1 clip has a new warning."
    )
    told = [point.text for point in comparison.verdict.points]
    assert "1 clip has a new dropout warning" in told
    assert sum(text.startswith("in all 5 clips, loudness fell by 10") for text in told) == 1
    assert len(comparison.markdown()) < 8000
