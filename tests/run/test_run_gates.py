import numpy as np
import pytest

from music_eval import Measure, Metric, Unmeasurable, UsageError, Value, evaluate
from tests.run.test_gates import run

VALUES = np.random.default_rng(0).normal(size=21)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("median", sorted(VALUES)[10]),
        ("min", min(VALUES)),
        ("max", max(VALUES)),
        ("p95", sorted(VALUES)[19]),
        ("p2.5", sum(sorted(VALUES)[:2]) / 2),
    ],
)
def test_functions_of_a_run(function, expected):
    gates = [f"{function}(given.x)<={expected + step}" for step in (1e-6, -1e-6)]
    report = run([{"x": x} for x in VALUES], gates=gates)
    assert report.gates[0]["value"] == pytest.approx(expected)
    assert [gate["passed"] for gate in report.gates] == [True, False]
    assert not run([{"x": 0}, {"x": None}], gates=f"{function}(given.x)<=9").passed


@pytest.mark.parametrize("function", ["p101", "p", "average"])
def test_an_unknown_function_is_refused(function):
    with pytest.raises(UsageError, match="is not one of mean, median"):
        run([{"x": 0}], gates=f"{function}(given.x)<=1")


def test_a_good_system_does_not_hide_a_bad_one():
    labels = [{"system": s, "genre": g} for s in "ab" for g in ("folk", "rock")]
    extras = [{"x": x} for x in (9, 9, 9, 0)]
    report = run(extras, labels, gates="mean(given.x)>=4", gate_by="genre")
    assert "pooled" in report.gates[0]["message"]
    assert [gate["group"]["value"] for gate in report.gates if not gate["passed"]] == ["b, rock"]
    assert not run(extras, labels, gates="mean(given.x)>=5").passed


class Stems(Metric):
    name, version, needs = "stems", "1", ("extra",)
    measures = (Measure("{stem}.sdr_db", "a ratio"),)

    def measure(self, case):
        for stem, value in case.extra.items():
            if value is None:
                raise Unmeasurable("planted")
            yield Value(f"{stem}.sdr_db", value)


def stems(extras, gate):
    cases = [{"id": str(n), "transcript": "", "extra": extra} for n, extra in enumerate(extras)]
    return evaluate(cases, metrics=[Stems], gates=gate)


@pytest.mark.parametrize("form", ["{}>=5", "mean({})>=5"])
@pytest.mark.parametrize(
    ("extras", "stem", "passed"),
    [
        ([{"bass": 9, "drums": 6}], "*", True),
        ([{"bass": 9, "drums": 4}], "*", False),
        ([{"bass": 9}, {"bass": 9, "drums": None}], "*", False),
        ([{"bass": 9, "drums": 4}], "bass", True),
        ([{"bass": 6}, {"Bass": 0}], "bass", False),
        ([{"bass": 6}, {"Bass": 6}], "bass", True),
    ],
)
def test_gates_on_open_paths(form, extras, stem, passed):
    assert stems(extras, form.format(f"stems.{stem}.sdr_db")).gates[-1]["passed"] is passed


@pytest.mark.parametrize("gate", ["stems.voice.sdr_db>=5", "mean(stems.voice.sdr_db)>=5"])
def test_a_gate_that_covers_no_case_lists_the_names(gate):
    (outcome,) = stems([{"vocals": 9, "bass": 9}], gate).gates
    assert not outcome["passed"]
    assert "the run has stems.bass.sdr_db, stems.vocals.sdr_db" in outcome["message"]
