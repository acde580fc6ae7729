import json

import numpy as np
import pytest

from music_eval.core.errors import InputError
from music_eval.listening.analysis.analyze import analyze_listening_study
from tests import panels


@pytest.fixture
def key(tmp_path):
    return tmp_path / "key.json"


def alpha_row(report):
    return next(row for row in report["rankings"]["overall"] if row["system"] == "alpha")


def test_strengths_equal_choix_and_alpha_equals_krippendorff(key):
    choix, krippendorff = pytest.importorskip("choix"), pytest.importorskip("krippendorff")
    stored = panels.write_key(key, 8)
    responses = panels.simulate(stored, 7, 0)
    responses[0].update(finished=False, answers=responses[0]["answers"][:5])
    report = analyze_listening_study(key, responses)
    assert (report["raters"], report["unfinished_raters"]) == (7, 1)
    systems, games, table = list(panels.STRENGTHS), [], np.full((7, 24), np.nan)
    for row, response in enumerate(responses):
        for column, (trial, answer) in enumerate(
            zip(stored["trials"], response["answers"], strict=False)
        ):
            table[row, column] = won = answer["ratings"]["overall"] == "A"
            games.append(
                [systems.index(trial[side]) for side in ("system_a", "system_b")][
                    :: 1 if won else -1
                ]
            )
    ours = {row["system"]: row["log_strength"] for row in report["rankings"]["overall"]}
    assert [ours[name] for name in systems] == pytest.approx(
        choix.ilsr_pairwise(3, games), abs=2e-6
    )
    expected = krippendorff.alpha(table, level_of_measurement="nominal")
    assert report["inter_rater_agreement"]["overall"]["krippendorff_alpha"] == pytest.approx(
        expected, abs=1e-6
    )


def test_three_wins_to_one_and_a_separated_system(key):
    trial = {"id": "t", "source_id": "s", "system_a": "x", "system_b": "y"}
    key.write_text(
        json.dumps({"schema_version": 1, "study_id": "s", "criteria": ["c"], "trials": [trial]})
    )

    def best(ratings):
        responses = [
            {
                "study_id": "s",
                "rater_id": str(n),
                "answers": [{"trial_id": "t", "ratings": {"c": r}}],
            }
            for n, r in enumerate(ratings)
        ]
        return analyze_listening_study(key, responses)["rankings"]["c"][0]

    row = best("AAAB")
    assert (row["log_strength"], row["vs_average"], row["separated"]) == (0.549306, 0.633975, False)
    assert best("AAAA")["separated"]


def test_crossed_intervals_cover_where_rater_intervals_do_not(key):
    stored, truth = panels.write_key(key, 16), panels.population_strength(0.5)
    rows = [
        alpha_row(
            analyze_listening_study(
                key, panels.simulate(stored, 16, seed, 0.5), bootstrap_samples=300
            )
        )
        for seed in range(120)
    ]
    by_rater, crossed = (
        np.mean([row[k][0] <= truth <= row[k][1] for row in rows])
        for k in ("log_strength_ci95", "log_strength_rater_prompt_ci95")
    )
    assert by_rater < 0.89 <= crossed <= 0.995


def test_screening_flags_a_rater_who_always_picks_a(key):
    responses = panels.simulate(panels.write_key(key, 10), 9, 1)
    for answer in responses[3]["answers"]:
        answer["ratings"]["overall"] = "A"
    rows = analyze_listening_study(key, responses)["rater_screening"]
    assert [(row["rater_id"], row["flags"]) for row in rows if row["flags"]] == [
        ("r3", ["favours one side"])
    ]
    assert analyze_listening_study(key, responses, exclude_raters=["r3"])["raters"] == 8


def test_clashing_and_incomplete_responses_are_named(key):
    first, second = panels.simulate(panels.write_key(key, 2), 2, 0)
    with pytest.raises(InputError, match='response 2: has the rater_id "r0", as response 1'):
        analyze_listening_study(key, [first, {**second, "rater_id": " r0 "}])
    with pytest.raises(InputError, match="exactly once"):
        analyze_listening_study(key, [{**first, "answers": first["answers"][1:]}])
