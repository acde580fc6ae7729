"""Write responses of a simulated panel, as real raters would download them: KEY FOLDER."""

import json
import random
import sys
from pathlib import Path

key, folder = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8")), Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
for rater in range(12):
    generator, answers = random.Random(rater), []
    for trial in key["trials"]:
        chances = [6, 3, 1] if trial["system_a"] == "old" else [3, 6, 1]
        ratings = {
            name: generator.choices(["A", "B", "tie"], chances)[0] for name in key["criteria"]
        }
        answers.append({"trial_id": trial["id"], "ratings": ratings})
    response = {"study_id": key["study_id"], "rater_id": f"simulated-{rater}", "answers": answers}
    (folder / f"{rater}.json").write_text(json.dumps(response), encoding="utf-8")
