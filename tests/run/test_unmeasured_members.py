"""A mean must not pass over a case that could have had the value and does not."""

import unicodedata

import numpy as np

from music_eval import evaluate, score_qa
from tests import tiny_models

LOUD_AND_SOFT = [(0, 1, 60, 80), (1, 2, 62, 40)]
WITHOUT_VELOCITY = [row[:3] for row in LOUD_AND_SOFT]


def outcome(report):
    gate = report.gates[0]
    return report.passed, gate["n"], gate["missing"], gate["inapplicable"]


def test_velocity_is_missing_only_where_the_reference_has_it():
    def judged(reference):
        cases = [
            {"id": "a", "notes": LOUD_AND_SOFT, "reference_notes": LOUD_AND_SOFT},
            {"id": "b", "notes": WITHOUT_VELOCITY, "reference_notes": reference},
        ]
        return outcome(evaluate(cases, gates="mean(transcription.velocity.standard.f1)>=0.9"))

    assert judged(LOUD_AND_SOFT) == (False, 1, 1, 0)
    assert judged(WITHOUT_VELOCITY) == (True, 1, 0, 1)


def test_an_unanswered_row_has_no_time_error():
    row = {"task": "TSG", "track_id": "1", "question": "When?", "answer": "0:10"}
    rows = [{**row, "generated_text": text} for text in ("0:10", "No idea.")]
    for path in ("qa.tsg.error_seconds", "qa.official.tsg.error_seconds"):
        assert outcome(score_qa(rows, gates=f"mean({path})<=1")) == (False, 1, 1, 0)


def test_no_margin_without_negative_prompts(tmp_path):
    case = {"audio": (np.random.default_rng(0).normal(0, 0.1, 144_000), 48_000), "prompt": "jazz"}
    report = evaluate(
        [{"id": "a", **case, "negative_prompts": ["rock"]}, {"id": "b", **case}],
        metrics="clap_alignment",
        options={"clap_alignment.checkpoint": str(tiny_models.clap(tmp_path))},
        gates="mean(clap_alignment.summary.margin.minimum)>=-2",
    )
    assert outcome(report) == (False, 1, 1, 0)


def test_gate_by_finds_a_label_under_either_spelling_of_its_accent():
    case = {"id": "a", "notes": LOUD_AND_SOFT, "reference_notes": LOUD_AND_SOFT}
    report = evaluate(
        [{**case, "labels": {"période": "baroque"}}],
        gates="mean(transcription.standard.f1)>=1",
        gate_by=unicodedata.normalize("NFD", "Période"),
    )
    assert report.gates[1]["group"] == {"label": "période", "value": "baroque"}
