"""A misspelt --warn or --ignore is refused, since it would match nothing."""

import pytest

from music_eval import Finding, Metric, UsageError, evaluate, score_transcription
from tests.music import RATE, sine

CASE = {"id": "a", "audio": (sine(1, 440), RATE)}


class Hum(Metric):
    name = "hum"

    def measure(self, case):
        yield Finding("mains", "notice", "it hums")


@pytest.mark.parametrize("level", ["warn", "ignore"])
@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("cut-ending", '"cut_ending"'),
        ("cut ending", '"cut_ending"'),
        ("clicks", '"clicks_detected"'),
        ("integrity:dropout", '"dropout_detected"'),
        ("integrety:silence", '"integrity"'),
        ("qqq", "report.json"),
    ],
)
def test_a_name_that_matches_nothing_is_refused(level, name, hint):
    with pytest.raises(UsageError, match=hint):
        evaluate(CASE, metrics="integrity", **{level: name})


@pytest.mark.parametrize("name", ["mains", "hum:mains"])
def test_a_plugin_may_have_any_code(name):
    assert evaluate(CASE, metrics=[Hum()], warn=name).results[0]["status"] == "warning"


@pytest.mark.parametrize("name", ["Cut-Ending", "integrity:mains"])
def test_a_sure_mistake_is_refused_beside_a_plugin(name):
    with pytest.raises(UsageError, match="no finding has the code"):
        evaluate(CASE, metrics=[Hum()], warn=name)


def test_a_code_that_a_metric_does_not_declare_fails_its_case():
    declaring = type("Declaring", (Hum,), {"codes": ("buzz",)})
    (found,) = evaluate(CASE, metrics=[declaring]).results[0]["findings"]
    assert (found["code"], '"mains" is not among' in found["message"]) == ("plugin_error", True)
    with pytest.raises(UsageError, match="no finding has the code"):
        evaluate(CASE, metrics=[declaring], warn="mains")


def test_a_finding_about_an_input_is_known_with_its_field():
    assert evaluate(CASE, metrics="integrity", ignore="reference_streamed_header").passed


def test_levels_reach_the_findings_of_a_scoring_command():
    notes = [(0.0, 1.0, 60)]
    arguments = {"a": notes}, {"ours": {"a": notes, "b": notes}, "twin": {"a": notes}}
    assert not score_transcription(*arguments, fail_on_warning=True).passed
    ignored = ["estimate_unpaired", "same_notes"]
    assert score_transcription(*arguments, fail_on_warning=True, ignore=ignored).passed
