"""The heads of SongEval and SongBench. MuQ itself is tested in tests/extras/test_muq.py."""

import json

import numpy as np
import pytest

from music_eval import MusicEvalError, evaluate
from music_eval.kinds.audio.learned.songbench import Songbench
from music_eval.kinds.audio.learned.songeval import Songeval
from music_eval.models.song_head import SongHead
from tests.song_models import head_weights, save_head, torch_head

SONG = (np.zeros(24_000), 24_000)


@pytest.fixture(autouse=True)
def _libraries():
    pytest.importorskip("torch")
    pytest.importorskip("safetensors")


def logits(metric, path, weights, songs):
    file = metric().with_options(head=save_head(path, weights)).head_file()
    return SongHead(file, len(metric.dimensions), "cpu").logits(songs)


def test_the_head_gives_songevals_own_scores(data, tmp_path):
    reference = json.loads((data / "songeval/expected.json").read_text())
    weights = head_weights(5)
    assert {name: list(values.shape) for name, values in weights.items()} == reference["shapes"]
    expected = {int(frames): scores for frames, scores in reference["scores_by_frames"].items()}
    songs = [
        np.float32(np.random.default_rng(n).standard_normal((n, 1024)) * 0.5) for n in expected
    ]
    found = logits(Songeval, tmp_path / "head.safetensors", weights, songs)
    for outputs, scores in zip(found, expected.values(), strict=True):
        assert list(Songeval().scores(outputs).values()) == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize("frames", [1, 1024, 2100])
def test_attention_in_blocks_equals_torchs_own(frames, tmp_path):
    weights = head_weights(7, width=32)
    song = np.random.default_rng(frames).normal(0, 3, (frames, 32)).astype(np.float32)
    (found,) = logits(Songbench, tmp_path / "head.safetensors", weights, [song])
    assert found == pytest.approx(torch_head(weights, song), abs=1e-5)


def test_each_output_has_its_published_name_and_scale():
    songeval = Songeval().scores(np.array([-50, 0, 50, np.arctanh(0.5), 0]))
    assert songeval == pytest.approx(
        {"coherence": 1, "musicality": 3, "memorability": 5, "clarity": 4, "naturalness": 3}
    )
    songbench = Songbench().scores(np.arctanh(np.arange(-3, 4) / 4.5))
    order = ["melody", "arrangement", "musicality", "vocal", "instrumental", "mixing", "structure"]
    assert songbench == pytest.approx(dict(zip(order, np.arange(2.5, 9), strict=True)))
    assert [measure.path for measure in Songbench.measures if measure.is_numeric] == order


@pytest.mark.parametrize(
    ("name", "head", "advice"),
    [
        ("songeval", None, r"ASLP-lab/SongEval.*--set songeval.head=FILE"),
        ("songbench", None, r"Tencent/SongBench.*no commercial or production use"),
        ("songeval", "mistyped.safetensors", r"names no file.*ASLP-lab/SongEval"),
    ],
)
def test_without_a_head_the_error_says_where_to_get_it(name, head, advice):
    with pytest.raises(MusicEvalError, match=advice):
        evaluate(SONG, metrics=name, options={f"{name}.head": head})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"attn.3.in_proj_bias": None},
            "lacks 1 of the head's tensors, such as attn.3.in_proj_bias",
        ),
        ({"norm.weight": np.ones(16, np.float32)}, "has not, such as norm.weight"),
        ({"ffd.2.bias": np.ones(1, np.float32)}, r"ffd.2.bias has the shape \(1,\)"),
        (head_weights(7, width=16), "scores 7 dimensions, and this metric has 5"),
    ],
)
def test_a_head_loads_strictly(change, message, tmp_path):
    weights = {k: v for k, v in {**head_weights(5, width=16), **change}.items() if v is not None}
    head = save_head(tmp_path / "head.safetensors", weights)
    with pytest.raises(MusicEvalError, match=message):
        evaluate(SONG, metrics="songeval", options={"songeval.head": head})


def test_a_web_page_saved_in_place_of_the_head_is_refused(tmp_path):
    (head := tmp_path / "model.safetensors").write_text("<!DOCTYPE html>")
    with pytest.raises(MusicEvalError, match=r"cannot load .*download ckpt/model.safetensors"):
        evaluate(SONG, metrics="songeval", options={"songeval.head": head})
