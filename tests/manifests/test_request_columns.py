"""Requests from a table's columns, and guides from folders."""

import json

import pytest

from music_eval import InputError, UsageError, build_manifest, evaluate, suite_manifest
from music_eval.io.wav import write_wave
from tests import band


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("out/a", "out/b", "hums/a", "hums/b", "tables/near"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_wave(tmp_path / f"{name}.wav", band.notes(band.tune(3), 3), band.RATE)


def built(table, name="tables/t.csv", **keywords):
    with open(name, "w", encoding="utf-8") as file:
        file.write(table)
    return build_manifest({"model": "out"}, prompts=name, **keywords)


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("chords", "| Am | F#m7b5 |", "| Am | F#m7b5 |"),
        ("chords", '[[0, 1, ""C(b9)""]]', [[0, 1, "C(b9)"]]),
        ("chords", "['Am', 'C(b9)']", ["Am", "C(b9)"]),
        ("chords", "[(0, 1, 'C(b9)')]", [[0, 1, "C(b9)"]]),
        ("chords", "[Am] [F]", "[Am] [F]"),
        ("beats", "0, 0.5|1", [0, 0.5, 1]),
        ("keep_seconds", "0-1.5 2-3", [[0, 1.5], [2, 3]]),
        ("keep_seconds", "[(0, 1)]", [[0, 1]]),
        ("dynamics", "0:-30 3 -10", [[0, -30], [3, -10]]),
        ("melody", "0-1:60", [[0, 1, 60]]),
        ("joins_seconds", "2", [2]),
        ("original", "near.wav", "tables/near.wav"),
    ],
)
def test_a_cell_becomes_a_request_and_an_empty_one_nothing(column, cell, value):
    first, second = built(f'id,{column}\na,"{cell}"\nb,\n')
    assert (first[column], column in second, column in first["labels"]) == (value, False, False)


def test_lists_in_json_lines_keep_their_shape():
    rows = [
        {"id": "a", "chords": [[0, 1, "C"]], "beats": [0, 1]},
        {"id": "b", "chords": ["C", "G"]},
    ]
    records = built("\n".join(map(json.dumps, rows)), "tables/t.jsonl")
    assert all(row.items() <= record.items() for row, record in zip(rows, records, strict=True))


@pytest.mark.parametrize(
    ("column", "cell"),
    [("chords", "jazzy"), ("melody", "yes"), ("beats", "4"), ("original", "1"), ("dynamics", "[0")],
)
def test_a_label_in_a_requests_column_is_refused_with_the_remedy(column, cell):
    with pytest.raises(InputError, match=f'line 2: "{column}" .*{cell.strip("[")}.*rename it'):
        built(f"id,{column}\na,{cell}\nb,\n")


def test_guides_pair_by_name_and_the_manifest_runs(tmp_path):
    (tmp_path / "run").mkdir()
    records = build_manifest({"model": "out"}, guides={"melody": "hums"}, output="run/m.jsonl")
    assert [record["melody"] for record in records] == ["../hums/a.wav", "../hums/b.wav"]
    report = evaluate("run/m.jsonl", metrics="melody_adherence")
    assert [r["metrics"]["melody_adherence"]["chroma_cosine"] for r in report.results] == [1, 1]


def test_a_cell_may_name_a_guide_in_the_folder():
    records = built("id,melody\na,b.wav\nb,\n", guides={"melody": "hums"})
    assert [record["melody"] for record in records] == ["hums/b.wav"] * 2


@pytest.mark.parametrize("absent", ["hums/b.wav", "out/b.wav"])
def test_a_clip_without_its_guide_and_a_guide_without_its_clip_fail(tmp_path, absent):
    (tmp_path / absent).unlink()
    build_manifest({"model": "out"}, guides={"melody": "hums"}, output="m.jsonl")
    report = evaluate("m.jsonl", metrics="melody_adherence")
    assert [result["status"] for result in report.results] == ["pass", "fail"]


def test_a_clip_that_only_another_system_has_is_a_case_of_both(tmp_path):
    (tmp_path / "hums/b.wav").unlink()
    records = build_manifest({"old": "out", "new": "hums"})
    assert [record["id"] for record in records] == ["old/a", "old/b", "new/a", "new/b"]


def test_a_misspelt_field_is_refused():
    with pytest.raises(UsageError, match='did you mean "melody"'):
        build_manifest({"model": "out"}, guides={"melodies": "hums"})


def test_a_suite_hands_on_written_requests_but_no_files(tmp_path):
    (suite := tmp_path / "s.jsonl").write_text('{"id": "a", "prompt": "p", "chords": "Am F"}')
    assert suite_manifest(suite)[0]["chords"] == "Am F"
    suite.write_text('{"id": "a", "prompt": "p", "chords": "a.lab"}')
    with pytest.raises(InputError, match="must be written out"):
        suite_manifest(suite)
