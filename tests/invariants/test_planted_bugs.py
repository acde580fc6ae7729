"""Details that one wrong line would change without any other test noticing."""

from __future__ import annotations

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from music_eval import Measure, analyze_listening_study, evaluate, score_separation
from music_eval.compare.case_changes import findings_beyond
from music_eval.kinds.audio.lyrics.comparison import compare_words
from music_eval.reports.checks import Check
from music_eval.reports.junit import junit_xml
from music_eval.reports.ranking import worst_first
from music_eval.stats.proportions import clustered_rate_interval
from tests import panels
from tests.run.test_gates import Given


def test_the_mean_of_a_separation_table_leaves_the_accompaniment_out():
    noises = np.random.default_rng(0).normal(0, 0.1, (3, 8000))
    true = dict(zip(("vocals", "bass", "accompaniment"), noises, strict=True))
    gains = {"vocals": 0.9, "bass": 0.99, "accompaniment": 0.9999}  # 20, 40 and 80 dB
    truth, ours = (
        {"song": {name: (samples * own[name], 8000) for name, samples in true.items()}}
        for own in (dict.fromkeys(true, 1), gains)
    )
    table = (
        score_separation(truth, {"ours": ours}, options={"filters": False}).sections[0].blocks[0]
    )
    assert (table.columns[-1], table.rows[0][-1]) == ("mean of 2 stems", "30.00")


def test_a_clustered_rate_has_the_degrees_of_freedom_of_its_clusters():
    t = 2.7764451  # Student's t with 4 degrees of freedom
    interval = clustered_rate_interval(np.ones(500), np.repeat(np.arange(5), 100))
    assert interval == pytest.approx((5 / (5 + t**2), 1), abs=1e-4)


def test_every_text_in_junit_is_escaped():
    text = 'R&B <"live">'
    check = Check("cases", text, (text,), (text,), file=f"{text}.jsonl", line=3)
    suite = ElementTree.fromstring("".join(junit_xml(text, lambda: [check])))[0]
    case, failure = suite[0], suite[0][0]
    assert case.get("file") == f"{text}.jsonl"
    found = [
        suite.get("name"),
        case.get("name"),
        failure.get("message"),
        failure.text,
        case[1].text,
    ]
    assert found == [text] * 5


@pytest.mark.parametrize(("direction", "order"), [("lower", [1, 2, 0]), ("higher", [0, 2, 1])])
def test_the_worst_case_comes_first_in_either_direction(direction, order):
    class Directed(Given):
        measures = (Measure("x", "the number", direction=direction),)

    lines = [{"id": str(x), "transcript": "", "extra": {"x": x}} for x in (1, 9, 5)]
    assert worst_first(evaluate(lines, metrics=[Directed])) == order


def test_a_finding_is_held_against_the_other_runs_worst_of_its_code():
    warning, notice = (
        {"source": "m", "code": "c", "severity": level, "message": ""}
        for level in ("warning", "notice")
    )
    own = {"findings": [warning], "notices": []}
    assert findings_beyond(own, {"findings": [warning], "notices": [notice]}, ()) == []
    assert findings_beyond(own, {"findings": [], "notices": [notice]}, ()) == [warning]


@pytest.mark.parametrize(("heard", "skipped"), [("a b c d e f", []), ("a b c d e", [1])])
def test_a_line_is_skipped_only_if_under_half_of_it_is_heard(heard, skipped):
    assert compare_words([list("abcd"), list("efgh")], heard.split()).skipped == skipped


def test_a_rater_who_heard_one_side_only_is_flagged(tmp_path):
    key = panels.write_key(path := tmp_path / "key.json", 4)
    path.write_text(json.dumps({**key, "min_listen_seconds": 4}))
    responses = panels.simulate(key, 4, 1)
    for rater, response in enumerate(responses):
        for answer in response["answers"]:
            answer["listened_seconds"] = {"A": 9, "B": 0 if rater == 2 else 9}
    rows = analyze_listening_study(path, responses)["rater_screening"]
    assert [row["rater_id"] for row in rows if "not hear" in str(row["flags"])] == ["r2"]
