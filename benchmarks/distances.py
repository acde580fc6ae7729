"""Set distances beside their peers: python benchmarks/distances.py [PART…]."""

import sys
import tempfile
from pathlib import Path

from harness import MUSIC_EVAL, cpu_seconds, print_table, run_once

# isort: split
import numpy as np  # after the harness, which limits its threads

from music_eval import Features, compare_distributions
from music_eval.core.files import write_records
from music_eval.kinds.audio.sets.distributions import Distributions
from music_eval.stats.jackknife import groups_of, standard_error

RUNS = 400


def fadtk_work(x, y):
    """What fadtk computes for one distance: two covariances, and their product's root twice."""
    from scipy import linalg

    first, second = np.cov(x, rowvar=False), np.cov(y, rowvar=False)
    linalg.sqrtm(first @ second)
    values, vectors = linalg.eig(first @ second)
    root = (vectors * np.emath.sqrt(values)) @ linalg.inv(vectors)
    return np.square(x.mean(0) - y.mean(0)).sum() + np.trace(first + second - 2 * root.real)


def large_sets():
    generator = np.random.default_rng(0)
    mix = generator.normal(size=(32, 512))
    return {
        name: (generator.normal(size=(10_000, 32)) @ mix + generator.normal(size=(10_000, 512)))
        .astype(np.float32)
        .astype(float)
        for name in "xy"
    }


def fad(_):
    sets = large_sets()
    ours = cpu_seconds(lambda: compare_distributions(sets, "y", measures="fad"), 2)
    theirs = cpu_seconds(lambda: fadtk_work(sets["x"], sets["y"]), 2)
    result = f"{ours:.2f} s CPU; fadtk's formula {theirs:.2f} s"
    yield "FAD alone, 10,000 × 512 a side", result, "no more", ours <= theirs


def prdc(_):
    from prdc import compute_prdc

    sets = large_sets()
    ours = cpu_seconds(lambda: compare_distributions(sets, "y", measures="prdc", neighbors=5), 1)
    theirs = cpu_seconds(lambda: compute_prdc(sets["y"], sets["x"], 5), 1)
    result = f"{ours:.1f} s CPU; prdc {theirs:.1f} s ({theirs / ours:.1f}×)"
    yield "PRDC alone, 10,000 × 512 a side", result, "≥ 2×", theirs / ours >= 2


def every_measure(folder, decimals, words):
    names = {"embedding_model": "m", "checkpoint": "c"}
    rows = (
        {"id": f"{name}{n}", "system": name, **names, "embedding": row.tolist()}
        for name, own in large_sets().items()
        for n, row in enumerate(own.round(decimals) if decimals else own)
    )
    write_records(folder / "e.jsonl", rows)
    command = ["compare-distributions", folder / "e.jsonl", "--reference-system", "y"]
    cost = run_once([*MUSIC_EVAL, *command, "--output", folder / "d"])
    work = f"`compare-distributions` with every measure, 10,000 × 512 a side, {words}"
    result = f"{cost.cpu_seconds:.1f} s CPU, {cost.peak_mb:.0f} MB"
    yield work, result, "≤ 20 s, ≤ 600 MB", cost.cpu_seconds <= 20 and cost.peak_mb <= 600


def short_numbers(folder):
    return every_measure(folder, 7, "numbers of 8 digits, as `embed` writes them")


def long_numbers(folder):
    return every_measure(folder, None, "numbers of 17 digits")


def difference_with_errors(generator, prompts, columns, shifts):
    """Return path → (difference, its standard error) for two systems on two seeds a prompt."""
    spectrum = 1 / np.sqrt(np.arange(1, columns + 1))
    sources = [str(n // 2) for n in range(2 * prompts)]
    names = list(map(str, range(200)))
    reference = Features(generator.normal(size=(200, columns)) * spectrum, names, names)
    # Half of a clip's variance comes from its prompt, and so is shared by both systems.
    shared = generator.normal(size=(prompts, columns)).repeat(2, axis=0)
    metric = Distributions().with_options(distances="fad,kad")
    values, left_out = [], []
    for shift in shifts:
        rows = (shared + generator.normal(size=shared.shape)) / np.sqrt(2) + shift
        features = Features(rows * spectrum, sources, sources)
        values.append(
            {r.path: r.value for r in metric.reduce(features, reference) if hasattr(r, "value")}
        )
        left_out.append(metric.leave_out(features, reference, groups_of(sources), groups_of(names)))
    return {
        path: (
            values[1][path] - values[0][path],
            standard_error(new - old for old, new in zip(sides, left_out[1][path], strict=True)),
        )
        for path, sides in left_out[0].items()
    }


def coverage(_):
    """The truth is the mean difference over all runs: what is expected at this many clips."""
    generator = np.random.default_rng(0)
    for prompts, columns, shifts in (
        (50, 16, (0.3, 0.3)),
        (50, 16, (0.3, 0.5)),
        (12, 32, (0.3, 0.5)),
    ):
        runs = [difference_with_errors(generator, prompts, columns, shifts) for _ in range(RUNS)]
        shares = []
        for path in runs[0]:
            truth = np.mean([run[path][0] for run in runs])
            ends = np.array([run[path][1].interval(run[path][0]) for run in runs])
            shares.append(100 * np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1])))
        systems = "equal systems" if shifts[0] == shifts[1] else "one system farther"
        work = f"{prompts} prompts × 2 seeds, {columns} dimensions, {systems}"
        result = "intervals of the difference cover {:.1f} % (FAD) and {:.1f} % (KAD)".format(
            *shares
        )
        yield work, result, "≥ 93 %", min(shares) >= 93


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        parts = sys.argv[1:] or ("fad", "prdc", "short_numbers", "long_numbers", "coverage")
        print_table(row for part in parts for row in globals()[part](Path(scratch)))
