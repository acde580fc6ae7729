"""Files that release 1.0.0 stored. They never change, and every release must open them."""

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
        music_eval.evaluate_profile(hits, 120, "oni", calibration=samples / "calibration.json")[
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
