import json
import shutil
import subprocess
import sys

import pytest

from music_eval import load_report
from music_eval.cli.parser import build_parser, commands
from music_eval.io.wav import write_wave
from tests.conftest import ROOT
from tests.signals import RATE, tone

# Makes every package but numpy and our own unimportable.
NUMPY_ALONE = """
import importlib.machinery, sys
find = importlib.machinery.PathFinder.find_spec
def only_numpy(name, path=None, target=None):
    spec = find(name, path, target)
    installed = spec and "site-packages" in (spec.origin or "")
    return None if installed and name.split(".")[0] not in ("numpy", "music_eval") else spec
importlib.machinery.PathFinder.find_spec = only_numpy
from music_eval.cli.main import main
sys.exit(main())
"""


def test_the_tone_with_a_hole(cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    subprocess.run([sys.executable, "examples/generate_demo.py"], cwd=tmp_path, check=True)
    done = cli("evaluate", "examples/manifest.jsonl", "--output", "demo-report")
    assert (done.returncode, done.stdout.partition("\n")[0]) == (
        1,
        "evaluated 2 file(s): 1 passed, 0 warnings, 1 failed",
    )
    assert (
        "integrity:dropout_limit: longest_dropout_seconds=1.00003 exceeds limit 0.5" in done.stdout
    )


@pytest.mark.parametrize("command", commands())
def test_every_command_has_an_example(command):
    assert (
        f"music-eval {command}"
        in build_parser(commands()[command]).format_help().partition("example")[2]
    )


@pytest.mark.parametrize("arguments", [["--help"], ["list-metrics"], ["evaluate", "--help"]])
def test_help_imports_nothing_heavy(cli, arguments):
    imported = {
        line.rpartition("|")[2].strip()
        for line in cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split("\n")
    }
    assert "music_eval.cli.main" in imported
    assert not imported & {"numpy", "jinja2", "tqdm", "music_eval.io", "music_eval.dsp"}


def test_numpy_alone_writes_json_and_markdown(tmp_path):
    write_wave(tmp_path / "a.wav", tone(1), RATE)
    done = subprocess.run(
        [sys.executable, "-c", NUMPY_ALONE, "evaluate", "a.wav", "--output", "out"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )
    assert "report.html was skipped" in done.stderr
    assert sorted(path.name for path in (tmp_path / "out").glob("report.*")) == [
        "report.json",
        "report.md",
    ]


def test_bad_files_and_unmatched_references_fail_alone(cli, tmp_path):
    for name in (
        "out/good.wav",
        "out/alone.wav",
        "out/cut.wav",
        *(f"ref/{n}.wav" for n in ("good", "cut", "empty", "text", "lost")),
    ):
        write_wave(tmp_path / name, tone(1), RATE)
    (tmp_path / "out/cut.wav").write_bytes((tmp_path / "out/cut.wav").read_bytes()[:50_000])
    (tmp_path / "out/empty.wav").touch()
    (tmp_path / "out/text.wav").write_text("<html>502 Bad Gateway</html>")
    assert cli("evaluate", "out", "--reference", "ref", "--dry-run").returncode == 2
    (tmp_path / "flags").write_text("--reference ref  # paired by name\n--output 'my report'")
    assert cli("evaluate", "out", "@flags").returncode == 1
    results = load_report(tmp_path / "my report").results
    assert (len(results), [result["id"] for result in results if result["status"] != "fail"]) == (
        6,
        ["good.wav"],
    )


def test_mistakes_exit_2_with_a_suggestion(cli):
    for arguments, hint in (
        (["evalute"], '"evaluate"'),
        (["evaluate", "x", "--outptu", "y"], '"--output"'),
        (["evaluate", "absent"], "no such file"),
    ):
        done = cli(*arguments)
        assert (done.returncode, hint in done.stderr) == (2, True)


def test_doctor(cli):
    states = {
        (item["group"], item["name"]): item for item in json.loads(cli("doctor", "--json").stdout)
    }
    assert states["Decoders", "WAV"]["state"] == "ok"
    assert all(item["detail"] for item in states.values() if item["state"] != "ok")
