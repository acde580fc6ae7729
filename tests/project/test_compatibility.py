"""The baselines of releases 1.0.0 and 1.1.0 still compare."""

import pytest

import music_eval
from tests.conftest import ROOT
from tests.signals import RATE, melody


@pytest.mark.parametrize("samples", ["1", "2"])
def test_a_released_baseline_compares_on_every_measure_and_none_has_moved(samples):
    cases = [
        {
            "id": f"c{n}",
            "audio": (melody(3, seed=n), RATE),
            "reference": (0.5 * melody(3, seed=n), RATE),
            "expectations": {"duration_seconds": 3},
        }
        for n in range(2)
    ]
    baseline = music_eval.load_report(ROOT / "tests/samples" / samples / "baseline.json")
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
