import pytest

from music_eval import Measure, Metric, Missing, Unmeasurable, UsageError, Value, evaluate
from music_eval.core.set_metric import SetMetric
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


class Total(SetMetric):
    name, version, needs, minimum_cases = "total", "1", ("extra",), 2
    measures = (Measure("x", "the sum"), Measure("y", "never computed"))

    def features(self, case):
        if case.extra["x"] is None:
            raise Unmeasurable("planted")
        return [case.extra["x"]]

    def reduce(self, features, reference):
        return {"x": features.vectors.sum()}


class Prompted(Metric):
    """Applies to every case, so that none is refused."""

    name, version, needs, measures = "prompted", "1", ("prompt",), (Measure("x", "nothing"),)

    def measure(self, case):
        return {}


def set_gates(values, gate, systems=None):
    """A value of "absent" makes a case that the metric does not apply to."""
    cases = [
        {
            "id": str(n),
            "transcript": "",
            "prompt": "",
            "extra": None if x == "absent" else {"x": x},
            "labels": {"system": systems[n]} if systems else {},
        }
        for n, x in enumerate(values)
    ]
    return evaluate(cases, metrics=[Total, Prompted], gates=gate).gates


@pytest.mark.parametrize(
    ("values", "gate", "figures", "message"),
    [
        ([1, 0.2345678, "absent"], "x<=2", (True, 1.2345678, 2, 0, 1), "1.23457 over 2 cases"),
        ([1, 2], "x<=2", (False, 3, 2, 0, 0), "x=3 exceeds limit 2"),
        ([1, 1, None], "x<=2", (False, 2, 2, 1, 0), "1 of 3 cases could not be measured"),
        ([1, 1], "y<=2", (False, None, 2, 0, 0), "the metric did not compute this measure"),
        ([1], "x<=2", (False, None, 1, 0, 0), "it has no value: it needs at least 2 cases, and the set has 1"),  # noqa: E501
    ],
)  # fmt: skip
def test_whole_entries_of_set_gates(values, gate, figures, message):
    keys = ("passed", "value", "n", "missing", "inapplicable")
    assert set_gates(values, f"total.{gate}") == [
        {
            "gate": f"total.{gate}",
            "scope": "set",
            "group": None,
            "message": message,
            **dict(zip(keys, map(pytest.approx, figures), strict=True)),
        }
    ]


def test_a_set_gate_holds_for_each_system_and_never_for_their_pool():
    gates = set_gates([1, 1, 2, 2], "total.x<=2", "aabb")
    assert [(gate["group"], gate["value"], gate["passed"]) for gate in gates] == [
        ({"label": "system", "value": "a"}, 2, True),
        ({"label": "system", "value": "b"}, 4, False),
    ]


def test_each_label_value_is_split_by_system():
    labels = [{"system": s, "genre": g} for s, g in ("ax", "ay", "bx")]
    gates = run(
        [{"x": 1}, {"x": 2}, {"x": 6}], labels, gates="mean(given.x)>0", gate_by="genre"
    ).gates
    pooled = " (all systems pooled; each is judged alone too)"
    assert [(gate["group"], gate["message"]) for gate in gates] == [
        (None, f"mean 3 over 3 cases{pooled}"),
        ({"label": "genre", "value": "x"}, f"mean 3.5 over 2 cases{pooled}"),
        ({"label": "system, genre", "value": "a, x"}, "mean 1 over 1 case"),
        ({"label": "system, genre", "value": "b, x"}, "mean 6 over 1 case"),
        ({"label": "genre", "value": "y"}, "mean 2 over 1 case"),
        ({"label": "system, genre", "value": "a, y"}, "mean 2 over 1 case"),
        ({"label": "system", "value": "a"}, "mean 1.5 over 2 cases"),
        ({"label": "system", "value": "b"}, "mean 6 over 1 case"),
    ]


class Stems(Metric):
    name, version, needs = "stems", "1", ("extra",)
    measures = (Measure("{stem}.db", "a level"),)

    def measure(self, case):
        return {f"{stem}.db": value for stem, value in case.extra.items()}


def stem_gates(extras, gate, label="system"):
    cases = [
        {"id": str(n), "transcript": "", "extra": extra, "labels": {label: "abc"[n]}}
        for n, extra in enumerate(extras)
    ]
    return evaluate(cases, metrics=[Stems], gates=gate, gate_by=label).gates


@pytest.mark.parametrize(
    ("stem", "label", "verdicts"),
    [
        ("bass", "system", [(None, True), ("a", True), ("b", False), ("c", False)]),
        ("bass", "genre", [(None, True), ("a", True)]),
        ("b*", "system", [(None, True), ("a", True), ("b", False), ("c", False)]),
        ("*", "system", [(None, True), ("a", True), (None, True), ("b", True), ("c", False)]),
    ],
)
def test_a_system_cannot_escape_a_gate_by_lacking_the_name(stem, label, verdicts):
    gates = stem_gates([{"bass": 1}, {"drums": 1}, {}], f"mean(stems.{stem}.db)>0", label)
    assert [(g["group"] and g["group"]["value"], g["passed"]) for g in gates] == verdicts


def test_names_that_differ_only_by_letter_case_are_pooled_and_told():
    gate = stem_gates([{"bass": 1}, {"Bass": 2}, {"BASS": 6}], "mean(stems.bass.db)>0", "genre")[0]
    assert gate["message"] == "mean 3 over 3 cases, counting stems.BASS.db, stems.Bass.db"


@pytest.mark.parametrize(("count", "more"), [(12, ""), (13, ", …")])
def test_twelve_names_are_listed_for_a_gate_that_covers_no_case(count, more):
    names = "abcdefghijklm"[:count]
    gate = stem_gates([dict.fromkeys(names, 1)], "mean(stems.z.db)>0")[0]
    listed = ", ".join(f"stems.{name}.db" for name in names[:12])
    assert gate["message"] == f"it covers no case; the run has {listed}{more}"


@pytest.mark.parametrize("x", [0.1, 0.7, 1e308])
def test_the_mean_of_equal_values_is_that_value_despite_rounding(x):
    assert run([{"x": x}] * 3, gates=f"mean(given.x)=={x}").passed
