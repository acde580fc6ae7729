"""--passed, --parquet, --csv and --no-tables."""

import hashlib
import json
import pickle

import pytest

from music_eval import compare_runs, evaluate, load_report
from music_eval.io.wav import write_wave
from music_eval.reports import columns, spool
from tests.music import RATE, muted, plucks

GATE = "integrity.longest_interruption_seconds<=0.05"


@pytest.fixture
def folder(tmp_path):
    """The first of three duplicates has a hole, and one other clip is whole."""
    song = plucks(10)
    clips = {"a": muted(song, 4, 0.5), "b": song, "c": song[RATE:] / 2, "d": plucks(10, seed=1)}
    for name, clip in clips.items():
        write_wave(tmp_path / f"data/{name}.wav", clip, RATE)
    (tmp_path / "data/e.wav").write_bytes(b"junk")
    return tmp_path / "data"


def test_a_group_whose_first_case_fails_keeps_its_next(folder, cli, tmp_path):
    duckdb, pandas = pytest.importorskip("duckdb"), pytest.importorskip("pandas")
    files = ("--passed", "keep.txt", "--parquet", "rows.parquet", "--csv", "rows.csv")
    done = cli("evaluate", "data", "--metrics", "duplicates", "--gate", GATE, *files)

    assert done.returncode == 1
    assert (tmp_path / "keep.txt").read_text() == "b.wav\nd.wav\n"
    assert load_report(tmp_path / "music-eval-report").kept() == ["b.wav", "d.wav"]
    sha256 = hashlib.sha256((folder / "c.wav").read_bytes()).hexdigest()
    names = 'path, sha256, status, notices, "duplicates.of", "integrity.duration_seconds"'
    for name, read in (("rows.parquet", pandas.read_parquet), ("rows.csv", pandas.read_csv)):
        (row,) = duckdb.sql(
            f"SELECT {names} FROM '{tmp_path / name}' WHERE id = 'c.wav'"
        ).fetchall()
        assert row == ("data/c.wav", sha256, "pass", "duplicates:duplicate", "a.wav", 9.0)
        frame = read(tmp_path / name)
        assert frame["integrity.duration_seconds"].sum() == 39
        assert "core:wav_decode" in frame["findings"].iloc[-1]

    assert cli("evaluate", "data", "--gate", "misspelt<=1", *files).returncode == 2
    assert not any((tmp_path / name).exists() for name in files[1::2])


def test_a_file_of_the_users_is_not_taken_for_an_old_result(folder, cli, tmp_path):
    (tmp_path / "mine.txt").write_text("a.wav\n")
    assert cli("evaluate", "absent", "--passed", "mine.txt").returncode == 2
    assert (tmp_path / "mine.txt").read_text() == "a.wav\n"
    assert "would replace an input" in cli("evaluate", "data", "--passed", "data/a.wav").stderr


def test_warnings_drop_a_case_only_if_they_fail_the_run(folder):
    keywords = {"source": [folder / "a.wav", folder / "d.wav"], "metrics": "integrity"}

    assert evaluate(**keywords).kept() == ["a.wav", "d.wav"]
    assert evaluate(**keywords, fail_on_warning=True).kept() == ["d.wav"]


def test_without_tables_only_the_windows_are_gone(tmp_path):
    write_wave(path := tmp_path / "a.wav", muted(plucks(40), 4, 0.5), RATE)
    for name in ("whole", "short"):
        evaluate(path, output=tmp_path / name, tables=name == "whole")
    whole, short = (
        json.loads((tmp_path / n / "report.json").read_text()) for n in ("whole", "short")
    )

    timeline = whole["results"][0]["metrics"]["temporal_consistency"]
    assert timeline.pop("windows")
    assert timeline.pop("transitions")
    assert short["results"] == whole["results"]
    assert short["results"][0]["metrics"]["integrity"]["interruptions"]
    assert compare_runs(tmp_path / "whole", tmp_path / "short").passed


def test_columns_on_disk_give_the_same_report(folder, monkeypatch):
    in_memory = evaluate(folder, metrics="integrity")
    monkeypatch.setattr(columns, "_NUMBERS_IN_MEMORY", 0)
    monkeypatch.setattr(spool, "_NUMBERS_A_WRITE", 3)
    on_disk = pickle.loads(pickle.dumps(evaluate(folder, metrics="integrity")))

    assert on_disk.measures == in_memory.measures
    assert on_disk.columns.values("integrity.duration_seconds")[:4].tolist() == [10, 10, 9, 10]
