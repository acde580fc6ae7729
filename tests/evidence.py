"""Running one metric on one case, with flat paths to look values up by."""

from music_eval import evaluate
from music_eval.core.evidence import flatten


def result_of(metric, options=None, **fields):
    settings = {f"{metric}.{name}": value for name, value in (options or {}).items()}
    return evaluate({"id": "case", **fields}, metrics=metric, options=settings).results[0]


def measured(metric, options=None, **fields):
    result = result_of(metric, options, **fields)
    assert "plugin_error" not in codes(result), result["findings"]
    assert metric in result["metrics"], result["findings"]
    return flatten(result["metrics"][metric])


def codes(result):
    return [found["code"] for found in result["findings"]]
