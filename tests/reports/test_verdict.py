"""What a run's terminal lines and report.md begin with, and how numbers are rounded."""

import base64
import io
import re

import numpy as np
import pytest

from music_eval import Finding, Measure, Metric, Value, evaluate
from music_eval.io.audio import audio_from_array
from music_eval.reports import excerpts
from music_eval.reports.moments import Moment
from music_eval.reports.overview import gate_name, set_sections
from music_eval.reports.printing import print_outcome
from music_eval.reports.sections import format_estimate, format_interval
from music_eval.reports.sound_files import SoundFile
from music_eval.reports.verdict import run_verdict
from music_eval.run import progress
from tests.run.test_gates import run
from tests.signals import RATE, melody
from tests.toy_encoder import cases, distances, vectors


class Faulty(Metric):
    name, version, needs = "faulty", "1", ("extra",)
    measures = tuple(
        Measure(f"m{n}", "a count", "", "lower", int, headline=True) for n in range(12)
    )

    def measure(self, case):
        n = case.extra["n"]
        yield from (Value(measure.path, 9 * (n == 0)) for measure in self.measures)
        if n < 38:
            yield Finding("dropout_detected", "warning", f"gap {n}")
            yield Finding("dropout_detected", "warning", "another gap")
        if n % 2:
            yield Finding("fade", "notice", "it fades")
        if n > 180 and case.extra["many"]:
            yield Finding(f"rare_{n}", "warning", "rare")


def faulty_run(many=False, **arguments):
    cases = [
        {
            "id": f"c{n}",
            "transcript": "",
            "extra": {"n": n, "many": many},
            "labels": {"genre": str(n % 7), "mood": str(n % 3), "tempo": str(n % 5)},
        }
        for n in range(200)
    ]
    return evaluate(cases, metrics=[Faulty], **arguments)


def test_findings_are_counted_by_kind_with_examples(capsys):
    print_outcome(faulty_run())
    assert capsys.readouterr().out.split("\n")[1:] == [
        "Passed: 200 cases could be measured. No gate was set, so no value was judged.",
        "warn 38 cases have a dropout warning",
        "  c0: faulty:dropout_detected: gap 0",
        "  c1: faulty:dropout_detected: gap 1",
        "  c2: faulty:dropout_detected: gap 2",
        "note for information only: fade (100 cases)",
        "",
    ]


def test_the_unfolded_part_of_report_md_fits_40_lines():
    text = faulty_run(many=True, gates=["faulty.m0<=1", "mean(faulty.m1)<=1"]).markdown()
    unfolded = re.sub(r"(?s)(</summary>).*?</details>", r"\1", text)
    assert len(unfolded.splitlines()) <= 40
    assert "**Failed:** 1 of 200 cases fails and 1 gate fails." in unfolded
    assert "| faulty.m0 | 0.04 | 0 to 0.13 |" in unfolded  # a count's interval stops at 0
    assert "gap 37" in text


def test_the_terminal_says_how_many_cases_a_gate_passed_over(capsys):
    print_outcome(run([{"x": 9}, {"y": 0}, {"y": 0}], gates="mean(given.x)>=1"))
    assert "covers 1 case; its measure does not apply to 2 cases" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("value", "interval", "text", "ends"),
    [
        (-3.0912, (-3.2641, -2.9183), "-3.1", "-3.3 to -2.9"),
        (0.81234, (0.7912, 0.8335), "0.81", "0.79 to 0.83"),
        (15_432.1, (13_210.0, 17_654.2), "15000", "13000 to 18000"),
        (-0.004, (-0.304, 0.296), "0.00", "-0.30 to 0.30"),
        (-25.3, (-37.4, -13.2), "-25", "-37 to -13"),
        (5.4, (-7.6, 18.4), "5", "-8 to 18"),
        (2.76, (1.5, 4.02), "2.8", "1.5 to 4.0"),
        (0.646, (0.52, 0.772), "0.65", "0.52 to 0.77"),
        (-18.123456, (-18.12346, -18.12345), "-18.12", "-18.12 to -18.12"),
        (44_100.0, (44_100.0, 44_100.0), "44100", "44100 to 44100"),
        (0.123456, None, "0.123", None),
    ],
)
def test_a_number_has_the_digits_that_its_interval_supports(value, interval, text, ends):
    assert format_estimate(value, interval) == text
    assert format_interval(interval) == ends


def test_progress_in_a_log_is_whole_lines(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LOG_LINES", -1)
    monkeypatch.delitem(progress.sys.modules, "ipykernel", raising=False)
    assert list(progress.with_progress("abc", 3)) == ["a", "b", "c"]
    assert capsys.readouterr().err == "".join(f"music-eval: {n} of 3 cases done\n" for n in (1, 2))


def test_an_excerpt_holds_its_span_and_compression_makes_it_far_smaller(monkeypatch):
    soundfile = pytest.importorskip("soundfile")
    samples = melody(20)
    sounds = {SoundFile("audio", None): audio_from_array(samples, RATE)}
    ((small,),) = excerpts.Excerpts().cut(sounds, [Moment(12, 12)]).values()
    heard, rate = soundfile.read(io.BytesIO(base64.b64decode(small["data"])))
    truth = samples[round(10.5 * rate) : round(15.5 * rate)]
    assert np.corrcoef(heard[:, 0], truth[:, 0])[0, 1] > 0.99

    monkeypatch.setattr(excerpts, "is_installed", lambda name: False)
    ((plain,),) = excerpts.Excerpts().cut(sounds, [Moment(12, 12)]).values()
    assert plain["type"] == "audio/wav"
    assert len(plain["data"]) > 6 * len(small["data"])


def test_a_tiny_run_prints_its_failures_and_no_tally(capsys):
    samples = melody(1)
    cases = [
        {"id": "fine", "audio": (samples, RATE)},
        {"id": "short", "audio": (samples, RATE), "expectations": {"duration_seconds": 9}},
    ]
    print_outcome(evaluate(cases, metrics="integrity"))
    counts, failure = capsys.readouterr().out.splitlines()
    assert counts == "evaluated 2 file(s): 1 passed, 0 warnings, 1 failed"
    assert failure.startswith("FAIL short: integrity:")


def test_a_shard_does_not_claim_that_no_gate_was_set(capsys):
    print_outcome(faulty_run(gates="mean(faulty.m1)<=0", shard=(1, 2)))
    assert capsys.readouterr().out.split("\n")[1] == (
        "Passed: nothing fails among this shard's 100 cases. The whole run is not yet judged."
    )


def test_a_gate_on_one_system_s_label_value_names_each_beside_its_label():
    group = {"label": "system, genre", "value": "noisy, r&b"}
    assert gate_name({"gate": "G", "group": group}) == "G for system=noisy, genre=r&b"


def test_set_measures_that_lack_a_value_for_one_reason_are_told_once():
    points = run_verdict(distances(cases(vectors(1, 1)), vectors(0, 60))).points
    reasons = [
        point.text.partition(" no value: ")[2] for point in points if "no value" in point.text
    ]
    assert len(set(reasons)) == len(reasons)
    assert any(" have no value: " in point.text for point in points)


def test_the_table_of_set_measures_has_a_row_for_each_system_as_it_was_spelled():
    listed = cases(vectors(1, 40))
    for n, case in enumerate(listed):
        case["labels"] = {"system": ("Base", "Ours_V2")[n % 2], "genre": str(n // 20)}
    (section,) = set_sections(distances(listed, vectors(0, 60)))
    assert {row[1] for row in section.blocks[0].rows} == {"system=Base", "system=Ours_V2"}
