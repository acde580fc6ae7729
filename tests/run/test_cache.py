import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from music_eval import MusicEvalWarning, evaluate, load_report
from music_eval.core.outcome import Outcome
from music_eval.formats.wav import write_wave
from music_eval.run.cache import Cache
from tests.signals import tone
from tests.troublemakers import Trouble, Unversioned


def test_only_what_is_new_is_measured(manifest, calls, tmp_path):
    def measured(metric=Trouble, **arguments):
        report = evaluate(
            tmp_path / "m.jsonl", metrics=[metric], output=tmp_path / "out", **arguments
        )
        return calls(), report.summary["failed"]

    manifest("a", "b", "raise")
    assert measured() == (["c0", "c1", "c2"], 1)
    assert measured(gates="trouble.size<=0") == (["c2"], 3)
    manifest("a", "other")
    assert measured() == (["c1"], 0)
    write_wave(tmp_path / "0.wav", tone(0.5, hz=500), 48_000)
    assert measured() == (["c0"], 0)
    for arguments in (
        {"options": {"trouble.factor": 2}},
        {"cache": False},
        {"metric": Unversioned},
        {"metric": Unversioned},
    ):
        assert measured(**arguments) == (["c0", "c1"], 0)


def test_a_subclass_with_the_same_name_and_version_is_not_served_its_parents_results(
    manifest, calls, tmp_path
):
    class Changed(Trouble):
        pass

    for metric, measured in ((Trouble, ["c0"]), (Changed, ["c0"]), (Changed, [])):
        evaluate(manifest("a"), metrics=[metric], cache=tmp_path / "cache")
        assert calls() == measured


def test_a_damaged_cache_is_rebuilt_with_a_warning(manifest, calls, tmp_path):
    path = manifest("a")
    first = evaluate(path, metrics=[Trouble], cache=tmp_path / "cache")
    next((tmp_path / "cache").glob("*.sqlite")).write_bytes(b"garbage" * 999)
    with pytest.warns(MusicEvalWarning, match="damaged"):
        assert evaluate(path, metrics=[Trouble], cache=tmp_path / "cache").results == first.results
    evaluate(path, metrics=[Trouble], cache=tmp_path / "cache")
    assert calls() == ["c0", "c0"]


def test_two_runs_share_a_cache_and_equal_an_uncached_one(cli, manifest, tmp_path):
    path = manifest(*"abcdefghijkl")
    with ThreadPoolExecutor(2) as pool:
        done = list(
            pool.map(
                lambda name: cli("evaluate", path, "--cache", "shared", "--output", name), "xy"
            )
        )
    assert [(run.returncode, run.stderr) for run in done] == [(0, "")] * 2
    cli("evaluate", path, "--no-cache", "--jobs", "1", "--output", "z")
    reports = [{**load_report(tmp_path / name).to_dict(), "run": None} for name in "xyz"]
    assert reports[0] == reports[1] == reports[2]


@pytest.mark.parametrize(("damage", "removed"), [("DROP TABLE outcomes", True), (None, False)])
def test_trouble_in_mid_run_is_told_and_only_damage_removes_the_file(
    tmp_path, monkeypatch, damage, removed
):
    monkeypatch.setattr("music_eval.run.cache._WAIT_SECONDS", 0.01)
    cache, keys = Cache(tmp_path), SimpleNamespace(content=b"c", place=b"p")
    cache.prepare()
    with closing(sqlite3.connect(cache.path, isolation_level=None)) as other:
        other.execute(damage or "BEGIN EXCLUSIVE")
        cache.put(keys, Outcome())
    cause = "no such table: outcomes" if removed else "database is locked"
    words = f"the cache {cache.path} cannot be used ({cause}); going on without it"
    assert cache.trouble == words + (". It is damaged, and the next run rebuilds it" * removed)
    assert cache.path.exists() != removed
    cache.put(keys, Outcome())
    assert cache.get(keys) is None
    cache.close()
