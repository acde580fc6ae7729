"""What a report says of each case and each gate, entry by entry."""

import hashlib
import re

import pytest

from music_eval import Finding, Measure, Metric, MusicEvalWarning, Unmeasurable, Value, evaluate
from music_eval.io.wav import write_wave
from tests.run.test_gates import run
from tests.signals import RATE, tone


class Talker(Metric):
    name, version, needs, reads = "talker", "1", ("prompt",), ()
    measures = (Measure("share", "a ratio", pooled=True), Measure("late", "never reached"))

    def measure(self, case):
        yield Value("share", 0.25, counts=(1, 4))
        if case.prompt in ("notice", "warning", "failure"):
            yield Finding("said", case.prompt, "so", start_seconds=1)
        if case.prompt == "give up":
            raise Unmeasurable("too hard")
        if case.prompt == "crash":
            raise KeyError("k")


def talked(prompt, **arguments):
    return evaluate(
        {"id": "a", "transcript": "", "prompt": prompt}, metrics=[Talker], **arguments
    ).results[0]


def finding(code, severity, message, source="talker"):
    return {"code": code, "severity": severity, "message": message, "source": source}


def test_a_whole_result(tmp_path):
    write_wave(tmp_path / "a.wav", tone(0.1), RATE)
    path = str(tmp_path / "a.wav")
    case = {"id": "a", "audio": path, "prompt": "notice", "seed": 7, "negative_prompts": ["x"]}
    case.update(labels={"genre": "Folk"}, expectations={"talker.share": {"max": 0.2}})
    (result,) = evaluate(case, metrics=[Talker], gates=["talker.share>0", "talker.late>0"]).results
    assert result == {
        "id": "a",
        "audio": path,
        "reference": None,
        "dropouts": [],
        "status": "fail",
        "metrics": {"talker": {"share": 0.25}},
        "findings": [finding("gate", "failure", "share=0.25 exceeds limit 0.2")],
        "notices": [{**finding("said", "notice", "so"), "start_seconds": 1, "end_seconds": 1}],
        "prompt": "notice",
        "negative_prompts": ["x"],
        "seed": 7,
        "labels": {"genre": ["folk"]},
        "source": "notice",
        "missing": {},
        "counts": {"talker.share": [1, 4]},
        "gates": [{"gate": "talker.share<=0.2", "outcome": "fail"}],
        "run_gates": [
            {"gate": "talker.share>0", "outcome": "pass"},
            {"gate": "talker.late>0", "outcome": "inapplicable"},
        ],
        "inputs": {
            "audio": {
                "path": path,
                "sha256": hashlib.sha256((tmp_path / "a.wav").read_bytes()).hexdigest(),
            }
        },
    }


def test_the_status_follows_the_worst_finding():
    statuses = [talked(prompt)["status"] for prompt in ("", "notice", "warning", "failure")]
    assert statuses == ["pass", "pass", "warning", "fail"]


def test_a_metric_that_stops_fails_the_case_and_misses_the_rest():
    result = talked("give up", gates="talker.late>0")
    assert result["missing"] == {"talker.late": "too hard"}
    assert result["findings"] == [
        finding("not_measured", "failure", "too hard"),
        finding("gate_unmeasured", "failure", "talker.late>0 cannot be checked: too hard"),
    ]
    result = talked("crash")
    why = result["findings"][0]["message"]
    assert re.fullmatch(r"KeyError: 'k' \(test_judging.py, line \d+\)", why)
    assert result["missing"] == dict.fromkeys(("talker.share", "talker.late"), why)
    assert result["findings"] == [finding("plugin_error", "failure", why)]


def test_expectations_that_cannot_be_checked_say_why():
    expectations = {
        "talker.late": {"min": 0},
        "max_reference_nrmse": 1,
        "qa.tsg.hit": {"equals": True},
        "channels": None,
    }
    case = {"id": "a", "audio": (tone(0.1), RATE), "prompt": "", "expectations": expectations}
    with pytest.warns(MusicEvalWarning, match="applies to no case"):
        (result,) = evaluate(case, metrics=[Talker, "pairwise"]).results
    absent, null = (
        'the case has no "reference"',
        '"channels" is null, so it checks nothing; give a limit or remove it',
    )
    assert result["findings"] == [
        finding("idle_expectation", "warning", null, "core"),
        finding(
            "gate_unmeasured",
            "failure",
            "talker.late>=0 cannot be checked: the measure has no value for this case",
        ),
        finding(
            "gate_unmeasured",
            "failure",
            f"pairwise.reference_nrmse<=1 cannot be checked: {absent}",
            "pairwise",
        ),
        finding(
            "gate_unmeasured",
            "failure",
            'qa.tsg.hit==true cannot be checked: the case has no "question"',
            "qa",
        ),
    ]
    assert result["notices"] == [finding("not_run", "notice", f"not run: {absent}", "pairwise")]
    assert result["metrics"] == {"talker": {"share": 0.25}, "pairwise": {}}


def test_an_unreadable_input_is_told_once_under_its_field():
    case = {"id": "a", "audio": "no.wav", "reference": "nor.wav", "notes": "n.mid"}
    (result,) = evaluate(case, metrics="integrity,pairwise").results
    assert sorted(result["findings"], key=lambda found: found["code"]) == [
        finding("notes_unreadable", "failure", "n.mid: no such file", "core"),
        finding("reference_wav_decode", "failure", "nor.wav: no such file", "core"),
        finding("wav_decode", "failure", "no.wav: no such file", "core"),
    ]


def test_whole_entries_of_run_gates():
    extras = [{"x": 1}, {"x": 2}, {"x": 2}, {"x": None}, {}, {}]
    labels = [{"g": value} for value in "aabcbd"]
    gates = run(extras, labels, gates=["given.x>=2", "mean(given.x)>=2"], gate_by="g").gates
    assert gates[0] == {
        "gate": "given.x>=2",
        "scope": "cases",
        "group": None,
        "passed": False,
        "value": None,
        "n": 4,
        "failed": 2,
        "inapplicable": 2,
        "message": "2 of 4 cases fail; it does not apply to 2 others",
    }
    keys = ("passed", "value", "n", "missing", "inapplicable", "message")
    rows = [
        (None, False, 5 / 3, 3, 1, 2, "1 of 4 cases has no value, such as 3: planted"),
        ("a", False, 1.5, 2, 0, 0, "mean(given.x)=1.5 is below limit 2"),
        ("b", True, 2, 1, 0, 1, "mean 2 over 1 case"),
        ("c", False, None, 0, 1, 0, "1 of 1 case has no value, such as 3: planted"),
    ]
    assert gates[1:] == [
        {
            "gate": "mean(given.x)>=2",
            "scope": "mean",
            "group": value and {"label": "g", "value": value},
            **dict(zip(keys, figures, strict=True)),
        }
        for value, *figures in rows
    ]


def test_a_gate_that_covers_no_case_fails():
    gates = run([{}], gates=["given.x>=2", "mean(given.x)>=2"]).gates
    assert [(g["passed"], g["n"], g["inapplicable"]) for g in gates] == [(False, 0, 1)] * 2
    assert [g["message"] for g in gates] == [
        "it covers no case",
        "it covers no case",
    ]
    assert (
        run([{"x": 2}], gates="given.x>=2").gates[0]["message"]
        == "the one case that it covers passes"
    )


def test_a_field_that_no_metric_could_use_draws_a_warning():
    case = {"id": "a", "audio": (tone(0.1), RATE), "notes": [[0, 1, 60]]}
    (result,) = evaluate(case).results
    words = '"notes" was not measured: the case has no "reference_notes"'
    assert result["findings"] == [finding("unused_field", "warning", words, "transcription")]
    assert evaluate(case, metrics="integrity").results[0]["findings"] == []


def test_a_shared_reason_and_an_equal_breach_are_told_once():
    limits = {"max_reference_nrmse": 1, "min_reference_waveform_correlation": 0}
    case = {"id": "a", "audio": (tone(0.1), RATE), "reference": (tone(0.2), RATE)}
    (result,) = evaluate({**case, "expectations": limits}, metrics="pairwise").results
    failures = [found["code"] for found in result["findings"] if found["severity"] == "failure"]
    assert failures == ["reference_waveform_incompatible"]
    assert [gate["outcome"] for gate in result["gates"]] == ["fail", "fail"]
    case = {**case, "prompt": "", "expectations": {"talker.share": {"max": 0.2}}}
    (result,) = evaluate(case, metrics=[Talker], gates="talker.share<=0.2").results
    assert len(result["findings"]) == 1


def test_a_gate_on_the_whole_run_gives_no_case_an_outcome():
    result = talked("", gates="mean(talker.share)>1")
    assert result["run_gates"] == []
    assert result["status"] == "pass"
