"""Files that releases 1.0.0 and 1.1.0 stored. They never change, and must always open."""

import json
import shutil

import pytest

import music_eval
from tests.conftest import ROOT
from tests.troublemakers import Trouble


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(ROOT / "tests/samples/1", tmp_path / "samples")


def test_a_report_and_its_shards(samples):
    report = music_eval.load_report(samples / "report.json")
    assert report.rows()[0]["trouble.size"] == 244
    assert music_eval.merge_reports([samples / "shard.json"]).results == report.results
    assert (
        music_eval.compare_runs(report, report)["measures"]["trouble.size"]["verdict"]
        == "unchanged"
    )


def test_a_cache_folder_works_and_its_doubtful_entries_are_not_served(samples):
    for outcomes in ({"cached": 0, "measured": 1}, {"cached": 1, "measured": 0}):
        report = music_eval.evaluate(
            samples / "manifest.jsonl", metrics=[Trouble], cache=samples / "cache"
        )
        assert report.head["run"]["outcomes"] == outcomes
        assert report.rows()[0]["trouble.size"] == 244


def test_a_calibration(samples):
    hits = [(step / 4, "don") for step in range(32)]
    assert (
        music_eval.profile_chart(hits, 120, "oni", calibration=samples / "calibration.json")[
            "manifold_n_ref"
        ]
        == 2
    )


def test_embeddings_and_their_report(samples):
    fresh = music_eval.compare_distributions(samples / "embeddings.jsonl", "a")
    stored = music_eval.tabulate_runs({"stored": samples / "distributions.json"})
    assert stored.rows()[0]["mean"] == pytest.approx(
        fresh["comparisons"]["b"]["frechet_embedding_distance"]
    )


def test_a_study_with_its_key_database_and_response(samples):
    report = music_eval.analyze_listening_study(samples / "study")
    assert (report["raters"], report["unfinished_raters"], report["answers"]) == (2, 1, 3)


def test_replies_resume_and_score(samples):
    replies = samples / "replies.jsonl"

    def model(request):
        raise AssertionError("a saved reply was asked for again")

    model.__module__, model.__qualname__ = "sample", "model"
    assert music_eval.run_qa(replies, model, replies, control="no-audio").resumed == 1
    assert music_eval.score_qa(replies).measures["qa.tsg.hit"]["mean"] == 1


@pytest.fixture
def later(tmp_path):
    return shutil.copytree(ROOT / "tests/samples/2", tmp_path / "later")


def test_a_project_file_and_a_cache(later):
    report = music_eval.evaluate(
        later / "clips", config=later / "music-eval.toml", cache=later / "cache"
    )
    assert report.passed
    assert len(report.gates) == (later / "music-eval.toml").read_text().count('    "integrity.')


def test_shards_with_a_waiting_gate(later):
    merged = music_eval.merge_reports([later / "shard-1", later / "shard-2"])
    assert [(gate["gate"], gate["passed"], gate["n"]) for gate in merged.gates] == [
        ("mean(integrity.peak_dbfs)<=0", True, 2)
    ]


def test_the_reports_of_other_commands(later):
    notes = music_eval.load_report(later / "transcription")
    assert notes.rows()[0]["transcription.standard.recall"] == 0.5
    rows = music_eval.tabulate_runs({"stored": later / "distributions"}).rows()
    stored = json.loads((later / "distributions/report.json").read_text())["comparisons"]["model"]
    assert rows[0]["mean"] == stored["frechet_embedding_distance"]


def test_the_record_of_attachments_still_names_our_files(later):
    music_eval.evaluate(later / "clips", metrics="integrity", output=later / "table")
    assert not (later / "table/table.tex").exists()


def test_a_baseline_of_notes_and_onsets_compares(later):
    candidate = music_eval.evaluate(later / "analyses/manifest.jsonl")
    paths = ("transcription.standard.f1", "mir_onset.f_measure")
    gates = [f"delta({path}){bound}" for path in paths for bound in (">=-1e-9", "<=1e-9")]
    comparison = music_eval.compare_runs(later / "analyses/baseline.json", candidate, gates=gates)
    assert comparison.passed
