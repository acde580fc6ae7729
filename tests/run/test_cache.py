import io
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from music_eval import MusicEvalWarning, evaluate, load_report
from music_eval.core.files import OutputError
from music_eval.core.outcome import Outcome
from music_eval.io.wav import write_wave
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


@pytest.fixture
def cache(tmp_path):
    own = Cache(tmp_path / "cache")
    own.prepare()
    yield own
    own.close()


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        (np.array([[True]]), True),
        (np.arange(3, dtype=np.int8), True),
        (np.arange(3, dtype=np.uint16), True),
        (np.zeros(32_768), True),
        (np.zeros(32_769), False),
        (np.array([1, np.nan]), False),
        (np.array([1j]), False),
        (np.array(["a"]), False),
        (np.ma.array([1.0]), False),
        ([1.0], False),
    ],
)
def test_only_small_plain_arrays_of_finite_numbers_are_kept(cache, output, kept):
    cache.put_array(b"k", output)
    found = cache.get_array(b"k")
    if kept:
        assert found.dtype == output.dtype
        assert np.array_equal(found, output)
    else:
        assert found is None
    assert cache.trouble is None


@pytest.mark.parametrize(
    ("fields", "at_home", "elsewhere"),
    [
        ({}, True, True),
        ({"opened_by_path": True}, True, False),
        ({"error": "why"}, False, False),
        ({"repeatable": False}, False, False),
    ],
)
def test_which_outcomes_are_served_again_and_where(cache, fields, at_home, elsewhere):
    outcome = Outcome({"x": 1}, **fields)
    home, other = (SimpleNamespace(content=b"c", place=place) for place in (b"1", b"2"))
    cache.put(home, outcome)
    assert cache.get(home) == (outcome if at_home else None)
    assert cache.get(other) == (outcome if elsewhere else None)


def test_a_damaged_entry_is_told_and_replaced(cache):
    cache.put_array(b"k", np.ones(1))
    with closing(sqlite3.connect(cache.path, isolation_level=None)) as other:
        other.execute("UPDATE outcomes SET data = x'00'")
    assert cache.get_array(b"k") is None
    assert cache.trouble == f"the cache {cache.path} has damaged entries; rebuilding them"
    cache.put_array(b"k", np.ones(1))
    assert cache.get_array(b"k") == 1


def test_an_entry_that_holds_a_pickle_is_not_loaded(cache):
    stored = io.BytesIO()
    np.save(stored, np.array([{}]))
    cache._write(b"k", stored.getvalue())
    assert cache.get_array(b"k") is None


def test_damage_that_only_a_full_check_finds_is_rebuilt(cache):
    cache.put_array(b"k", np.ones(1))
    cache.close()
    with cache.path.open("r+b") as file:
        file.seek(36)  # the header's count of free pages
        file.write((5).to_bytes(4, "big"))
    with pytest.warns(MusicEvalWarning) as caught:
        cache.prepare()
    cause = "it fails SQLite's integrity check"
    assert str(caught[0].message) == f"the cache {cache.path} is damaged ({cause}); rebuilding it"
    assert cache.get_array(b"k") is None


def test_the_warning_of_damage_names_the_callers_file(cache):
    cache.close()
    cache.path.write_bytes(b"not a database" * 100)
    with pytest.warns(MusicEvalWarning, match="is damaged") as caught:
        cache.prepare()
    assert caught[0].filename == __file__


def test_a_cache_that_stays_locked_is_refused_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("music_eval.run.cache._WAIT_SECONDS", 0.01)
    cache = Cache(tmp_path)
    with closing(sqlite3.connect(cache.path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OutputError) as caught:
            cache.prepare()
    assert str(caught.value) == (
        f"cannot write the cache in {tmp_path}: database is locked; "
        "free space, choose another place or pass --no-cache"
    )
    assert cache.path.exists()


def test_a_lock_that_passes_is_waited_for(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    with closing(sqlite3.connect(cache.path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr("time.sleep", lambda seconds: other.execute("ROLLBACK"))
        cache.prepare()
        other.execute("SELECT * FROM outcomes").fetchall()
        assert other.execute("PRAGMA journal_mode").fetchone() == ("wal",)
