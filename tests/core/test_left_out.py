"""The runner, and not the metric, decides what a part that is left out leads to."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval import Measure, Metric, Value, evaluate
from music_eval.core.evidence import LeftOut


def scored(*records, **keywords):
    class Partial(Metric):
        name, version, codes = "partial", "1", ()
        measures = (Measure("a.fit", pooled=True), Measure("ab"), Measure("name", type=str))

        def measure(self, case):
            yield from (Value("a.fit", 1.0, (3, 3)), *records, Value("ab", 1.0), Value("name", "x"))

    return evaluate((np.ones(8), 8000), metrics=[Partial], gates="partial.a.fit>=1", **keywords)


def levels(report):
    result = report.results[0]
    found = result["findings"] + result["notices"]
    return [own["severity"] for own in found if own["code"] == "left_out"]


@pytest.mark.parametrize(
    ("shares", "expected", "passed"),
    [
        ([0], [], True),
        ([0.02], ["notice"], True),
        ([0.021], ["warning"], True),
        ([0.2], ["warning"], True),
        ([0.201], ["warning"], False),
        ([0.015, 0.016], ["warning"] * 2, True),
        ([0.15, 0.06], ["warning"] * 2, False),
    ],
)
def test_the_share_sets_the_level(shares, expected, passed):
    report = scored(*(LeftOut(share, "the end") for share in shares))
    assert (levels(report), report.passed) == (expected, passed)


def test_only_the_named_measures_go_missing():
    result = scored(LeftOut(0.5, "the end is cut", paths=("a",))).results[0]
    assert result["metrics"]["partial"] == {"a": {"fit": None}, "ab": 1.0, "name": "x"}
    assert result["missing"] == {"partial.a.fit": "50 % would be left out: the end is cut"}
    assert result["counts"] == {}


def test_ignoring_the_finding_does_not_bring_the_value_back():
    report = scored(LeftOut(0.5, "the end"), ignore="left_out")
    assert (levels(report), report.passed) == (["notice"], False)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (LeftOut(1.5, "x"), "from 0 to 1"),
        (LeftOut(float("nan"), "x"), "from 0 to 1"),
        (LeftOut(0.5, "x", paths=("a.fti",)), 'did you mean "a.fit"'),
        (LeftOut(0.5, "x", paths="ab"), "must be a tuple"),
    ],
)
def test_a_faulty_record_fails_the_case(record, message):
    assert message in scored(record).results[0]["findings"][0]["message"]
