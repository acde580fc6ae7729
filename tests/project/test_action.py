"""The shell steps of the GitHub Action and of the GitLab example, run as their CI would."""

import itertools
import os
import re
import shutil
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


ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@pytest.fixture
def job(shell, tmp_path):
    """Run the Action on a new runner. As on GitHub, a cache is found by its key and its path."""
    caches, runners = {}, itertools.count()

    def run(event, level_dbfs, *, base="abc", repository="o/r", matrix="null", **inputs):
        is_pull_request = event.startswith("pull_request")
        context = {
            **{f"inputs.{name}": own.get("default") for name, own in ACTION["inputs"].items()},
            "inputs.manifest": "outputs/manifest.jsonl",
            "inputs.evaluate-arguments": "--metrics integrity",
            "inputs.compare-arguments": "--gate 'delta(integrity.rms_dbfs)>=-1'",
            **{f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()},
            "github.ref_name": "main",
            "github.sha": "abc",
            "toJSON(matrix)": matrix,
            "github.event.pull_request": is_pull_request,
            "github.event.pull_request.number": 5,
            "github.event.pull_request.head.repo.full_name != github.repository": (
                "false" if repository == "o/r" else "true"
            ),
        }
        if is_pull_request:
            context["github.event.pull_request.base.ref"] = "main"
            context["github.event.pull_request.base.sha"] = base
        elif event == "merge_group":
            context["github.event.merge_group.base_ref"] = "refs/heads/main"
            context["github.event.merge_group.base_sha"] = base

        def value(expression):
            name, _, wanted = expression.partition(" == ")
            found = next(filter(None, map(context.get, name.split(" || "))), "")
            return found == wanted.strip("'") if wanted else found

        def filled(entries):
            return {
                name: re.sub(r"\$\{\{ (.*?) \}\}", lambda found: str(value(found[1])), text)
                for name, text in entries.items()
            }

        temp = tmp_path / f"runner-{next(runners)}"
        temp.mkdir()
        variables = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_EVENT_NAME": event,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_OUTPUT": str(temp / "outputs"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
            "GITHUB_SHA": "abc",
            "RUNNER_TEMP": str(temp),
        }
        code = 0
        for step in ACTION["runs"]["steps"]:
            if code or ("if" in step and not value(step["if"])) or "pip" in step.get("run", ""):
                continue
            action, given = step.get("uses", ""), filled(step.get("with", {}))
            if "cache/save" in action:
                saved = shutil.copytree(tmp_path / given["path"], temp / "cache")
                caches[given["key"], given["path"]] = saved
            elif "cache/restore" in action:
                for (key, path), saved in caches.items():
                    if key.startswith(given["restore-keys"]) and path == given["path"]:
                        shutil.copytree(saved, tmp_path / path)
            elif "upload-artifact" in action:  # it always fails here
                code = int(not step.get("continue-on-error"))
            else:
                (temp / "outputs").write_text("")
                code = shell(step["run"], level_dbfs, **variables, **filled(step["env"]))
                for line in (temp / "outputs").read_text().splitlines():
                    name, _, text = line.partition("=")
                    context[f"steps.{step['id']}.outputs.{name}"] = text
        run.output, run.summary = Path(value("steps.job.outputs.output")), temp / "summary.md"
        return code

    return run


def test_the_action_from_a_first_run_to_a_gated_pull_request(job, tmp_path):
    assert job("merge_group", -20) == 1
    assert job("pull_request", -20, require_baseline="false") == 0
    assert "no report yet" in (job.output / "comment.md").read_text()
    assert (job("push", -20), job("pull_request", -26)) == (0, 1)
    assert "is below limit -1" in (job.output / "comment.md").read_text()
    page = (job.output / "comparison/report.html").read_text()
    assert page.count('"excerpts":[{') == 2  # the base branch's file is long overwritten
    assert job("pull_request", -20, repository="fork/r") == 0
    assert "music-eval comparison" in job.summary.read_text()
    assert "Compared with the report of abc." in job.summary.read_text()
    assert job("merge_group", -26, base="def") == 1
    assert "the base, def, has none" in job.summary.read_text()
    writes = [
        line.split()[2:4]
        for line in (tmp_path / "gh.log").read_text().splitlines()
        if "--method" in line
    ]
    assert writes == [
        ["POST", "repos/o/r/issues/5/comments"],
        ["PATCH", "repos/o/r/issues/comments/77"],
    ]


def test_the_event_that_checks_out_the_base_is_refused(job, capfd):
    assert job("pull_request_target", -20) == 2
    assert "compared with itself" in capfd.readouterr().out


def test_a_job_of_a_matrix_has_its_own_baseline_and_says_first_that_it_has_none(job, capfd):
    assert job("push", -20, matrix='{"model": "small"}') == 0
    capfd.readouterr()
    failing = "--metrics integrity --gate integrity.rms_dbfs>=0"
    assert job("pull_request", -20, matrix='{"model": "large"}', evaluate_arguments=failing) == 1
    errors = re.findall("^::error.*", capfd.readouterr().out, re.MULTILINE)
    assert "nothing was compared" in errors[0]
    assert "rms_dbfs" in errors[1]


def test_the_gitlab_example(shell, tmp_path):
    music = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["music"]

    def pipeline(source, level_dbfs):
        shutil.rmtree(tmp_path / "report", ignore_errors=True)
        variables = {**music["variables"], "CI_PIPELINE_SOURCE": source}
        return shell(music["script"][-1], level_dbfs, **variables)

    assert pipeline("merge_request_event", -20) == 1
    assert (pipeline("push", -30), pipeline("push", -20)) == (0, 0)
    assert len(list(tmp_path.glob("baseline/.audio/kept/*"))) == 1
    assert pipeline("merge_request_event", -999) == 1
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
