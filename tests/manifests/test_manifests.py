import json

import pytest

from music_eval import build_manifest, evaluate, longform_manifest, suite_manifest
from music_eval.io.wav import write_wave
from tests.signals import tone


def test_the_suite(cli, tmp_path):
    assert cli("list-suites").stdout.startswith("generative-music-v1\t")
    assert cli("init-suite", "s.jsonl").stdout == "wrote 32 cases to s.jsonl\n"
    assert cli("init-suite", "s.jsonl").returncode == 2
    rows = [json.loads(line) for line in (tmp_path / "s.jsonl").read_text().splitlines()]
    assert (rows, rows[0]["id"]) == (suite_manifest(), "jpop-bright-band-seed9")
    assert len({row["labels"]["genre"] for row in rows}) == 8
    assert all(
        9 <= len(text.split()) <= 14
        for row in rows
        for text in (row["prompt"], *row["negative_prompts"])
    )
    assert (
        cli("init-longform-study", "l.jsonl").stdout
        == "wrote 128 matched long-form cases to l.jsonl\n"
    )


def test_a_long_form_report_plots_measures_against_duration(tmp_path):
    rows = longform_manifest(seeds=[1], durations_seconds=[1, 2.5], case_ids=["lofi-rain"])
    assert rows[1]["id"] == "lofi-rain-seed1-d2p5s"
    report = evaluate(
        [{**row, "audio": (tone(row["expectations"]["duration_seconds"]), 48_000)} for row in rows],
        output=tmp_path,
    )
    assert report.passed
    assert "requested duration (s)" in (tmp_path / "report.html").read_text()


def test_folders_and_a_spreadsheet_become_a_manifest(cli, tmp_path):
    for name in ("a/x_seed1.wav", "a/y_seed2.wav", "b/x_seed1.wav", "ref/x.wav", "ref/y.wav"):
        write_wave(tmp_path / name, tone(1), 48_000)
    (tmp_path / "p.csv").write_text(
        "\ufeffMy prompts\nID;Prompt;Genre\nx;a harp;Folk\ny;drums;Rock\n", encoding="utf-8"
    )
    flags = (
        "--system",
        "one=a",
        "--system",
        "two=b",
        "--reference",
        "ref",
        "--prompts",
        "p.csv",
        "--pattern",
        "{id}_seed{seed}.*",
    )
    assert cli("init-manifest", *flags).returncode == 0
    results = evaluate(tmp_path / "manifest.jsonl", metrics="pairwise").results
    assert [(r["prompt"], r["seed"], r["labels"]["system"], r["status"]) for r in results] == [
        ("a harp", 1, ["one"], "pass"),
        ("drums", 2, ["one"], "pass"),
        ("a harp", 1, ["two"], "pass"),
        ("drums", 2, ["two"], "fail"),
    ]


def test_annotation_folders_become_a_manifest(tmp_path):
    pytest.importorskip("mir_eval")
    for name in ("est/a.txt", "ref/a.lab"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("0.5\n1\n")
    build_manifest(
        {"s": tmp_path / "est"},
        reference=tmp_path / "ref",
        task="onset",
        output=tmp_path / "m.jsonl",
    )
    assert evaluate(tmp_path / "m.jsonl").measures["mir_onset.f_measure"]["mean"] == 1


def test_a_data_set_pairs_with_a_detectors_files_as_both_are_shipped(tmp_path):
    for name in (
        "est/a.onsets.txt",
        "ref/a.onsets",
        "ref/b.onsets",
        "ref/README.md",
        "ref/LICENSE",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("0.5\n1\n")
    records = build_manifest(
        {"s": tmp_path / "est"}, reference=tmp_path / "ref", task="onset", output=tmp_path / "m"
    )
    assert [(own["annotation"], own["reference_annotation"]) for own in records] == [
        ("est/a.onsets.txt", "ref/a.onsets"),
        ("est/b.txt", "ref/b.onsets"),
    ]
