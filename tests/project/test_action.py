"""The shell steps of the GitHub Action and of the GitLab example, run as their CI would."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from tests.conftest import ROOT
from tests.signals import RATE, tone

yaml = pytest.importorskip("yaml")
# Stands in for the GitHub CLI: it logs its calls, and knows of one comment once that is posted.
GH = """#!/bin/sh
echo "$*" >>gh.log
case "$*" in *POST*) touch posted;; *--paginate*) [ ! -f posted ] || echo 77;; esac
"""


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "gh").write_text(GH)
    (tmp_path / "gh").chmod(0o755)
    write_records(tmp_path / "outputs/manifest.jsonl", [{"id": "a", "audio": "a.wav"}])

    def run(script, level_dbfs, **variables):
        write_wave(tmp_path / "outputs/a.wav", tone(1, level_dbfs), RATE)
        path = os.pathsep.join(
            [str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]]
        )
        return subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=tmp_path,
            env={**os.environ, "PATH": path, **variables},
            check=False,
        ).returncode

    return run


def test_the_action_from_a_first_run_to_a_gated_pull_request(shell, tmp_path):
    steps = [
        step
        for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        if "run" in step
    ][2:]

    def job(event, level_dbfs, fork="false", required="false", base="abc"):
        variables = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_OUTPUT": "outputs.txt",
            "GITHUB_STEP_SUMMARY": "summary.md",
            "MANIFEST": "outputs/manifest.jsonl",
            "EVALUATE_ARGUMENTS": "--metrics integrity",
            "COMPARE_ARGUMENTS": "--gate 'delta(integrity.rms_dbfs)>=-1'",
            "OUTPUT": "music",
            "NAME": "default",
            "PULL_REQUEST": "5",
            "FROM_FORK": fork,
            "REQUIRE_BASELINE": required,
            "KEEP_AUDIO": "true",
            "BASE_SHA": base,
            "GITHUB_SHA": "abc",
        }
        shell("rm -rf music summary.md outputs.txt", level_dbfs)
        for step in (step for step in steps if event == "pull_request" or "if" not in step):
            if "STATUS" in step["env"]:
                variables["STATUS"] = (
                    (tmp_path / "outputs.txt").read_text().split()[0].removeprefix("status=")
                )
            assert step["env"].keys() - {"GH_TOKEN"} <= variables.keys()
            code = shell(step["run"], level_dbfs, **variables)
        return code

    assert job("merge_group", -20, required="true") == 1
    assert job("pull_request", -20) == 0
    assert "no report yet" in (tmp_path / "music/comment.md").read_text()
    assert (job("push", -20), job("pull_request", -26)) == (0, 1)
    assert "is below limit -1" in (tmp_path / "music/comment.md").read_text()
    page = (tmp_path / "music/comparison/report.html").read_text()
    assert page.count('"excerpts":[{') == 2  # the base branch's file is long overwritten
    assert job("pull_request", -20, fork="true") == 0
    assert "music-eval comparison" in (tmp_path / "summary.md").read_text()
    assert "Compared with the report of abc." in (tmp_path / "summary.md").read_text()
    assert job("merge_group", -26) == 1
    assert job("pull_request_target", -26, base="def") == 1
    assert "the base, def, has none" in (tmp_path / "summary.md").read_text()
    writes = [
        line.split()[2:4]
        for line in (tmp_path / "gh.log").read_text().splitlines()
        if "--method" in line
    ]
    assert writes == [
        ["POST", "repos/o/r/issues/5/comments"],
        ["PATCH", "repos/o/r/issues/comments/77"],
    ]


def test_the_gitlab_example(shell, tmp_path):
    script = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["music"]["script"][0]
    runs = (("merge_request_event", -20), ("push", -20), ("merge_request_event", -999))
    assert [shell(script, level, CI_PIPELINE_SOURCE=source) for source, level in runs] == [0, 0, 1]
    assert "newly fail" in (tmp_path / "comparison/junit.xml").read_text()


def test_a_gitlab_merge_request_only_reads_the_baseline():
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["music"]
    merge_request = next(rule for rule in job["rules"] if "merge_request" in rule["if"])
    assert merge_request["variables"][job["cache"]["policy"].removeprefix("$")] == "pull"
    assert job["cache"]["unprotect"] is True


def test_actionlint_accepts_the_workflows_and_the_action(program, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / "music-eval").symlink_to(ROOT)
    for source in (ROOT / "examples/ci/github.yml", ROOT / ".github/workflows/checks.yml"):
        (tmp_path / ".github/workflows" / source.name).write_text(source.read_text())
    done = subprocess.run(
        [program("actionlint")], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stdout) == (0, "")
