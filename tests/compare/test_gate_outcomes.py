"""Every field of what a comparison's gates say, worked out by hand."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval import (
    Finding,
    Measure,
    Metric,
    SetMetric,
    UsageError,
    compare_runs,
    evaluate,
)
from music_eval.compare.gates import judge_new_failures
from music_eval.io.wav import write_wave
from tests.run.test_gates import Given, run
from tests.signals import RATE, tone

GATE = "delta(given.x)>=0"


def numbers(*values, **keywords):
    """None is missing, and ``...`` does not apply."""
    return run([{"y": 0} if x is ... else {"x": x} for x in values], **keywords)


def outcome(gate, passed, value, message, group=None):
    return {"gate": gate, "group": group, "passed": passed, "value": value, "message": message}


def refusal(*runs, **keywords):
    with pytest.raises(UsageError) as caught:
        compare_runs(*(runs or (numbers(1), numbers(1))), **keywords)
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "passed", "value", "message"),
    [
        ((1, 2), (2, 5), True, 2, "2 over 2 pairs"),
        ((1, 2), (1, 1), False, -0.5, "delta(given.x)=-0.5 is below limit 0"),
        ((1, 2), (2, None), False, 1, "the candidate has no value for 1 of the baseline's cases"),
        ((1, 2), (2, ...), False, 1, "the candidate has no value for 1 of the baseline's cases"),
        ((1, 2), (2,), False, 1, "the candidate has no value for 1 of the baseline's cases"),
        ((1, None), (2, None), False, 1, "neither run has a value for 1 case"),
        ((1, ...), (2, ...), True, 1, "1 over 1 pair"),
        ((1, None), (2, 0), True, 1, "1 over 1 pair"),
        (
            (1, None, None),
            (2, 0, 0),
            False,
            1,
            "most pairs are lost: the baseline lacks 2 of 3 values, which leaves 1 pair",
        ),
        ((...,), (...,), False, None, "it covers no pair of cases"),
    ],
)
def test_a_delta_gate(old, new, passed, value, message):
    found = compare_runs(numbers(*old), numbers(*new), gates=GATE)
    assert found.data["gates"] == [outcome(GATE, passed, value, message)]


def test_the_ends_of_the_interval_are_gated_and_need_sources():
    gates = ["delta_low(given.x)>=0", "delta_high(given.x)<=9"]
    few = compare_runs(numbers(0, 0), numbers(1, 2), gates=gates).data["gates"]
    assert few == [outcome(g, False, None, "2 sources are too few for an interval") for g in gates]
    data = compare_runs(numbers(*[0] * 8), numbers(*range(1, 9)), gates=gates).data
    low, high = (own["value"] for own in data["gates"])
    assert [low, high] == list(data["measures"]["given.x"]["ci95"])
    assert 2 < low < 3.5 < 5.5 < high < 7


def test_a_gap_in_the_baseline_is_a_warning():
    assert compare_runs(numbers(1, 1, None), numbers(1, 1, 1), gates=GATE).data["warnings"] == [
        "given.x: the baseline lacks 1 of 3 values, which leaves 2 pairs"
    ]


@pytest.mark.parametrize("label", ["system", "input", "genre"])
def test_each_group_is_judged_alone(label):
    labels = [{label: "a"}, {label: "b"}]
    old, new = numbers(0, 0, labels=labels), numbers(3, -1, labels=labels)
    gate_by = ["Genre"] if label == "genre" else []
    found = compare_runs(old, new, gates=GATE, gate_by=gate_by).data["gates"]
    assert [(own["group"], own["passed"], own["value"]) for own in found] == [
        (None, True, 1),
        ({"label": label, "value": "a"}, True, 3),
        ({"label": label, "value": "b"}, False, -1),
    ]


@pytest.mark.parametrize(("label", "passed"), [("system", False), ("input", True)])
def test_only_a_system_fails_for_having_no_value(label, passed):
    report = numbers(0, ..., labels=[{label: "a"}, {label: "b"}])
    assert compare_runs(report, report, gates=GATE).passed is passed


def test_new_failures_are_counted_and_five_are_named():
    assert list(judge_new_failures([], [], [])) == [
        outcome("no new failures", True, 0, "0 cases newly fail")
    ]
    assert list(judge_new_failures(list("abcdef"), list("vwxyz"), ["g"])) == [
        outcome("no new failures", False, 6, "6 cases newly fail: a, b, c, d, e, …"),
        outcome("no new failures of the run", False, 5, "5 checks newly fail: v, w, x, y, z"),
        outcome(
            "no removed cases",
            False,
            1,
            "1 case of the baseline is gone: g; pass --allow-removed if they were dropped on "
            "purpose",
        ),
    ]


@pytest.mark.parametrize("gated", [(1, 0), (0, 1), (1, 1)])
def test_each_kind_of_change_of_status_whichever_run_has_the_gate(gated):
    old, new = (
        numbers(*values, gates=["given.x>=1"] * has)
        for values, has in zip([(1, 0, 0, 1), (0, 1, 0, 1, 0, 1)], gated, strict=True)
    )
    data = compare_runs(old, new).data
    changes = {key: ids for key, ids in data["cases"].items() if key != "moved_most"}
    assert changes == {
        "newly_failing": ["0"],
        "fixed": ["1"],
        "removed": [],
        "added": ["4", "5"],
        "added_failing": ["4"],
    }
    assert data["summary"] == {"pairs": 4, **{key: len(ids) for key, ids in changes.items()}}


@pytest.mark.parametrize("allowed", [True, False])
def test_a_removed_case_fails_unless_that_is_allowed(allowed):
    keywords = {"gates": GATE, "fail_on_new_failures": True, "allow_removed": allowed}
    data = compare_runs(numbers(1, 1), numbers(1), **keywords).data
    assert [own["passed"] for own in data["gates"]] == [[False, True, False], [True, True]][allowed]
    assert (data["cases"]["removed"], data["summary"]["pairs"]) == (["1"], 1)


@pytest.mark.parametrize(("before", "is_new"), [((2, 2), True), ((2, 0), False)])
def test_a_group_that_newly_fails_a_gate_that_only_the_baseline_had(before, is_new):
    labels = [{"genre": "a"}, {"genre": "b"}]
    old = numbers(*before, labels=labels, gates="mean(given.x)>=1", gate_by="genre")
    found = compare_runs(old, numbers(9, 0, labels=labels), fail_on_new_failures=True)
    assert [own["value"] for own in found.data["gates"]] == [0, 1][: 1 + is_new]


@pytest.mark.parametrize("side", ["baseline", "candidate"])
def test_a_shard_fails_any_gate_and_warns_without_one(side):
    runs = {"baseline": numbers(1), "candidate": numbers(1), side: numbers(1, 1, shard=(1, 2))}
    words = f"the {side} is only shard 1/2 of its run; join the shards with merge-reports"
    assert compare_runs(**runs).data["warnings"] == [words]
    gated = compare_runs(**runs, gates=GATE).data
    assert gated["gates"][1:] == [outcome(f"whole {side}", False, None, words)]
    assert gated["warnings"] == []


class Other(Metric):
    """Measures nothing."""

    name, version, needs, codes, measures = "other", "1", ("extra",), ("seen",), ()

    def measure(self, case):
        yield Finding("seen", "notice", "seen")


def test_a_metric_of_one_run_is_not_compared():
    other = evaluate([{"id": "0", "transcript": "", "extra": {"x": 1}}], metrics=[Other])
    data = compare_runs(numbers(1), other, gates=GATE).data
    assert data["not_compared"] == {
        "other": "only the candidate has it",
        "given": "the candidate did not run it",
    }
    assert data["gates"] == [
        outcome(GATE, False, None, "not compared: the candidate did not run it")
    ]
    assert data["signatures"] == {
        "baseline": {"given": numbers(1).head["metrics"]["given"]["signature"]},
        "candidate": {"other": other.head["metrics"]["other"]["signature"]},
    }


def test_the_runs_are_described(tmp_path):
    old, new = numbers(1, 2, output=tmp_path / "a/o"), numbers(1, output=tmp_path / "b/o")
    data = compare_runs(old, new).data
    assert (data["schema_version"], data["kind"], data["pair_by"]) == (1, "comparison", ["id"])
    facts = {key: old.head["run"].get(key) for key in ("started_at", "version", "command")}
    assert data["runs"]["baseline"] == {"name": "the baseline", "cases": 2, **facts}
    assert [data["measures"]["given.x"][key] for key in ("unit", "direction")] == ["", "higher"]
    folders = [tmp_path / "a/o", tmp_path / "b/o"]
    for runs, names in (
        (folders, list(map(str, folders))),
        ((folders[0], new), ["o", "the candidate"]),
    ):
        assert [own["name"] for own in compare_runs(*runs).data["runs"].values()] == names


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"gates": "given.x>=1"}, "a comparison gates differences; write delta(given.x)>=X"),
        (
            {"gates": "delta(given.z)>=1"},
            'neither run has the measure "given.z"; did you mean "given.x"?',
        ),
        ({"gate_by": "genre"}, "gating by a label needs a gate, such as --gate 'delta(PATH)>=X'"),
        (
            {"gates": GATE, "gate_by": "genres"},
            'cannot gate by "genres": no case has that label; did you mean "genre"?',
        ),
        ({"names": "ab"}, 'names must be those of both runs, such as ("main", "my branch")'),
        (
            {"pair_by": "promt"},
            'cannot pair by "promt": the candidate has no such label; did you mean "prompt"?',
        ),
        (
            {"pair_by": "labels.Genre,seed"},
            'cases "0" and "1" of the candidate have the same labels.Genre and seed; add to '
            "--pair-by what tells them apart",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_remedy(keywords, message):
    report = numbers(1, 2, labels=[{"genre": "a"}] * 2)
    assert refusal(report, report, **keywords) == message


def test_cases_pair_by_a_label_and_keep_the_baselines_labels():
    old = numbers(1, 2, labels=[{"k": "a", "g": "x"}, {"k": "b", "g": "y"}])
    labels = [{"k": "c", "h": "w"}, {"k": "b", "g": "z", "h": "v"}, {"k": "a", "h": "w"}]
    data = compare_runs(old, numbers(0, 22, 11, labels=labels), pair_by="k").data
    deltas = {
        f"{label}={value}": (group["cases"], group["measures"]["given.x"]["mean_delta"])
        for label in "gh"
        for value, group in data["groups"][label].items()
    }
    assert deltas == {"g=x": (1, 10), "g=y": (1, 20), "h=v": (1, 20), "h=w": (1, 10)}
    assert data["cases"]["added"] == ["0"]


def test_runs_without_a_shared_case_are_refused():
    other = evaluate([{"id": "z", "transcript": "", "extra": {"x": 1}}], metrics=[Given])
    assert refusal(numbers(1), other) == (
        "the runs share no case by id; name what they share, such as --pair-by prompt,seed"
    )


@pytest.mark.parametrize("gated", [(1, 0), (0, 1), (1, 1)])
def test_a_case_that_already_fails_newly_fails_by_breaking_another_gate(gated):
    old, new = (
        numbers(*values, gates=["given.x>=9", *["given.x>=1"] * has])
        for values, has in zip([(1, 0, 0, 1), (0, 1, 0, 1)], gated, strict=True)
    )
    cases = compare_runs(old, new).data["cases"]
    assert (cases["newly_failing"], cases["fixed"]) == (["0"], [])


def test_an_added_case_is_judged_by_a_gate_that_the_candidate_dropped():
    old = numbers(1, gates=["given.x>=1", "mean(given.x)>=-9"])
    assert compare_runs(old, numbers(1, 0, 1, None)).data["cases"]["added_failing"] == ["1", "3"]


def test_a_case_cannot_hold_a_gate_whose_metric_no_longer_runs():
    other = evaluate([{"id": "0", "transcript": "", "extra": {"x": 1}}], metrics=[Other])
    assert compare_runs(numbers(1, gates="given.x>=1"), other).data["cases"]["newly_failing"] == [
        "0"
    ]


def newly_failing_checks(old, new):
    gates = compare_runs(old, new, fail_on_new_failures=True).data["gates"]
    return [own["message"] for own in gates[1:]]


def test_a_group_within_a_system_is_judged_by_a_dropped_gate():
    labels = [{"system": system, "my genre": genre} for system in "ab" for genre in "xy"]
    old = numbers(2, 2, 2, 2, labels=labels, gates="mean(given.x)>=1", gate_by="my genre")
    (message,) = newly_failing_checks(old, numbers(9, 9, 9, 0, labels=labels))
    assert message == "1 check newly fails: mean(given.x)>=1 for system=b, my genre=y"


class Mean(SetMetric):
    """The mean of the numbers in the cases' ``extra``."""

    name, version, needs, minimum_cases = "mean", "1", ("extra",), 1
    measures = (Measure("x", "the mean", direction="higher"),)

    def features(self, case):
        return np.array([float(case.extra["x"])])

    def reduce(self, features, reference):
        return {"x": features.vectors.mean()}


@pytest.mark.parametrize(
    ("label", "values", "failing"),
    [
        ("system", (9, 0), 1),
        ("system", (0, 0), 2),
        ("genre", (9, 0), 1),
        ("genre", (0, 0), 3),
        ("genre", (1, 1), 0),
    ],
)
def test_a_dropped_gate_on_a_set_is_judged_for_the_whole_and_each_group(label, values, failing):
    def of(values, **keywords):
        cases = [
            {"id": name, "transcript": "", "extra": {"x": x}, "labels": {label: name}}
            for name, x in zip("ab", values, strict=True)
        ]
        return evaluate(cases, metrics=[Mean], **keywords)

    old = of((2, 2), gates="mean.x>=1", gate_by=["genre"] * (label == "genre"))
    found = newly_failing_checks(old, of(values))
    assert [message.split()[0] for message in found] == [str(failing)] * bool(failing)


def test_what_changed_is_stored():
    old, new = numbers(*range(8)), numbers(*range(20, 27), 90)
    data = compare_runs(old, new).data
    assert (len(data["changes"]), data["finding_changes"]) == (1, [])
    assert data["cases"]["moved_most"][0]["id"] == "7"
    old, new = (numbers(1, x, gates="given.x>=1") for x in (1, 0))
    assert compare_runs(old, new).data["finding_changes"] == [
        {
            "change": "appeared",
            "severity": "failure",
            "source": "given",
            "code": "gate",
            "cases": ["1"],
        }
    ]


def test_files_pair_across_extensions_unless_that_is_ambiguous(tmp_path):
    reports = []
    for side, names in {
        "old": "a.wav b.wav c.wav d.wav",
        "new": "a.wave b.wav c.wave c.w64",
    }.items():
        cases = []
        for name in names.split():
            write_wave(tmp_path / side / name, tone(0.1), RATE)
            cases.append({"id": name, "audio": tmp_path / side / name})
        reports.append(evaluate(cases, metrics="integrity"))
    cases = compare_runs(*reports).data["cases"]
    assert (cases["removed"], cases["added"]) == (["c.wav", "d.wav"], ["c.wave", "c.w64"])


def test_a_failing_case_newly_fails_by_breaking_its_own_expectation():
    case = {"id": "a", "transcript": "", "expectations": {"given.x": {"min": 1}}}
    old, new = (
        evaluate([{**case, "extra": {"x": x}}], metrics=[Given], gates="given.x>=9") for x in (1, 0)
    )
    assert compare_runs(old, new).data["cases"]["newly_failing"] == ["a"]
