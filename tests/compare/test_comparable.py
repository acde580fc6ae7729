"""Runs that two versions of a metric measured compare on the measures that did not move."""

import pytest

from music_eval import Measure, Metric, Option, UsageError, compare_runs, evaluate, tabulate_runs


def run(own_version, since="", shift=0, **options):
    class Scored(Metric):
        name, version, needs = "scored", own_version, ("extra",)
        measures = (
            Measure("kept", same_since=since),
            Measure("{stem}.kept", same_since=since),
            Measure("redefined"),
        )
        scale = Option(1.0, "a setting")

        def measure(self, case):
            value = case.extra["n"] + shift
            return {"kept": value, "bass.kept": value, "redefined": value}

    cases = [{"id": f"c{n}", "transcript": "", "extra": {"n": n}} for n in range(3)]
    return evaluate(cases, metrics=[Scored], options={"scored": options})


def test_stored_runs_compare_on_unmoved_measures_and_other_gates_fail(tmp_path):
    run("1").write(tmp_path / "old")
    run("2", "1", shift=2).write(tmp_path / "new")
    gates = ["delta(scored.kept)>=0", "delta(scored.bass.kept)<=0", "delta(scored.redefined)>=0"]
    comparison = compare_runs(tmp_path / "old", tmp_path / "new", gates=gates)
    assert [(own["passed"], own["value"]) for own in comparison["gates"]] == [
        (True, 2),
        (False, 2),
        (False, None),
    ]
    assert comparison["gates"][2]["message"] == "not compared: version is 1 against 2"
    assert sorted(comparison["measures"]) == ["scored.bass.kept", "scored.kept"]
    assert "compared only on the 2 measures that both versions" in comparison.markdown()


@pytest.mark.parametrize(
    ("old", "since", "new", "is_compared"),
    [
        ("9", "2", "10", True),
        ("1.10", "1.9", "2", True),
        ("alpha", "alpha", "beta", True),
        ("1", "2", "3", False),
        ("1", "", "2", False),
        ("3", "1", "2", False),  # a version cannot vouch for a later one
        ("beta", "alpha", "gamma", False),
        (None, "1", "2", False),
    ],
)
def test_a_version_vouches_only_for_those_that_it_names(old, since, new, is_compared):
    runs = run(old), run(new, since)
    for pair in (runs, runs[::-1]):
        assert compare_runs(*pair, gates="delta(scored.kept)>=0").passed is is_compared


def test_another_setting_still_stops_the_comparison():
    comparison = compare_runs(run("1"), run("2", "1", scale=2), gates="delta(scored.kept)>=0")
    assert (comparison.passed, comparison["measures"]) == (False, {})


def test_the_verdict_says_how_to_compare_the_rest():
    remedy = "evaluate the baseline again"
    assert remedy in compare_runs(run("1"), run("2", "1")).markdown()
    assert remedy not in compare_runs(run("2"), run("2")).markdown()


def test_a_table_joins_two_versions_on_their_unmoved_measures_alone():
    runs = {"old": run("1"), "new": run("2", "1", shift=2)}
    assert [row["mean"] for row in tabulate_runs(runs, measures="scored.kept").rows()] == [1, 3]
    with pytest.raises(UsageError, match=r"version is 1 against 2.*leave out scored\.redefined"):
        tabulate_runs(runs, measures="scored.kept,scored.redefined")
    with pytest.raises(UsageError, match="scale is 1 against 2"):
        tabulate_runs({**runs, "new": run("2", "1", scale=2)}, measures="scored.kept")
