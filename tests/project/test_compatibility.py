"""The baselines of releases 1.0.0 and 1.1.0 still compare."""

import pytest

import music_eval
from tests.conftest import ROOT
from tests.signals import RATE, melody

MOVED = {
    *("integrity.audible_clipping_seconds", "integrity.longest_interruption_seconds"),
    *(f"production_quality.clicks.{name}" for name in ("count", "loud_count", "rate_per_second")),
    *(f"temporal_consistency.tuning.{name}_cents" for name in ("offset", "drift")),
    "temporal_consistency.longest_collapse_seconds",
}


@pytest.mark.parametrize("samples", ["1", "2"])
def test_a_released_baseline_compares_on_every_measure_that_has_not_moved(samples):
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
    stored = {path for path, summary in baseline.measures.items() if summary["n"]}
    assert stored - set(comparison["measures"]) == stored & MOVED
    for path in stored - MOVED:
        entry = comparison["measures"][path]
        assert entry["candidate_mean"] == pytest.approx(entry["baseline_mean"], 1e-6, 1e-7), path


def test_a_misspelt_keyword_names_the_function():
    with pytest.raises(
        TypeError, match=r"evaluate\(\) got an unexpected keyword argument 'metric'"
    ):
        music_eval.evaluate("x", metric="integrity")
    with pytest.raises(TypeError, match=r'score_qa\(\).*did you mean "jobs"'):
        music_eval.score_qa("x", job=2)
