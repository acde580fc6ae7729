"""Write responses of a simulated panel, as real raters would download them: KEY FOLDER.

The panel likes the system named "old" best. Its last rater answers at random.
"""

import json
import random
import sys
from pathlib import Path

RATERS = 12
# System → how the panel finds it, as a share of the scale.
QUALITY = {"reference": 1.0, "old": 0.75, "anchor70": 0.4, "anchor35": 0.15}
OTHER_QUALITY = 0.55


def score(system, scale, generator, is_careful):
    quality = QUALITY.get(system, OTHER_QUALITY)
    spread = 0.03 if system == "reference" else 0.15
    share = generator.gauss(quality, spread) if is_careful else generator.random()
    return round(scale["low"] + min(max(share, 0), 1) * (scale["high"] - scale["low"]))


def ratings(key, trial, generator, is_careful):
    method, scale = key.get("method", "ab"), key.get("scale")
    if method == "mushra":
        return {s["id"]: score(s["system"], scale, generator, is_careful) for s in trial["signals"]}
    if method == "mos":
        known = trial.get("expected", {}) if is_careful else {}
        return {
            name: round(known.get(name, score(trial.get("system"), scale, generator, is_careful)))
            for name in key["criteria"]
        }
    chances = ([7, 2, 1] if trial["system_a"] == "old" else [2, 7, 1]) if is_careful else None
    return {name: generator.choices(["A", "B", "tie"], chances)[0] for name in key["criteria"]}


key, folder = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
for rater in range(RATERS):
    generator = random.Random(rater)
    trials = [key["trials"][at] for at in key["orders"][rater % len(key["orders"])]]
    answers = [
        {"trial_id": trial["id"], "ratings": ratings(key, trial, generator, rater < RATERS - 1)}
        for trial in trials
    ]
    response = {"study_id": key["study_id"], "rater_id": f"simulated-{rater}", "answers": answers}
    (folder / f"{rater}.json").write_text(json.dumps(response), encoding="utf-8")
