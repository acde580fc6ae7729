"""Simulated listening panels with known strengths."""

import itertools
import json

import numpy as np

STRENGTHS = {"alpha": 0.6, "beta": 0.0, "gamma": -0.6}


def write_key(path, prompts, criteria=("overall",)):
    pairs = itertools.product(range(prompts), itertools.combinations(STRENGTHS, 2))
    trials = [
        {
            "id": f"t{n}",
            "source_id": f"s{n}",
            "repeat_of": None,
            "prompt": f"p{prompt}",
            "system_a": pair[n % 2],
            "system_b": pair[1 - n % 2],
            "labels": {"half": str(prompt % 2)},
        }
        for n, (prompt, pair) in enumerate(pairs)
    ]
    key = {
        "schema_version": 1,
        "study_id": "s",
        "title": "Panel",
        "criteria": list(criteria),
        "trials": trials,
    }
    path.write_text(json.dumps(key))
    return key


def simulate(key, raters, seed, spread=0.0):
    """Raters and prompts each shift the systems' strengths by a normal of deviation `spread`."""
    generator = np.random.default_rng(seed)
    units = [*range(raters), *dict.fromkeys(trial["prompt"] for trial in key["trials"])]
    shifts = {
        unit: dict(zip(STRENGTHS, generator.normal(0, spread, 3), strict=True)) for unit in units
    }

    def answer(rater, trial):
        a, b = (
            STRENGTHS[s] + shifts[rater][s] + shifts[trial["prompt"]][s]
            for s in (trial["system_a"], trial["system_b"])
        )
        return {
            "trial_id": trial["id"],
            "ratings": {
                name: "A" if generator.logistic() < a - b else "B" for name in key["criteria"]
            },
        }

    return [
        {"study_id": "s", "rater_id": f"r{n}", "answers": [answer(n, t) for t in key["trials"]]}
        for n in range(raters)
    ]


def population_strength(spread):
    """Alpha's strength in an endless panel, which varying tastes pull towards zero."""
    from music_eval.stats.bradley_terry import log_strengths, logistic

    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    gaps = np.subtract.outer(*[np.array(list(STRENGTHS.values()))] * 2)
    wins = logistic(gaps[..., None] + 2 * spread * nodes) @ weights * (1 - np.eye(3))
    return log_strengths(1000 * wins)[0]
