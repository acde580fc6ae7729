import itertools

import pytest

from music_eval import Measure, Metric, open_audio
from music_eval.testing import assert_gates, check_metric
from tests.signals import RATE, tone


def test_assert_gates_names_what_failed():
    assert assert_gates((tone(1), RATE), "integrity.peak_dbfs<=-10").passed
    with pytest.raises(AssertionError, match="peak_dbfs=-20 exceeds limit -30"):
        assert_gates((tone(1), RATE), "integrity.peak_dbfs<=-30")


@pytest.mark.parametrize(
    "name", ["integrity", "pairwise", "temporal_consistency", "production_quality"]
)
def test_our_signal_metrics_conform(name):
    assert check_metric(name) is None


def test_a_careless_metric_hears_all_its_faults():
    counter = itertools.count()

    class Careless(Metric):
        name, measures = "careless", (Measure("peak"),)

        def measure(self, case):
            return {"peak": case.load("audio", open_audio).samples.max() + next(counter)}

    with pytest.raises(AssertionError, match="does not conform") as caught:
        check_metric(Careless)
    assert all(
        part in str(caught.value)
        for part in (
            "no version",
            "no meaning",
            'on "no samples": ValueError',
            'on "NaN"',
            "second run",
        )
    )
