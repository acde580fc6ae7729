import csv
import io

import numpy as np
import pytest

from music_eval import Option, UsageError, compare_runs, evaluate, tabulate_runs
from tests.run.test_gates import Given


class Tuned(Given):
    level = Option(1, "a setting")


def run(values, prefix="", options=None, **arguments):
    cases = [
        {
            "id": f"{prefix}{n}",
            "transcript": "",
            "prompt": f"p{n // 2}",
            "seed": n % 2,
            "extra": {"x": value},
            "labels": {"genre": "folk" if n < 24 else "rock"},
        }
        for n, value in enumerate(values)
    ]
    return evaluate(cases, metrics=[Tuned], options=options, **arguments)


BASE = np.random.default_rng(0).normal(size=60)
WORSE_FOLK = BASE + np.random.default_rng(1).normal(0, 0.1, 60) - 0.5 * (np.arange(60) < 24)


def test_it_says_for_which_genre():
    report = compare_runs(run(BASE), run(WORSE_FOLK), gates="delta(given.x)>=-0.3", gate_by="genre")
    overall = report["measures"]["given.x"]
    assert (overall["pairs"], overall["sources"], overall["mean_delta"]) == (
        60,
        30,
        pytest.approx((WORSE_FOLK - BASE).mean()),
    )
    assert {
        name: group["measures"]["given.x"]["verdict"]
        for name, group in report["groups"]["genre"].items()
    } == {"folk": "worse", "rock": "no clear change"}
    assert [gate["passed"] for gate in report["gates"]] == [True, False, True]
    assert int(report["cases"]["moved_most"][0]["id"]) < 24


def test_few_cases_are_said_to_be_too_few_and_have_no_interval_to_gate():
    report = compare_runs(
        run(BASE[:8]), run(BASE[:8] + 1), gates=["delta(given.x)>=0", "delta_low(given.x)>=0"]
    )
    assert report["measures"]["given.x"]["verdict"] == "too few cases"
    assert [gate["passed"] for gate in report["gates"]] == [True, False]


@pytest.mark.parametrize("candidate", [list(BASE[:-1]), [*BASE[:-1], None]])
def test_a_lost_case_or_value_fails_the_gate(candidate):
    report = compare_runs(run(BASE), run(candidate), gates="delta(given.x)>=-9")
    assert (report.passed, report["measures"]["given.x"]["lost"]) == (False, 1)


def test_differing_signatures_are_not_compared():
    report = compare_runs(
        run(BASE), run(BASE, options={"given.level": 2}), gates="delta(given.x)>=-9"
    )
    assert (report["measures"], report["not_compared"], report.passed) == (
        {},
        {"given": "level is 1 against 2"},
        False,
    )


def test_changed_cases_from_the_command_line(cli, tmp_path):
    run([1, -1, 1], gates="given.x>=0", output=tmp_path / "a")
    run([-1, 1, 1, -1], gates="given.x>=0", output=tmp_path / "b")
    assert cli("compare-runs", "a", "b").returncode == 0
    done = cli("compare-runs", "a", "b/report.json", "--fail-on-new-failures", "--junit", "j.xml")
    assert (done.returncode, "2 cases newly fail: 0, 3" in done.stdout) == (1, True)
    assert "1 case newly failing, 1 fixed, 1 added, 0 removed" in done.stdout
    assert "would replace a report" in cli("compare-runs", "a", "b", "--output", "a").stderr


def test_pairing_by_fields():
    assert (
        compare_runs(run(BASE), run(BASE, "other"), pair_by="prompt,seed")["measures"]["given.x"][
            "verdict"
        ]
        == "unchanged"
    )
    with pytest.raises(UsageError, match="have the same prompt"):
        compare_runs(run(BASE), run(BASE, "other"), pair_by="prompt")


def test_a_paper_s_table():
    table = tabulate_runs({"a_1 & co": run(BASE), "=b": run(BASE + 1)})
    rows = list(csv.DictReader(io.StringIO(table.attachments["table.csv"])))
    assert [(row["system"], row["n"], row["verdict"]) for row in rows] == [
        ("a_1 & co", "60", ""),
        ("'=b", "60", "better"),
    ]
    assert r"a\_1 \& co & 60" in table.attachments["table.tex"]
    assert table.attachments["table.md"].count("†") == 2
    assert [row["system"] for row in tabulate_runs({"": run(BASE)}, by="genre").rows()] == [
        "folk",
        "rock",
    ]
    with pytest.raises(UsageError, match="level is 1 against 2"):
        tabulate_runs({"a": run(BASE), "b": run(BASE, options={"given.level": 2})})
