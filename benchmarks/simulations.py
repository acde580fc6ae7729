"""How often intervals cover, and how often equal systems are told apart.

python benchmarks/simulations.py [runs|listening]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import ROOT, print_table

from music_eval import analyze_listening_study
from music_eval.stats.bootstrap import mean_intervals
from music_eval.stats.sign_flip import ALPHA, sign_flip_tests

sys.path.insert(0, str(ROOT))
from tests import panels

GENERATOR = np.random.default_rng(0)
# Shape of the deltas → (a sampler, its mean).
SHAPES = {
    "normal": (GENERATOR.standard_normal, 0.0),
    "exponential": (GENERATOR.standard_exponential, 1.0),
    "lognormal": (lambda size: GENERATOR.lognormal(size=size), np.exp(0.5)),
    "90 % zeros": (
        lambda size: GENERATOR.standard_exponential(size) * (GENERATOR.random(size) < 0.1),
        0.1,
    ),
}
# Standard deviations of what raters, items and chance add to a rating from 1 to 5.
PANEL_EFFECTS = {
    "equal effects": {"rater_sd": 0.5, "item_sd": 0.5, "noise_sd": 0.7},
    "mostly raters": {"rater_sd": 0.8, "item_sd": 0.2, "noise_sd": 0.7},
    "mostly noise": {"rater_sd": 0.2, "item_sd": 0.2, "noise_sd": 0.9},
}


def coverage(prompts, sample, mean):
    """A delta is its prompt's draw plus its seed's; there are two seeds."""
    deltas = np.repeat(sample((prompts, 10_000)), 2, axis=0) + sample((2 * prompts, 10_000))
    intervals = mean_intervals(deltas, np.repeat(np.arange(prompts), 2))
    return np.mean([found.low <= 2 * mean <= found.high for found in intervals])


def false_alarms(sample, runs=10_000):
    """Ten correlated measures, overall and for three genres, of two draws from one system."""
    flagged = 0
    for _ in range(runs):
        one, other = (sample((30, 2, 10)).sum(axis=1) + sample((30, 1)) for _ in range(2))
        blocks = [
            (rows, (one - other)[rows]) for rows in (np.arange(30), *np.arange(30).reshape(3, 10))
        ]
        flagged += any(
            test.p_adjusted <= ALPHA for block in sign_flip_tests(blocks) for test in block
        )
    return flagged / runs


def panels_covered(spread, runs=500):
    with tempfile.TemporaryDirectory() as scratch:
        key = panels.write_key(path := Path(scratch, "key.json"), 16)
        truth = panels.population_strength(spread)
        reports = (
            analyze_listening_study(
                path, panels.simulate(key, 20, seed, spread), bootstrap_samples=500
            )
            for seed in range(runs)
        )
        rows = [
            row
            for report in reports
            for row in report["rankings"]["overall"]
            if row["system"] == "alpha"
        ]
    return [
        np.mean([row[k][0] <= truth <= row[k][1] for row in rows])
        for k in ("log_strength_ci95", "log_strength_rater_prompt_ci95")
    ]


def run_rows():
    for name, (sample, mean) in SHAPES.items():
        at_30, at_16 = (coverage(prompts, sample, mean) for prompts in (30, 16))
        promised = name in ("normal", "exponential")
        result = f"{100 * at_30:.1f} % at 30 prompts, {100 * at_16:.1f} % at 16"
        yield (
            f"coverage, {name} deltas",
            result,
            "93–97 %" * promised,
            0.93 <= at_30 <= 0.97 if promised else None,
        )
    for name in ("normal", "exponential"):
        rate = false_alarms(SHAPES[name][0])
        yield (
            f"equal systems flagged, {name} scores",
            f"{100 * rate:.1f} %",
            "5 ± 1 %",
            abs(rate - 0.05) <= 0.01,
        )


def listening_rows():
    for raters, items in ((20, 20), (8, 5)):
        for name, effects in PANEL_EFFECTS.items():
            mean, gap = panels.rating_coverage(4000, raters, items, gap=0.4, **effects)
            promised = (raters, items) == (20, 20)
            yield (
                f"MOS coverage, {raters} raters × {items} items, {name}",
                f"{100 * mean:.1f} % for a mean, {100 * gap:.1f} % for a difference",
                "93–97 %" * promised,
                0.93 <= min(mean, gap) <= max(mean, gap) <= 0.97 if promised else None,
            )
    with tempfile.TemporaryDirectory() as scratch:
        flipper, good = panels.flagged_shares(Path(scratch, "key.json"), 1000)
    yield (
        "A/B screening, 10 raters × 26 trials",
        f"the coin-flipper is flagged in {100 * flipper:.1f} %, a good rater in {100 * good:.1f} %",
        "≥ 80 %, ≤ 5 %",
        flipper >= 0.8 and good <= 0.05,
    )
    for spread in (0, 0.5):
        by_rater, crossed = panels_covered(spread)
        yield (
            f"A/B coverage, 20 raters × 16 prompts, tastes varying by {spread}",
            f"{100 * by_rater:.0f} % by rater, {100 * crossed:.0f} % by rater × prompt",
            "about 95 %",
            None,
        )


if __name__ == "__main__":
    parts = {"runs": run_rows, "listening": listening_rows}
    print_table(row for name in sys.argv[1:] or parts for row in parts[name]())
