import numpy as np
import pytest

from music_eval import LocalModel, Request
from music_eval.io.wav import write_wave
from tests import tiny_answerers, tiny_models

pytest.importorskip("accelerate")


def request(folder, seconds, tokens=6):
    path = seconds and folder / f"{seconds}.wav"
    if path:
        write_wave(path, 0.1 * np.sin(np.arange(int(16_000 * seconds)) / (2 + seconds)), 16_000)
    return Request("q", "What plays?", "Be brief.", path or None, tokens)


def check_hearing(folder, model):
    asked = [request(folder, seconds) for seconds in (0.5, 1.3)]
    alone = [model.answer([one])[0] for one in asked]
    assert model.answer(asked) == alone
    assert model.answer([request(folder, 0)])[0].text not in [reply.text for reply in alone]
    assert all(reply.is_cut for reply in alone)  # random weights never stop by themselves


@pytest.mark.parametrize(
    ("build", "note"),
    [
        (tiny_models.qwen2_audio, "the model heard only the first 30 s"),
        (tiny_models.qwen_omni_thinker, "the model heard only the first 30 s"),
        (tiny_answerers.audio_flamingo, None),
        (tiny_answerers.qwen3_omni, None),
    ],
)
def test_models_hear_the_audio_whatever_the_batch(build, note, tmp_path):
    model = LocalModel(str(build(tmp_path / "model")), dtype="float32")
    check_hearing(tmp_path, model)
    assert model.answer([request(tmp_path, 31, tokens=1)])[0].note == note


def test_gemma_3n_loads_and_hears(conflicting, tmp_path):
    conflicting("timm")
    model = LocalModel(str(tiny_answerers.gemma_3n(tmp_path / "model")), dtype="float32")
    check_hearing(tmp_path, model)


def test_the_tokenizers_end_token_stops_a_thinker_that_names_none(tmp_path):
    model = LocalModel(str(tiny_models.qwen_omni_thinker(tmp_path / "model")), dtype="float32")
    network, processor = model._loaded
    assert network.generation_config.eos_token_id is None

    def always_end(module, inputs, logits):
        logits[..., processor.tokenizer.eos_token_id] = 1e9
        steps.append(1)

    steps = []
    network.lm_head.register_forward_hook(always_end)
    assert not model.answer([request(tmp_path, 0, tokens=20)])[0].is_cut
    assert len(steps) == 1
