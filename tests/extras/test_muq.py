import numpy as np
import pytest

from tests import tiny_models
from tests.evidence import measured, result_of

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
