"""What the limits of init-gates do on music that they were not made from.

    python benchmarks/proposed_gates.py FILE_OR_FOLDER…

It takes 30 s from the middle of each recording. Again and again, some are drawn as the accepted
music, and the limits are tried on the others, as they are and with a planted fault.
"""

import sys
from pathlib import Path

from harness import print_table

# isort: split
import numpy as np  # after the harness, which limits its threads

from music_eval import evaluate, open_audio
from music_eval.io.folders import is_audio_file
from music_eval.run.catalog import Catalog
from music_eval.start.proposed_gates import gateable_measures, gates_on

SECONDS, DRAWS, EVERY_NTH_DAMAGED = 30, 200, 4


def replaced(samples, rate, start, part):
    changed, first = samples.copy(), round(start * rate)
    changed[first : first + len(part)] = part[: len(samples) - first]
    return changed


def low_passed(samples, rate):
    spectrum = np.fft.rfft(samples, axis=0)
    spectrum[np.fft.rfftfreq(len(samples), 1 / rate) > 4000] = 0
    return np.fft.irfft(spectrum, len(samples), axis=0)


def clicked(samples, rate):
    changed = samples.copy()
    changed[rate::rate] = -0.9 * np.sign(changed[rate::rate] + 1e-9)
    return changed


def noise(samples, rate):
    return np.random.default_rng(0).normal(0, samples.std(), (15 * rate, samples.shape[1]))


FAULTS = {
    "a hole of 0.3 s": lambda x, rate: replaced(x, rate, 12.3, np.zeros((3 * rate // 10, 1))),
    "silent from 15 s on": lambda x, rate: replaced(x, rate, 15, np.zeros((15 * rate, 1))),
    "noise from 15 s on": lambda x, rate: replaced(x, rate, 15, noise(x, rate)),
    "one second looped throughout": lambda x, rate: np.tile(x[:rate], (SECONDS, 1)),
    "a tenth of the samples clipped": lambda x, _: np.clip(x / np.quantile(abs(x), 0.9), -1, 1),
    "a loud click every second": clicked,
    "nothing above 4 kHz": low_passed,
    "20 dB quieter": lambda x, _: x / 10,
    "6 dB quieter": lambda x, _: x / 2,
}


def excerpts(paths):
    for path in (
        f for p in map(Path, paths) for f in (sorted(p.rglob("*")) if p.is_dir() else [p])
    ):
        audio = open_audio(path) if path.is_file() and is_audio_file(path) else None
        if audio and audio.duration_seconds >= 2 * SECONDS:
            start = audio.frames // 2 - audio.frames_in(SECONDS / 2)
            yield audio.read(start, start + audio.frames_in(SECONDS)).T.copy(), audio.sample_rate


def measured(paths):
    """Return the measures to gate, and each variant's values of shape (recordings, measures)."""
    clips = list(excerpts(paths))
    report = evaluate(clips)
    measures = gateable_measures(report, Catalog())
    values = {"": np.column_stack([report.columns.values(path) for path in measures])}
    for name, plant in FAULTS.items():
        columns = evaluate([(plant(*c), c[1]) for c in clips[::EVERY_NTH_DAMAGED]]).columns
        values[name] = np.column_stack([columns.values(path) for path in measures])
    return measures, values


def failure_rates(measures, values, accepted):
    """Return, by variant, the share of held-out clips that fail."""
    generator, count = np.random.default_rng(0), len(values[""])
    failed = {name: [] for name in values}
    for _ in range(DRAWS):
        chosen = generator.permutation(count) < accepted
        gates = [
            (column, gate)
            for column, (path, measure) in enumerate(measures.items())
            if not np.isnan(values[""][chosen, column]).any()
            for gate in gates_on(path, measure, values[""][chosen, column])
        ]
        for name, rows in values.items():
            held_out = rows[~chosen[:: EVERY_NTH_DAMAGED if name else 1]]
            failed[name] += [not all(g.passes(row[c]) for c, g in gates) for row in held_out]
    return {name: np.mean(own) for name, own in failed.items()}


if __name__ == "__main__":
    measures, values = measured(sys.argv[1:])
    sizes = [size for size in (10, 20, 50) if size < len(values[""])]
    rates = [failure_rates(measures, values, size) for size in sizes]
    print(f"{len(values[''])} recordings; clips that fail with {sizes} accepted ones")
    print_table(
        (name or "good music", ", ".join(f"{100 * own[name]:.0f} %" for own in rates), "", None)
        for name in values
    )
