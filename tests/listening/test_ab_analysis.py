import itertools
import json

import numpy as np
import pytest

from music_eval import InputError, analyze_listening_study, evaluate, init_listening_study
from music_eval.core.files import write_json
from music_eval.listening.analysis.verdict import _lead
from music_eval.stats.proportions import crossed_rate
from tests import panels
from tests.listening.studies import build, response_of, write_manifests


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


def test_a_raters_downloads_are_joined(key):
    (final,) = panels.simulate(panels.write_key(key, 2), 1, 0)
    early, late = (
        {**final, "finished": False, "answers": final["answers"][part]}
        for part in (slice(0, 2), slice(1, 4))
    )
    assert analyze_listening_study(key, [late, early])["answers"] == 4
    flipped = {"A": "B", "B": "A"}[final["answers"][0]["ratings"]["overall"]]
    early["answers"] = [{"trial_id": "t0", "ratings": {"overall": flipped}}]
    joined = analyze_listening_study(key, [final, early, final])
    assert joined["rankings"] == analyze_listening_study(key, [final])["rankings"]
    assert "several copies of their answers that differ" in joined["warnings"][-1]


def test_a_folder_that_came_from_a_mac_is_read(key, tmp_path):
    (response,) = panels.simulate(panels.write_key(key, 2), 1, 0)
    write_json(tmp_path / "downloads/anna.json", response)
    for name in ("._anna.json", "._answers.sqlite"):
        (tmp_path / "downloads" / name).write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X")
    assert analyze_listening_study(key, [tmp_path / "downloads"])["raters"] == 1


def test_a_coin_flipper_is_flagged_and_good_raters_are_not(key):
    flipper, good = panels.flagged_shares(key, 200)
    assert flipper >= 0.8
    assert good <= 0.05


def test_screening_says_when_it_cannot_work_and_excludes_only_when_asked(key):
    generator = np.random.default_rng(0)
    responses = panels.coin_flipper_responses(panels.write_key(key, 9), generator)
    assert analyze_listening_study(key, responses)["raters"] == 10
    screened = analyze_listening_study(key, responses, screen=True)
    assert screened["exclusion_reasons"] == {"r9": ["no better than chance"]}
    assert screened["screening"]["blind_spot"] is None
    assert screened["ratings"]["overall"]["alpha"]["n"] == 9 * 18
    responses = panels.coin_flipper_responses(panels.write_key(key, 1), generator)
    assert "could not be fully screened" in analyze_listening_study(key, responses).markdown()


def test_a_unanimous_panel_on_three_prompts_is_not_certain(key):
    stored = panels.write_key(key, 3)
    responses = panels.coin_flipper_responses(stored, np.random.default_rng(0), 8, 1.0)[:8]
    report = analyze_listening_study(key, responses)
    row = alpha_row(report)
    assert row["preference_rate_ci95"] == [pytest.approx(8 / (8 + 1.96**2), abs=1e-4), 1]
    assert row["preference_rate_rater_prompt_ci95"] == [pytest.approx(0.05 ** (1 / 3), abs=1e-6), 1]
    assert row["log_strength_ci95"] == [None, None]
    assert "a test needs at least 5 raters and 5 items" in report.lead


def test_three_systems_meet_head_to_head(key):
    stored = panels.write_key(key, 12)
    responses = panels.coin_flipper_responses(stored, np.random.default_rng(0))
    report = analyze_listening_study(key, responses)
    pairs = report["differences"]["overall"]
    assert [(pair["winner"], pair["other"]) for pair in pairs] == [
        ("alpha", "beta"),
        ("alpha", "gamma"),
        ("beta", "gamma"),
    ]
    wins = sum(
        trial[f"system_{answer['ratings']['overall'].lower()}"] == "alpha"
        for response in responses
        for trial, answer in zip(stored["trials"][::3], response["answers"][::3], strict=True)
    )
    assert (pairs[0]["wins"], pairs[0]["losses"]) == (wins, 120 - wins)
    assert report.lead.startswith("On overall, alpha won: it was preferred to its closest rival")
    assert alpha_row(report)["beats"] == ["beta", "gamma"]


def test_the_verdict_says_how_it_counts_ties():
    row = {"preference_rate": 0.75, "ci95": None, "p_adjusted": None}
    assert _lead({**row, "ties": 0}, "b") == "was preferred to b in 75 % of votes"
    assert _lead({**row, "ties": 2}, "b").endswith("75 % of votes, with a tie as half a vote")


def test_pure_noise_seldom_has_a_winner(key):
    stored, generator = panels.write_key(key, 8, criteria="ab"), np.random.default_rng(0)
    reports = [
        analyze_listening_study(
            key, panels.coin_flipper_responses(stored, generator, 9, 0.5), bootstrap_samples=0
        )
        for _ in range(60)
    ]
    assert sum(report.lead.endswith(" apart.") for report in reports) >= 57


def test_a_crossed_rate_covers():
    generator, (rater, item) = np.random.default_rng(0), np.indices((20, 20)).reshape(2, -1)
    covered = []
    for _ in range(2000):
        tastes = generator.normal(0, 0.5, (2, 20))
        votes = generator.normal(0.5 + tastes[0, rater] + tastes[1, item]) > 0
        low, high = crossed_rate(votes.astype(float), rater, item)[0]
        covered.append(low <= 0.658454 <= high)  # the normal's share below 0.5 / sqrt(1.5)
    assert 0.93 <= np.mean(covered) <= 0.97


def test_a_criterion_that_no_trial_could_ask_is_left_out(key):
    stored = panels.write_key(key, 2, criteria=("prompt_alignment", "overall"))
    for trial in stored["trials"]:
        trial["prompt"] = ""
    key.write_text(json.dumps(stored))
    responses = panels.simulate({**stored, "criteria": ["overall"]}, 3, 0)
    assert list(analyze_listening_study(key, responses)["ratings"]) == ["overall"]


def test_a_measure_that_prefers_the_panels_clip_agrees(tmp_path):
    manifests = write_manifests(tmp_path)
    key = init_listening_study(manifests, tmp_path / "study", criteria=["c"], repeat_fraction=0.5)
    answers = [
        {"trial_id": t["id"], "ratings": {"c": "A" if t["system_a"] == "loudnet" else "B"}}
        for t in key["trials"]
    ]
    report = analyze_listening_study(
        tmp_path / "study",
        [{"study_id": key["study_id"], "rater_id": "r", "answers": answers}],
        reports={s: evaluate(path, metrics="integrity", jobs=1) for s, path in manifests.items()},
    )
    assert report["repeat_reliability"]["c"] == {
        "matches": 2,
        "comparisons": 2,
        "agreement_rate": 1,
    }
    assert report["metric_agreement"]["c"]["integrity.rms_dbfs"]["agreement"] == 1
    assert report["metric_correlation"]["c"]["integrity.rms_dbfs"]["per_clip"]["pearson"] > 0.99


@pytest.mark.parametrize("least", [0, 5])
@pytest.mark.parametrize("has_lengths", [True, False])
def test_a_rater_who_heard_one_side_only_is_flagged(least, has_lengths, tmp_path):
    key = init_listening_study(
        write_manifests(tmp_path, seconds=2), tmp_path / "s", min_listen_seconds=least
    )
    for trial in () if has_lengths else key["trials"]:  # as in the keys of earlier releases
        del trial["seconds"]
    write_json(tmp_path / "key.json", key)
    heard = {"both": (1.6, 1.6), "only A": (30, 0), "only B": (0, 30), "a blip of B": (30, 0.3)}
    responses = [response_of(key, rater) for rater in heard]
    for response, seconds in zip(responses, heard.values(), strict=True):
        for answer in response["answers"]:
            answer["listened_seconds"] = dict(zip("AB", seconds, strict=True))
    report = analyze_listening_study(tmp_path / "key.json", responses, screen=True)
    assert report["excluded_raters"] == ["a blip of B"] * (least > 0) + ["only A", "only B"]


def test_responses_are_found_at_any_depth_and_the_rest_is_named(key, tmp_path):
    names = ["a.json", "mail/b.json", "mail/late/c.JSON", "d.json.txt", "response-E (1).Json"]
    responses = panels.simulate(panels.write_key(key, 2), len(names), 0)
    for name, response in zip(names, responses, strict=True):
        write_json(tmp_path / "in" / name, response)
    write_json(tmp_path / "in/pilot.json", {**responses[0], "study_id": "other"})
    (tmp_path / "in/mail/more.zip").write_bytes(b"PK")
    report = analyze_listening_study(key, [tmp_path / "in"])
    assert report["raters"] == 5
    assert report["warnings"][-2:] == [
        f"1 file belongs to another study or build, and was left out: {tmp_path / 'in/pilot.json'}",
        "1 file holds no response that can be read, and was left out: "
        + str(tmp_path / "in/mail/more.zip"),
    ]


def test_a_code_is_one_rater_in_any_letter_case_unless_two_people_finished(key):
    one, other = panels.simulate(panels.write_key(key, 2), 2, 0)
    whole = {**one, "rater_id": "Hal"}
    begun = {**one, "rater_id": "hal", "finished": False, "answers": one["answers"][:2]}
    report = analyze_listening_study(key, [begun, whole, other], exclude_raters=["R1"])
    assert (report["raters"], report["answers"], report["excluded_raters"]) == (1, 6, ["r1"])
    assert analyze_listening_study(key, [whole, {**other, "rater_id": "hal"}])["raters"] == 2


def test_a_correction_stands_but_a_strangers_answer_is_no_correction(tmp_path):
    folder, key = build(tmp_path, items=1, criteria=["c"], criteria_preset=None)

    def download(rating, time, browser):
        response = {**response_of(key, "r", rating), "browser": browser}
        response["answers"][0]["rated_at"] = {"c": time}
        return response

    for copies in itertools.permutations([download("A", 1, "x"), download("tie", 2, "x")]):
        report = analyze_listening_study(folder, copies)
        assert report["ratings"]["c"]["loudnet"]["mean"] == 0.5
        assert not [warning for warning in report["warnings"] if "copies" in warning]
    with pytest.raises(InputError, match="both are finished with different answers"):
        analyze_listening_study(folder, [download("A", 1, "x"), download("tie", 2, "y")])
    with pytest.raises(InputError, match='"rated_at" and "noted_at" must hold milliseconds'):
        analyze_listening_study(folder, [download("A", "noon", "x")])
