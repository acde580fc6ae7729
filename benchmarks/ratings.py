"""Our measures against people's ratings: python benchmarks/ratings.py DEMOS [METRICS]

DEMOS is as for generators.py. METRICS adds others to the signal metrics, such as
audiobox_aesthetics. Needs scipy.

Each figure is Spearman's correlation among the systems of one item, averaged over the items, with
a 95 % interval from resampling them. It is positive where the measure agrees with the listeners.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from generators import listed, place
from scipy.stats import bootstrap, spearmanr

from music_eval import evaluate
from music_eval.core.evidence import flatten

STUDIES = {"pablebe": "Separated vocals", "BenjSta": "Speech codecs"}
# Path → whether more is better.
MEASURES = {
    "fidelity.mel_distance": False,
    "spectral_distances.mel_multiscale": False,
    "spectral_distances.mrstft": False,
    "spectral_distances.stft": False,
    "spectral_distances.lsd": False,
    "fidelity.si_sdr_db": True,
    "fidelity.sdr_db": True,
    "production_quality.cutoff_hz": True,
    "audiobox_aesthetics.track_scores.PQ": True,
}


def agreement(items, path):
    sign = 1 if MEASURES[path] else -1
    rhos = [
        sign * spearmanr([values[path] for values, _ in item], [mean for _, mean in item])[0]
        for item in items
        if len({values[path] for values, _ in item}) > 1
    ]
    low, high = bootstrap([rhos], np.mean, method="percentile", random_state=0).confidence_interval
    return f"{np.mean(rhos):.2f} ({low:.2f} to {high:.2f})"


def main(demos, more):
    rows = list(listed("ratings.jsonl"))
    cases = [
        {"id": str(n), "audio": place(demos, row), "reference": place(demos, row, "reference")}
        for n, row in enumerate(rows)
    ]
    report = evaluate(cases, metrics=["fidelity,spectral_distances,production_quality", *more])
    studies, anew = defaultdict(lambda: defaultdict(list)), defaultdict(list)
    for row, result in zip(rows, report.results, strict=True):
        study = STUDIES[row["repository"].partition("/")[0]]
        studies[study][row["item"]].append((flatten(result["metrics"]), row["mean_rating"]))
        anew[row["system"]].append(
            any(f["code"] == "waveform_made_anew" for f in result["notices"])
        )
    print(f"| Measure | {' | '.join(studies)} |\n|---|---|---|")
    for path in (path for path in MEASURES if path in report.measures):
        cells = (agreement(items.values(), path) for items in studies.values())
        print(f"| `{path}` | {' | '.join(cells)} |")
    print("\n| System | Waveform made anew |\n|---|---|")
    for system, notices in anew.items():
        print(f"| {system} | {sum(notices)} of {len(notices)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
