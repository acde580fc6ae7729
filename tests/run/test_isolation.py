import os
import resource
import signal
import subprocess
import sys
import time

import pytest

from music_eval import evaluate, load_report
from tests.evidence import codes


def test_each_kind_of_trouble_fails_only_its_own_case(cli, manifest, plugins, tmp_path):
    path = manifest("fine", "hang", "die", "memory", "raise", "nan", "fine")
    done = cli(
        "evaluate",
        path,
        "--metrics",
        "trouble,integrity",
        "--timeout",
        "3",
        "--output",
        "out",
        env=plugins,
    )
    results = load_report(tmp_path / "out").results
    assert done.returncode == 1
    assert list(map(codes, results)) == [[], ["timeout"], *[["plugin_error"]] * 4, []]
    assert all(result["metrics"]["integrity"]["frames"] for result in results)


def test_broken_and_older_plugins(cli, manifest, plugins, tmp_path):
    cli(
        "evaluate",
        manifest("a"),
        "--metrics",
        "broken,legacy",
        "--silence-dbfs",
        "-40",
        "--output",
        "out",
        env=plugins,
    )
    report = load_report(tmp_path / "out")
    assert report.results[0]["metrics"]["legacy"] == {
        "shape": {"frames": 24_000},
        "floor": -40,
        "id": "c0",
    }
    assert [(found["source"], found["code"]) for found in report.results[0]["findings"]] == [
        ("broken", "plugin_error"),
        ("legacy", "seen"),
    ]
    assert report.measures["legacy.shape.frames"]["mean"] == 24_000


def test_ctrl_c_leaves_no_worker_and_keeps_finished_work(cli, manifest, plugins, calls, tmp_path):
    flags = ["evaluate", str(manifest("a", "hang")), "--metrics", "trouble", "--jobs", "1"]
    process = subprocess.Popen(
        [sys.executable, "-m", "music_eval", *flags], cwd=tmp_path, env={**os.environ, **plugins}
    )
    log = tmp_path / "calls.log"
    while process.poll() is None and not (log.exists() and "c1" in log.read_text()):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    with pytest.raises(ProcessLookupError, match="No such process"):
        os.kill(int(log.read_text().split()[-1]), 0)
    calls()
    manifest("a", "b")
    assert (cli(*flags, env=plugins).returncode, calls()) == (0, ["c1"])


def test_a_full_disk_leaves_the_earlier_reports_whole(cli, manifest, tmp_path):
    assert cli("evaluate", manifest("a"), "--output", "out").returncode == 0
    before = {path.name: path.read_bytes() for path in (tmp_path / "out").glob("*report*")}
    done = subprocess.run(
        [
            sys.executable,
            "-B",
            "-m",
            "music_eval",
            "evaluate",
            manifest("a", "b"),
            "--output",
            tmp_path / "out",
        ],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "cannot write" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    ), done.stderr
    after = {path.name: path.read_bytes() for path in (tmp_path / "out").glob("*report*")}
    assert after == {f"stale-{name}": content for name, content in before.items()}


def test_workers_also_start_by_spawn(manifest, tmp_path):
    script = (
        "import multiprocessing, sys, music_eval\n"
        "if __name__ == '__main__':\n"
        "    multiprocessing.set_start_method('spawn')\n"
        "    music_eval.evaluate(sys.argv[1], jobs=2, output=sys.argv[2])\n"
    )
    (tmp_path / "script.py").write_text(script)
    subprocess.run(
        [sys.executable, tmp_path / "script.py", manifest("a", "b", "c"), tmp_path / "out"],
        check=True,
    )
    assert load_report(tmp_path / "out").results == list(evaluate(tmp_path / "m.jsonl").results)
