import csv
import json
import shutil

import pytest

from music_eval.core.errors import InputError
from music_eval.kinds.notes.scoring import score_transcription

STAGES = {"raw": "raw.mid", "+pitch": "pitch.csv", "+offset": "offset.csv"}
NOTES = "onset,offset,pitch\n0,1,60\n1,2,62\n"


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", ["stages2", "stages5"])
def test_published_stage_tables_reproduce(data, cli, tmp_path, name):
    pytest.importorskip("mir_eval")
    folder = data / "transcription" / name
    done = cli(
        *("score-transcription", "--reference", folder / "{piece}_ref.csv", "--output", "out"),
        *("--estimate", *(f"{stage}={folder}/{{piece}}_{end}" for stage, end in STAGES.items())),
        *("--set", "transcription.semitone_rounding=true", "--set", "transcription.pairs=mir_eval"),
        *("--aggregation", "reference-weighted"),
    )
    assert done.returncode == 0, done.stderr
    ours = {
        (row["stage"].lstrip("'"), row["n_ref"]): row for row in rows_of(tmp_path / "out/table.csv")
    }
    published = rows_of(folder / "published.csv")
    assert len(ours) == len(published)
    for row in published:
        for column, value in list(row.items())[2:]:
            if value:
                assert ours[row["stage"], row["n_ref"]][column] == value, (
                    row["tune"],
                    row["stage"],
                    column,
                )


def test_systems_from_a_pattern_match_the_stored_aggregates(data):
    folder = data / "transcription"
    report = score_transcription(
        folder / "models/{piece}_ref.mid", folder / "models/{piece}_{system}.*"
    )
    assert report.measures == {}
    assert [r["id"] for r in report.results if r["status"] == "fail"] == [
        "basic_pitch/godvaersdagen"
    ]
    found = report.head["transcription"]["aggregates"]
    stored = json.loads((folder / "expected.json").read_text())["aggregates"]
    stored = [
        e
        for e in stored
        if (e["set"], e["variant"]) == ("models", "default") and e["system"] != "basic_pitch"
    ]
    assert stored
    for entry in stored:
        for ours, theirs in (
            ("macro", "macro"),
            ("pooled", "pooled"),
            ("reference-weighted", "ref_weighted"),
        ):
            assert found[entry["system"]][ours]["standard.f1"] == pytest.approx(
                entry["standard"][f"{theirs}_f1"]
            )


@pytest.fixture
def folders(tmp_path):
    for name in ("truth/a.csv", "truth/b.csv", "guess/a_tagged.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(NOTES)
    return tmp_path / "truth", tmp_path / "guess"


@pytest.mark.parametrize("content", [None, "MThd cut"])
def test_an_absent_or_unreadable_estimate_never_lifts_a_figure(folders, content):
    if content:
        (folders[1] / "b.mid").write_text(content)
    report = score_transcription(*folders)
    figures = report.head["transcription"]["aggregates"]["estimate"]
    assert [figures[name]["standard.recall"] for name in figures] == [0.5, 0.5, 0.5]
    assert not report.passed


def test_an_ambiguous_match_is_refused(folders):
    (folders[1] / "a.txt").write_text("0 1 440\n")
    with pytest.raises(InputError, match="both stand for"):
        score_transcription(*folders)


def test_identical_stages_are_told_and_mean_gates_hold_per_system(folders):
    copy = shutil.copytree(folders[0], folders[0].with_name("copy"))
    systems = {"x_1%": copy, "y": copy, "z": folders[1]}
    report = score_transcription(folders[0], systems, gates="mean(transcription.standard.f1)>=0.6")
    assert [(g["group"]["value"], g["passed"]) for g in report.gates] == [
        ("x_1%", True),
        ("y", True),
        ("z", False),
    ]
    assert len(report.head["transcription"]["stage_findings"]) == 3
    assert r"x\_1\% & 100.00" in report.attachments["table.tex"]
