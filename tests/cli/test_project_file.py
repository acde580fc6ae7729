import inspect
import json
import warnings

import numpy as np
import pytest

from music_eval import (
    InputError,
    UsageError,
    embed,
    evaluate,
    init_gates,
    load_report,
    score_qa,
    score_separation,
    score_transcription,
    tabulate_runs,
)
from music_eval.cli.dispatch import given_keywords
from music_eval.cli.main import main
from music_eval.cli.parser import build_parser, commands
from music_eval.io.wav import write_wave
from tests.run.test_gates import Given, run
from tests.signals import RATE, melody, tone
from tests.toy_encoder import cases, vectors

PROJECT = """
[evaluate]
metrics = ["integrity"]
gate = ["integrity.peak_dbfs<=-40"]
set = { "integrity.silence_dbfs" = -61 }
output = "out"
jobs = 1
no_cache = true
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    (tmp_path / "clips").mkdir()
    write_wave(tmp_path / "clips/a.wav", tone(0.5), RATE)


def checks(report):
    return [gate["gate"] for gate in report.gates], report.head["metrics"]


@pytest.mark.parametrize("name", ["music-eval.toml", "pyproject.toml"])
def test_the_command_line_and_python_check_the_same(name, tmp_path, capsys):
    table = "[tool.music-eval.evaluate]" if name == "pyproject.toml" else "[evaluate]"
    (tmp_path / name).write_text(PROJECT.replace("[evaluate]", table))
    assert main(["evaluate", "clips"]) == 1
    assert f"read {name}" in capsys.readouterr().err
    stored = load_report("out")
    assert stored.head["metrics"]["integrity"]["options"]["silence_dbfs"] == -61
    assert checks(evaluate("clips", config=True)) == checks(stored)
    assert evaluate("clips").passed
    assert main(["evaluate", "clips", "--no-config", "--dry-run"]) == 0


def test_a_flag_overrides_its_key_but_gates_add_up(tmp_path):
    (tmp_path / "music-eval.toml").write_text(PROJECT)
    own = ["--output", "other", "--gate", "integrity.channels>=1", "--silence-dbfs", "-55"]
    assert main(["evaluate", "clips", *own]) == 1
    gates, metrics = checks(load_report("other"))
    assert gates == ["integrity.peak_dbfs<=-40", "integrity.channels>=1"]
    assert metrics["integrity"]["options"]["silence_dbfs"] == -55
    keywords = {"gates": own[3], "options": {"*.silence_dbfs": -55}, "output": None}
    assert checks(evaluate("clips", config="music-eval.toml", **keywords)) == (gates, metrics)
    assert not (tmp_path / "out").exists()


def test_a_dry_run_cannot_be_stored(tmp_path, capsys):
    (tmp_path / "music-eval.toml").write_text(PROJECT + "dry_run = true")
    assert main(["evaluate", "clips"]) == 2
    assert "line 9: [evaluate] dry-run would let every run pass" in capsys.readouterr().err
    with pytest.raises(InputError, match="dry-run would let"):
        evaluate("clips", config=True)


def test_an_empty_list_is_no_flag_in_python_either(tmp_path):
    (tmp_path / "music-eval.toml").write_text('[evaluate]\nmetrics = []\noutput = "out"\njobs = 1')
    assert main(["evaluate", "clips"]) == 0
    assert checks(load_report("out")) == checks(evaluate("clips", config=True, output=None))


def test_a_later_format_is_refused_by_its_own_key(tmp_path):
    (tmp_path / "music-eval.toml").write_text("version = 2")
    with pytest.raises(InputError, match="line 1: has version 2; this release reads 1"):
        evaluate("clips", config=True)


def test_a_subfolder_reads_the_file_above_it_within_its_repository(tmp_path, monkeypatch):
    (tmp_path / "music-eval.toml").write_text(PROJECT)
    monkeypatch.chdir(tmp_path / "clips")
    assert main(["evaluate", "."]) == 1
    assert not load_report(tmp_path / "out").passed
    assert not evaluate(".", config=True).passed
    assert main(["evaluate", ".", "--no-config", "--jobs", "1"]) == 0
    (tmp_path / "clips/.git").mkdir()
    assert main(["evaluate", ".", "--jobs", "1"]) == 0


def test_a_faulty_clip_among_the_accepted_is_named():
    whole, holed = melody(4, seed=0), melody(4, seed=0)
    holed[round(1.1 * RATE) : round(2.6 * RATE)] = 0
    clips = [{"id": "whole", "audio": (whole, RATE)}, {"id": "holed", "audio": (holed, RATE)}]
    assert "such as holed" in init_gates(evaluate(clips, metrics="integrity")).warnings[-1]
    assert "such as" not in init_gates(evaluate(clips[:1], metrics="integrity")).text


def test_paths_are_relative_to_the_file(tmp_path):
    (tmp_path / "ci").mkdir()
    (tmp_path / "ci/own.toml").write_text(PROJECT + 'reference = "../clips"\njunit = "j.xml"')
    assert main(["evaluate", "clips", "--config", "ci/own.toml"]) == 1
    assert load_report("ci/out").results[0]["reference"] == "clips/a.wav"
    assert evaluate("clips", config="ci/own.toml").results[0]["reference"] == "clips/a.wav"
    assert main(["evaluate", "absent", "--config", "ci/own.toml"]) == 2
    assert "no such file" in (tmp_path / "ci/j.xml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[evaluate]\ngates = ["a.b<1"]',
            'line 2: [evaluate] gates is no flag of evaluate; did you mean "gate"',
        ),
        ('[evalute]\ngate = ["a.b<1"]', "evalute"),
        ('gate = ["a.b<1"]', 'line 1: "gate" must stand in a command\'s table'),
        ('[evaluate]\n\njobs = "many"', "line 3: [evaluate] jobs"),
        ('[evaluate]\nfail-on-warning = "no"', "line 2: [evaluate] fail-on-warning"),
        ("[evaluate]\ngate = [a.b<1]", "line 2: is not valid TOML"),
        ("", "is empty"),
        ("version = 2\n[evaluate]", "line 1"),
    ],
)
def test_a_fault_is_named_with_its_line(text, message, tmp_path, capsys):
    (tmp_path / "music-eval.toml").write_text(text)
    assert main(["evaluate", "clips"]) == 2
    assert message in capsys.readouterr().err
    with pytest.raises(InputError) as raised:
        evaluate("clips", config=True)
    assert message in str(raised.value)


def test_a_pyproject_of_other_tools_is_left_alone_and_two_of_ours_are_refused(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project\ndependencies = ["music-eval"]')
    assert main(["evaluate", "clips", "--dry-run"]) == 0
    (tmp_path / "pyproject.toml").write_text("[tool.music-eval.evaluate]\njobs = 1")
    (tmp_path / "music-eval.toml").write_text(PROJECT)
    assert main(["evaluate", "clips", "--dry-run"]) == 2
    with pytest.raises(InputError, match="both set up music-eval"):
        evaluate("clips", config=True)


def test_lists_tables_and_switches_of_other_commands(tmp_path):
    (tmp_path / "music-eval.toml").write_text(
        '[init-suite]\nseeds = [3, 4]\n[init-manifest]\nsystem = { Old = "a" }\nforce = false'
    )

    def parsed(command, *arguments):
        return given_keywords(commands()[command], arguments)

    assert parsed("init-suite", "suite.jsonl")["seeds"] == [3, 4]
    assert parsed("init-suite", "suite.jsonl", "--seeds", "5")["seeds"] == [5]
    assert parsed("init-manifest")["systems"] == {"Old": "a"}
    assert all(
        "--config" in build_parser(commands()[command]).format_help() for command in commands()
    )


def test_proposed_gates_pass_the_accepted_music_and_catch_a_fault(tmp_path, capsys):
    (tmp_path / "clips/a.wav").unlink()
    for seed in range(3):
        write_wave(tmp_path / f"clips/{seed}.wav", melody(4, seed=seed), RATE)
    evaluate("clips", options={"integrity.silence_dbfs": -61}, output="accepted")
    assert main(["init-gates", "accepted"]) == 0
    assert "fewer than 20" in capsys.readouterr().err
    again = evaluate("clips", config=True)
    assert again.passed
    assert again.head["metrics"] == load_report("accepted").head["metrics"]
    holed = melody(4, seed=0)
    holed[round(2.1 * RATE) : round(2.6 * RATE)] = 0
    assert not evaluate((holed, RATE), config=True).passed
    assert main(["init-gates", "accepted"]) == 2
    with pytest.raises(UsageError, match="exists"):
        init_gates("accepted", output="music-eval.toml")


@pytest.mark.parametrize("seed", range(20))
def test_a_limit_lies_beyond_every_value_at_any_scale(seed):
    generator = np.random.default_rng(seed)
    values = 10.0 ** generator.integers(-9, 9) * (generator.normal(size=9) + seed)
    (gate,) = init_gates(run([{"x": x} for x in values])).gates
    gap = np.median(values) - values.min()
    limit = json.loads(gate.removeprefix(f"{Given.name}.x>="))
    assert values.min() - 0.75 * gap <= limit <= values.min() - 0.4999 * gap


def test_a_measure_that_some_accepted_case_lacks_gets_no_limit():
    with pytest.raises(InputError, match=r"1 case lacks it, such as 1 \(planted\)"):
        init_gates(run([{"x": 1}, {"x": None}]))


def test_other_functions_read_their_own_tables(tmp_path):
    (tmp_path / "music-eval.toml").write_text(
        '[embed]\nencoder = "tests.toy_encoder:Samples"\npooling = "window"\nno-cache = true\n'
        '[tabulate-runs]\ndigits = 3\ntitle = { "given.x" = "Score" }\nno-intervals = true'
    )
    (row,) = embed({"a": cases(vectors(0, 1))}, config=True).rows()
    assert row["provenance"]["pooling"] == "window"
    run([{"x": x} for x in range(6)], output="report")
    assert main(["tabulate-runs", "report", "--output", "table"]) == 0
    text = tabulate_runs({"report": "report"}, config=True).attachments["table.md"]
    assert text == (tmp_path / "table/table.md").read_text(encoding="utf-8")
    assert "Score ↑" in text
    assert "| 2.500 |" in text


SCORING = """
[score-transcription]
reference = "truth"
estimate = ["ours=out"]
gate = ["transcription.standard.recall>=0.9"]

[score-separation]
sdr-only = true
fail-on-warning = true
gate = ["separation.vocals.sdr_db>=30"]

[score-qa]
hit-tolerance-seconds = 1
gate = ["qa.mmau.accuracy==true"]
"""


def test_the_scoring_functions_read_their_tables(tmp_path):
    (tmp_path / "music-eval.toml").write_text(SCORING)
    notes = [(0.0, 1.0, 60), (1.0, 2.0, 62)]
    assert score_transcription(notes, notes, config=True).passed
    assert not score_transcription(notes, notes[:1], config=True).passed
    voice = np.random.default_rng(0).normal(0, 0.1, 16_000)
    truth, ours = ({"song": {"vocals": (gain * voice, 8000)}} for gain in (1, 0.9))
    stems = score_separation(truth, {"ours": ours}, config=True)
    assert (stems.passed, stems.warnings_fail) == (False, True)
    assert stems.head["metrics"]["separation"]["options"]["filters"] is False
    row = {"id": "q", "question": "?", "choices": ["jazz", "folk"], "answer": "jazz"}
    replies = score_qa([{**row, "model_output": "folk"}], config=True)
    assert (replies.passed, replies.gates[0]["failed"]) == (False, 1)
    assert replies.head["metrics"]["qa"]["options"]["hit_tolerance_seconds"] == 1


@pytest.mark.parametrize("key", ['jobs = "2"', "run-id = 123", "progress = true"])
def test_a_key_means_the_same_to_both(key, tmp_path):
    (tmp_path / "music-eval.toml").write_text(f"[evaluate]\nmetrics = 'integrity'\n{key}")
    assert main(["evaluate", "clips"]) == 0
    assert evaluate("clips", config=True).passed


@pytest.mark.parametrize("command", commands().values(), ids=commands())
def test_a_function_that_reads_the_project_file_takes_every_declared_keyword(command):
    accepted = inspect.signature(command.function or main).parameters
    declared = {own.python_name for own in command.parameters if own.in_python}
    assert "config" not in accepted or declared <= set(accepted)


@pytest.mark.parametrize("count", [2, 1000])
def test_proposing_gates_again_replaces_the_opening_comment(count):
    from music_eval.start.gate_file import with_gates

    opening = [f"# Limits that {count:,} accepted cases pass with a margin."]
    gates = ["    # Peak: the highest sample. Accepted: -3 dBFS.", '    "integrity.peak_dbfs<=-1",']
    once = with_gates("", "evaluate", opening, gates, {})
    assert with_gates(once, "evaluate", opening, gates, {}) == once
