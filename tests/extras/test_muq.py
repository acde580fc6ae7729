import numpy as np
import pytest

from music_eval import MusicEvalError, evaluate, make_case
from music_eval.kinds.audio.learned.songbench import Songbench
from music_eval.kinds.audio.learned.songeval import Songeval
from music_eval.models.checkpoints import find_checkpoint
from music_eval.models.muq_features import MuqFeatures
from tests import tiny_models
from tests.evidence import measured, result_of
from tests.song_models import head_weights, muq_model, save_head, torch_head

NAME = "muq_mulan_alignment"
NOISE = np.random.default_rng(0).normal(0, 0.1, 25 * 24_000).astype(np.float32)


def test_the_real_library_on_a_tiny_model(conflicting, tmp_path):
    conflicting("muq")
    import torch
    from safetensors.torch import load_file, save_file

    model = tiny_models.muq_mulan(tmp_path)
    options, fields = {"checkpoint": str(tmp_path)}, {"audio": (NOISE, 24_000), "prompt": "jazz"}
    found = measured(NAME, options, **fields)
    with torch.no_grad():
        direct = model(wavs=torch.from_numpy(NOISE[None, :240_000]))[0] @ model(texts=["jazz"])[0]
    assert found["windows"][0]["positive_similarity"] == pytest.approx(float(direct), abs=1e-5)
    assert found["weights_license"] == "CC-BY-NC-4.0"
    beside = measured(
        NAME,
        {**options, "batch_size": 3},
        **fields,
        negative_prompts=["a far longer negative prompt"],
    )
    assert beside["track.positive_similarity"] == pytest.approx(
        found["track.positive_similarity"], abs=1e-5
    )
    assert (
        "512 tokens"
        in result_of(NAME, options, **{**fields, "prompt": "la " * 400})["findings"][0]["message"]
    )
    state = load_file(tmp_path / "model.safetensors")
    save_file({name: state[name].clone() for name in list(state)[:3]}, tmp_path / "few.safetensors")
    (tmp_path / "few.safetensors").replace(tmp_path / "model.safetensors")
    assert "Missing key" in result_of(NAME, options, **fields)["findings"][0]["message"]


@pytest.mark.parametrize(
    ("depth", "frames"), [(8, 24_000), (8, 240_000), (8, 1_100_777), (6, 241_200)]
)
def test_the_shortened_pass_is_the_librarys_hidden_state(conflicting, tmp_path, depth, frames):
    conflicting("muq")
    import torch

    model = muq_model(tmp_path, depth=depth)
    song = np.resize(NOISE, frames) * np.linspace(0.1, 2, frames, dtype=np.float32)
    with torch.no_grad():
        expected = model(torch.tensor(song)[None]).hidden_states[6][0].numpy()
        features = MuqFeatures(find_checkpoint(str(tmp_path), None, "muq"), "cpu")
        (found,) = features.hidden_states([song])
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() < 2e-5


@pytest.fixture
def song_models(conflicting, tmp_path):
    conflicting("muq")
    model, options = muq_model(tmp_path / "muq"), {}
    for name, dimensions in (("songeval", 5), ("songbench", 7)):
        head = save_head(tmp_path / f"{name}.safetensors", head_weights(dimensions, width=32))
        options |= {f"{name}.head": head, f"{name}.checkpoint": str(tmp_path / "muq")}
    return model, options


def test_both_song_scores_equal_the_library_under_torchs_own_layers(song_models):
    import torch

    model, options = song_models
    report = evaluate((NOISE, 24_000), metrics=["songeval", "songbench"], options=options, jobs=1)
    with torch.no_grad():
        features = model(torch.tensor(NOISE)[None]).hidden_states[6][0]
    for name, count, middle, reach in (("songeval", 5, 3, 2), ("songbench", 7, 5.5, 4.5)):
        expected = middle + reach * np.tanh(torch_head(head_weights(count, width=32), features))
        found = [v for v in report.results[0]["metrics"][name].values() if isinstance(v, float)]
        assert found == pytest.approx(expected, abs=1e-4)
    assert report.results[0]["findings"] == []
    assert "no commercial or production use" in report.results[0]["notices"][0]["message"]


def test_both_song_scores_come_from_one_pass(song_models, monkeypatch):
    passes, real = [], MuqFeatures.hidden_states
    monkeypatch.setattr(
        MuqFeatures, "hidden_states", lambda *given: passes.append(1) or real(*given)
    )
    case, options = make_case({"id": "song", "audio": (NOISE, 24_000)}), song_models[1]
    for metric in (Songeval(), Songbench()):
        own = {key: options[f"{metric.name}.{key}"] for key in ("head", "checkpoint")}
        assert "musicality" in [
            vars(one).get("path") for one in metric.with_options(**own).measure(case)
        ]
    assert len(passes) == 1


def test_silence_and_a_blip_get_no_song_score(song_models):
    cases = [
        {"id": "silent", "audio": (NOISE * 0, 24_000)},
        {"id": "blip", "audio": (NOISE[:99], 24_000)},
    ]
    options = {key: value for key, value in song_models[1].items() if "songeval." in key}
    silent, blip = evaluate(cases, metrics="songeval", options=options, jobs=1).results
    assert "silent" in silent["findings"][0]["message"]
    assert "from 1 to 1,200 s" in blip["findings"][0]["message"]


def test_muq_without_one_of_its_tensors_is_refused(song_models, tmp_path):
    from safetensors.numpy import load_file, save_file

    state = load_file(tmp_path / "muq/model.safetensors")
    del state["model.conformer.layers.5.ffn2.output_dense.bias"]
    save_file(state, tmp_path / "muq/model.safetensors")
    with pytest.raises(MusicEvalError, match="Missing key"):
        MuqFeatures(find_checkpoint(str(tmp_path / "muq"), None, "muq"), "cpu")
