"""Programs written for release 1.0.0 keep working, and its baselines still compare."""

import json

import pytest

import music_eval
from tests.conftest import ROOT
from tests.released_api import surface
from tests.signals import RATE, melody

RELEASED = json.loads((ROOT / "tests/samples/1/api.json").read_text(encoding="utf-8"))
EXECUTION = ["jobs=", "timeout=", "cache=", "scheduler=", "shard=", "progress=", "command="]


@pytest.fixture(scope="module")
def current():
    return surface()


def test_names_and_parameters(current):
    for name, released in RELEASED["names"].items():
        assert name in current["names"]
        now = current["names"][name]
        by_position = [p for p in released if not p.endswith(("=", "**"))]
        assert now[: len(by_position)] == by_position, name
        keywords = [p for p in released if p.endswith("=")]
        if "**" in released and "**" not in now:
            keywords += EXECUTION
        assert not [p for p in keywords if p not in now and p[:-1] not in now], name


def test_commands_and_flags(current):
    for command, flags in RELEASED["flags"].items():
        assert set(flags) <= set(current["flags"][command]), command


def test_options_and_measure_paths(current):
    for name, released in RELEASED["metrics"].items():
        assert set(released["options"]) <= set(current["metrics"][name]["options"]), name
        assert released["measures"].items() <= current["metrics"][name]["measures"].items(), name


def test_a_released_baseline_compares_on_every_measure_and_none_has_moved():
    cases = [
        {
            "id": f"c{n}",
            "audio": (melody(3, seed=n), RATE),
            "reference": (0.5 * melody(3, seed=n), RATE),
            "expectations": {"duration_seconds": 3},
        }
        for n in range(2)
    ]
    baseline = music_eval.load_report(ROOT / "tests/samples/1/baseline.json")
    comparison = music_eval.compare_runs(baseline, music_eval.evaluate(cases))
    assert not set(comparison["not_compared"]) & set(baseline.head["metrics"])
    for path in (path for path, summary in baseline.measures.items() if summary["n"]):
        entry = comparison["measures"][path]
        assert entry["candidate_mean"] == pytest.approx(entry["baseline_mean"], 1e-6, 1e-7), path


def test_a_misspelt_keyword_names_the_function():
    with pytest.raises(
        TypeError, match=r"evaluate\(\) got an unexpected keyword argument 'metric'"
    ):
        music_eval.evaluate("x", metric="integrity")
    with pytest.raises(TypeError, match=r'score_qa\(\).*did you mean "jobs"'):
        music_eval.score_qa("x", job=2)
