"""The phrases of which verdicts are made."""

import pytest

from music_eval.reports.survey import FindingKind
from music_eval.reports.wording import cases_with_finding, in_sentence


@pytest.mark.parametrize(
    ("title", "words"),
    [
        ("True peak", "true peak"),
        ("Whole-song SDR, drums", "whole-song SDR (drums)"),
        ("MuQ-MuLan score", "MuQ-MuLan score"),
        ("P-score", "P-score"),
        ("Rand index", "Rand index"),
    ],
)
def test_a_heading_becomes_part_of_a_sentence(title, words):
    assert in_sentence(title) == words


@pytest.mark.parametrize(
    ("count", "code", "change", "words"),
    [
        (1, "gate", "", "1 clip fails a gate on level"),
        (6, "gate", "appeared", "6 clips now fail a gate on level"),
        (1, "gate", "vanished", "1 clip no longer fails a gate on level"),
        (2, "gate_unmeasured", "", "2 clips lack a value that a gate on level needs"),
        (1, "echo_detected", "", "1 clip has an echo failure"),
        (1, "echo_detected", "appeared", "1 clip has a new echo failure"),
        (2, "cut_off", "vanished", '2 clips no longer have the failure "cut off"'),
    ],
)
def test_cases_with_a_finding_are_a_sentence(count, code, change, words):
    assert cases_with_finding(count, "clip", FindingKind("failure", "level", code), change) == words
