import pytest

from music_eval import evaluate, load_report
from tests.troublemakers import Trouble


def without_run(report):
    return {**report.to_dict(), "run": None}


def test_dask_with_a_killed_worker_equals_a_local_run(manifest, calls):
    distributed = pytest.importorskip("distributed")
    path = manifest("a", "b", "c", "die once", "d", "e", "f")
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
        "processes": True,
    }
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        **settings,
    ) as cluster:
        remote = evaluate(path, metrics=[Trouble, "integrity"], scheduler=cluster.scheduler_address)
    assert without_run(remote) == without_run(evaluate(path, metrics=[Trouble, "integrity"]))
    assert calls().count("c3") == 3


def test_merged_shards_equal_the_whole_run(cli, manifest, tmp_path):
    flags = (
        manifest(*"abcdefg"),
        "--metrics",
        "integrity",
        "--gate",
        "mean(integrity.duration_seconds)>=0.9",
    )
    for name, more in {"1": ["1/2"], "2": ["2/2"], "odd": ["2/2", "--silence-dbfs", "-40"]}.items():
        assert cli("evaluate", *flags, "--output", name, "--shard", *more).returncode == 0
    assert (
        cli("evaluate", *flags, "--output", "whole").returncode
        == cli("merge-reports", "2", "1", "--output", "merged").returncode
        == 1
    )
    assert without_run(load_report(tmp_path / "merged")) == without_run(
        load_report(tmp_path / "whole")
    )
    for shards, word in ((["1"], "2/2"), (["1", "1", "2"], "1/2"), (["1", "odd"], "silence_dbfs")):
        refused = cli("merge-reports", *shards)
        assert (refused.returncode, word in refused.stderr) == (2, True), refused.stderr
