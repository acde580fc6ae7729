import pytest

from music_eval import Measure, Metric, Missing, UsageError, Value, evaluate
from tests.evidence import codes
from tests.signals import RATE, tone


class Given(Metric):
    """Reports the number in a case's ``extra``; None is missing, and no key is inapplicable."""

    name, version, needs = "given", "1", ("extra",)
    measures = (Measure("x", "the number", direction="higher"),)

    def measure(self, case):
        if "x" in case.extra:
            yield (
                Missing("x", "planted") if case.extra["x"] is None else Value("x", case.extra["x"])
            )


def run(extras, labels=None, **arguments):
    cases = [
        {"id": str(n), "transcript": "", "extra": extra, "labels": labels[n] if labels else {}}
        for n, extra in enumerate(extras)
    ]
    return evaluate(cases, metrics=[Given], **arguments)


@pytest.mark.parametrize(
    ("extras", "gate", "passed"),
    [
        ([{"x": 1}, {"x": 3}], "given.x>=1", True),
        ([{"x": 1}, {"x": 3}], "given.x>1", False),
        ([{"x": 1}, {"x": 3}], "mean(given.x)>=2", True),
        ([{"x": 9}, {"x": None}], "given.x>=1", False),
        ([{"x": 9}, {"x": None}], "mean(given.x)>=1", False),
        ([{"x": 9}, {"y": 0}], "given.x>=1", True),
        ([{"y": 0}], "given.x>=1", False),
    ],
)
def test_no_false_green(extras, gate, passed):
    assert run(extras, gates=gate).passed is passed


def test_gate_by_holds_each_label_value_and_the_unlabelled():
    report = run(
        [{"x": 9}, {"x": 9}, {"x": 0}],
        [{"genre": "a"}, {"genre": "b"}, {}],
        gates="mean(given.x)>=5",
        gate_by="genre",
    )
    assert [
        (gate["group"] and gate["group"]["value"], gate["passed"]) for gate in report.gates
    ] == [(None, True), ("a", True), ("b", True), ("(none)", False)]


@pytest.mark.parametrize(
    "expectations",
    [
        {"integrity.stereo_correlation": {"min": 0}},
        {"pairwise.reference_nrmse": {"max": 1}},
        {"production_quality.loudness.integrated_lufs": {"max": -40}},
    ],
)
def test_a_manifest_gate_is_never_skipped(expectations):
    case = {"id": "mono", "audio": (tone(1, channels=1), RATE), "expectations": expectations}
    result = evaluate(case, metrics="integrity").results[0]
    assert (result["status"], codes(result)[0].startswith("gate")) == ("fail", True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gates": "integrity.peak_db<=0"}, 'did you mean "integrity.peak_dbfs"'),
        ({"gates": "integrity.peak_dbfs"}, "cannot read gate"),
        ({"metrics": "transcription"}, "applies to no case"),
        ({"options": {"integrity.silence_db": 1}}, 'did you mean "silence_dbfs"'),
    ],
)
def test_mistakes_are_refused_before_any_work(arguments, message):
    with pytest.raises(UsageError, match=message):
        evaluate((tone(1), RATE), **arguments)
