"""An output is current, or plainly is not."""

from __future__ import annotations

import inspect
import json
import random
import shutil
from pathlib import Path

import pytest

from music_eval import InputError, UsageError, compare_runs, evaluate, load_report, tabulate_runs
from music_eval.cli.main import main
from music_eval.cli.parser import commands
from music_eval.core.command import FORCE, OutputFolder
from music_eval.core.ledger import LEDGER, REPORT_FILES
from music_eval.io.wav import write_wave
from music_eval.reports.document import Document
from tests.conftest import ROOT
from tests.invariants.samples import RATE, least_words, music
from tests.run.test_gates import run

WITH_FOLDERS = [
    name
    for name, command in commands().items()
    if any(isinstance(own, OutputFolder) for own in command.parameters)
]
WITH_REPORTS = [name for name in WITH_FOLDERS if FORCE in commands()[name].parameters]
EVALUATE = ["evaluate", "in", "--metrics", "integrity", "--jobs", "1"]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wave("in/a.wav", music(0)[:RATE], RATE)


def contents(folder="o"):
    return {
        p.name: p.read_bytes() for p in Path(folder).iterdir() if p.is_file() and p.name != LEDGER
    }


def green(folder="o"):
    tabulate_runs({"a": run([{"x": 1}])}, output=folder)
    return contents(folder)


def as_stale(files):
    return {f"stale-{name}": data for name, data in files.items()}


@pytest.mark.parametrize("name", WITH_FOLDERS)
@pytest.mark.parametrize("fault", ["flag", "key", "kill"])
def test_a_run_that_fails_or_is_killed_leaves_no_verdict_and_loses_none(name, fault, monkeypatch):
    before, seen = green(), []

    def killed(self, given):
        seen.append(contents())  # all that a kill at this moment would leave
        raise KeyboardInterrupt

    monkeypatch.setattr(commands()[name], "run", killed)
    Path("music-eval.toml").write_text(f'[{name}]\noutput = "o"\n' + "typo = 1" * (fault == "key"))
    code = main([name, *least_words(name), *["--no-such-flag"] * (fault == "flag")])
    assert code == (130 if fault == "kill" else 2)
    assert all(found == as_stale(before) for found in (*seen, contents()))


@pytest.mark.parametrize("name", [name for name in WITH_REPORTS if commands()[name].function])
def test_python_sets_the_old_verdict_aside_too(name):
    before, function = green(), commands()[name].function
    parameters = inspect.signature(function).parameters.values()
    needed = {own.name: "absent" for own in parameters if own.default is own.empty}
    with pytest.raises((InputError, UsageError)):
        function(**needed, output="o")
    assert contents() == as_stale(before)


@pytest.mark.parametrize("name", WITH_REPORTS)
def test_no_command_replaces_a_file_of_the_users_unasked(name, monkeypatch, capsys):
    def writes(self, given):
        files = {"table.tex": "ours", "table.csv": "ours"}
        Document("music-eval table", "", {}, [], attachments=files).write(given["output"])

    monkeypatch.setattr(commands()[name], "run", writes)
    generator, line = random.Random(name), [name, *least_words(name), "--output", "o"]
    for file in ("table.tex", "table.csv", *REPORT_FILES):
        shutil.rmtree("o", ignore_errors=True)
        Path("o").mkdir()
        if generator.random() < 0.5:  # an edit of ours, and not a file of the user's own
            assert main(line) == 0
        with open(f"o/{file}", "a") as opened:
            opened.write("% mine")
        assert main(line) == 2
        assert f"{file} " in capsys.readouterr().err
        assert contents()[file].endswith(b"% mine")
        assert (main([*line, "--force"]), main(line)) == (0, 0)
        assert set(contents()) == {"table.tex", "table.csv", *REPORT_FILES}


def test_evaluate_refuses_before_it_measures_and_python_can_force():
    Path("o").mkdir()
    Path("o/report.md").write_text("# music-eval notes of mine")
    with pytest.raises(UsageError, match=r"report.md is not a file of music-eval's"):
        evaluate("in", output="o")
    assert not Path("o/.cache").exists()
    assert evaluate("in", metrics="integrity", output="o", force=True).passed
    Path("o/report.md").write_text("edited")
    with pytest.raises(UsageError, match=r"report.md was edited"):
        load_report("o").write("o")
    assert load_report("o").write("o", force=True)


@pytest.mark.parametrize("fault", ["key", "kill"])
def test_the_files_for_ci_are_gone_from_the_start(fault, monkeypatch):
    project = '[evaluate]\njunit = "j.xml"\ncsv = "rows.csv"\n'
    Path("music-eval.toml").write_text(project)
    assert main(EVALUATE) == 0
    assert (main([*EVALUATE, "--dry-run"]), len(contents("."))) == (0, 3)
    seen = []
    monkeypatch.setattr(commands()["evaluate"], "run", lambda *_: seen.extend(contents(".")))
    Path("music-eval.toml").write_text(project + "gaet = 1" * (fault == "key"))
    main(EVALUATE)
    if fault == "key":
        assert 'errors="1"' in Path("j.xml").read_text()
    else:
        assert seen == ["music-eval.toml"]
    assert not Path("rows.csv").exists()


def test_an_old_report_is_not_taken_for_that_of_a_run_that_failed():
    assert main([*EVALUATE, "--output", "base"]) == main([*EVALUATE, "--output", "o"]) == 0
    assert main([*EVALUATE, "--output", "o", "--gate", "nonsense"]) == 2
    with pytest.raises(InputError, match="the last run into its folder did not finish"):
        compare_runs("base", "o")
    assert compare_runs("base", "o/stale-report.json", fail_on_new_failures=True).passed
    assert main([*EVALUATE, "--output", "o"]) == 0
    assert set(contents()) == set(REPORT_FILES)


def test_a_report_that_is_an_input_stays_where_it_is():
    assert main([*EVALUATE, "--output", "o"]) == 0
    before = contents()
    for line in ("compare-runs o o/report.json", "tabulate-runs name=o", "merge-reports o"):
        assert main([*line.split(), "--output", "o"]) == 2
    assert contents() == before


@pytest.mark.parametrize("sample", sorted(ROOT.glob("tests/samples/*/**/report.json")), ids=str)
def test_a_report_of_an_earlier_release_counts_as_ours(sample):
    Path("o").mkdir()
    shutil.copy(sample, "o")
    Path("o/report.md").write_text("# music-eval report\n")
    Path("o/report.html").write_text("<!doctype html><title>music-eval report</title>")
    assert main([*EVALUATE, "--output", "o"]) == 0
    assert set(contents()) == set(REPORT_FILES)


def test_without_a_ledger_only_the_same_commands_tables_count_as_ours():
    green()
    Path("o", LEDGER).unlink()
    assert set(green()) == {*REPORT_FILES, "table.csv", "table.md", "table.tex"}
    evaluate("in", metrics="integrity", output="p")
    Path("p", LEDGER).unlink()
    Path("p/table.tex").write_text("mine")
    with pytest.raises(UsageError, match=r"table.tex is not a file of"):
        green("p")


def test_a_ledger_cannot_reach_outside_its_folder():
    green()
    shutil.copy("o/table.csv", "outside.csv")
    ledger = json.loads(Path("o", LEDGER).read_text())
    ledger["sha256"]["../outside.csv"] = ledger["sha256"]["table.csv"]
    Path("o", LEDGER).write_text(json.dumps(ledger))
    green()
    assert Path("outside.csv").exists()
