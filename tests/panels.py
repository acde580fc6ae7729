"""Simulated listening panels with known strengths."""

import itertools
import json
from statistics import NormalDist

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


def rating_panel(generator, raters, items, rater_sd=0.5, item_sd=0.5, noise_sd=0.7, gap=0.0):
    """Return MOS ratings of shape (systems, raters, items) for two systems `gap` apart.

    Raters and items shift both systems alike, and each system by half as much again.
    """
    latent = 3.3 + gap * np.array([0.5, -0.5])[:, None, None]
    for shape, spread in (((raters, 1), rater_sd), ((1, items), item_sd)):
        latent = latent + generator.normal(0, spread, shape)
        latent = latent + generator.normal(0, spread / 2, (2, *shape))
    return np.clip(np.rint(latent + generator.normal(0, noise_sd, latent.shape)), 1, 5)


def population_mos(rater_sd=0.5, item_sd=0.5, noise_sd=0.7, gap=0.0):
    """Both systems' means in an endless `rating_panel`, from the normal distribution."""
    spread = (1.25 * (rater_sd**2 + item_sd**2) + noise_sd**2) ** 0.5
    return [
        1 + sum(1 - NormalDist(centre, spread).cdf(edge) for edge in (1.5, 2.5, 3.5, 4.5))
        for centre in (3.3 + gap / 2, 3.3 - gap / 2)
    ]


def rating_coverage(panels, raters, items, seed=0, draws=1000, **effects):
    """Return how often the intervals of a mean, and of a difference, hold the truth."""
    from music_eval.stats.crossed_means import crossed_mean

    generator, (first, second) = np.random.default_rng(seed), population_mos(**effects)
    system, rater, item = np.indices((2, raters, items)).reshape(3, -1)
    own, covered = system == 0, []
    for run in range(panels):
        values = rating_panel(generator, raters, items, **effects).ravel()
        mean = crossed_mean(values[own], rater[own], item[own], draws=draws, seed=run).interval
        gap = crossed_mean(values, rater, item, minus=~own, draws=draws, seed=run).interval
        covered.append((mean[0] <= first <= mean[1], gap[0] <= first - second <= gap[1]))
    return np.mean(covered, axis=0)


def coin_flipper_responses(key, generator, good=9, accuracy=0.9):
    """The last rater tosses a coin; the others mostly pick the stronger system."""
    responses = []
    for rater, chance in enumerate([accuracy] * good + [0.5]):
        answers = []
        for trial, is_right in zip(
            key["trials"], generator.random(len(key["trials"])) < chance, strict=True
        ):
            a_is_stronger = STRENGTHS[trial["system_a"]] > STRENGTHS[trial["system_b"]]
            choice = "A" if a_is_stronger == is_right else "B"
            answers.append(
                {"trial_id": trial["id"], "ratings": dict.fromkeys(key["criteria"], choice)}
            )
        responses.append({"study_id": "s", "rater_id": f"r{rater}", "answers": answers})
    return responses


def flagged_shares(path, panels, trials=26):
    """Return how often screening flags the coin-flipper, and how often a good rater."""
    from music_eval.listening.analysis.ab_screening import screen_ab
    from music_eval.listening.analysis.votes import Votes
    from music_eval.listening.study import Study

    stored = write_key(path, -(-trials // 3))
    stored["trials"] = stored["trials"][:trials]
    path.write_text(json.dumps(stored))
    key, generator, flags = Study(path), np.random.default_rng(0), []
    for _ in range(panels):
        responses = list(map(key.response, coin_flipper_responses(stored, generator)))
        rows = screen_ab(key, Votes.of(key, responses), responses).rows
        flags.append([bool(row["flags"]) for row in rows])
    return np.mean(flags, axis=0)[-1], np.mean(flags, axis=0)[:-1].mean()
