"""A folder that `generate` wrote keeps its checks, whatever else is given beside it."""

import itertools
import shutil

import pytest

from music_eval import evaluate, generate_takes, open_audio
from tests.evidence import codes
from tests.generate.mock_server import RATE, tone


@pytest.fixture(autouse=True)
def takes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pitches = itertools.count(200, 50)
    generate_takes(
        ["a"],
        "takes",
        function=lambda seed: (tone(hz=next(pitches)), RATE),
        seeds=[1],
        check_seed=True,
    )
    shutil.copytree("takes", "earlier")


def test_with_a_reference():
    (result,) = evaluate("takes", reference="earlier").results
    assert result["id"] == "prompt-001-seed1"
    assert "seed_not_honoured" in codes(result)
    assert result["inputs"]["reference"]["path"] == "../earlier/audio/prompt-001-seed1.wav"
    assert result["metrics"]["pairwise"]["reference_pcm_exact"] is True


def test_with_a_reference_from_python():
    samples = open_audio("earlier/audio/prompt-001-seed1.wav").samples
    (result,) = evaluate("takes", reference=(samples, RATE)).results
    assert "seed_not_honoured" in codes(result)
    assert result["metrics"]["pairwise"]["reference_nrmse"] == 0


def test_a_reference_without_a_take_fails():
    shutil.copy("earlier/audio/prompt-001-seed1.wav", "earlier/audio/gone.wav")
    gone, _ = evaluate("takes", reference="earlier").results
    assert (gone["id"], gone["status"]) == ("audio/gone.wav", "fail")


def test_beside_a_folder_of_audio():
    plain, take = evaluate(["takes", "earlier/audio"]).results
    assert (plain["id"], take["id"]) == ("prompt-001-seed1.wav", "takes/prompt-001-seed1")
    assert "seed_not_honoured" in codes(take)


def test_beside_a_manifest_that_names_a_take(tmp_path):
    line = '{"id": "mine", "audio": "takes/audio/prompt-001-seed1.wav"}'
    (tmp_path / "mine.jsonl").write_text(line)
    ids = [result["id"] for result in evaluate(["takes", "mine.jsonl"]).results]
    assert ids == ["mine", "takes/prompt-001-seed1"]
