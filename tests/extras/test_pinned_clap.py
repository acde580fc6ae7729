"""The stored CLAP scores, from the very versions that stable-audio-metrics and AudioCraft pin.

Our own models need a later torch, so the regular tests hold us to these stored values.
"""

from pathlib import Path

import numpy as np
import pytest

from music_eval.kinds.audio.learned.clap_alignment import FUSED, ClapModel
from tests import recipe_material as material

_REVISION = ClapModel.known_weights[FUSED][0]


@pytest.fixture(scope="module")
def package(conflicting):
    if not conflicting("torchvision").__version__.startswith("0.16.0"):
        pytest.skip("conflicting extra: torchvision 0.16.0; see .ci/extras")
    import torch

    # Our own way to find weights needs a later hub client than these pins allow.
    hub = conflicting("huggingface_hub")
    names = ["*.json", "*.txt", "model.safetensors"]
    fused = Path(hub.snapshot_download(FUSED, revision=_REVISION, allow_patterns=names))
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        material.keep_offline(patch, fused)
        yield lambda fusion: material.trained_module(
            conflicting("laion_clap"), fused, fusion=fusion
        )


def cosine(module, sound, prompt):
    return float(np.asarray(sound)[0] @ module.get_text_embedding([prompt, prompt])[0])


def test_stable_audio(package, data, tmp_path):
    import librosa
    import pyloudnorm

    module, found = package(fusion=True), []
    for case in material.prompted_cases(data, tmp_path):
        samples = pyloudnorm.normalize.peak(librosa.load(case["audio"], sr=48_000)[0], -1.0)
        np.random.seed(0)  # noqa: NPY002
        sound = module.get_audio_embedding_from_data(samples[None])  # this quantises
        found.append(cosine(module, sound, case["prompt"]))
    assert found == pytest.approx(material.peer_values()["stable-audio"], abs=1e-5), found


def test_audiocraft(package, data, tmp_path):
    import julius
    import soundfile
    import torch
    import torchaudio

    module, found = package(fusion=False), {"audiocraft": [], "loudness": []}
    for case in material.prompted_cases(data, tmp_path):
        samples, rate = soundfile.read(case["audio"], dtype="float32", always_2d=True)
        wave = torch.from_numpy(samples.T)
        found["loudness"].append(float(torchaudio.functional.loudness(wave, rate)))
        wave = julius.resample_frac(material.levelled(wave, rate), rate, 48_000)
        np.random.seed(0)  # noqa: NPY002
        sound = module.get_audio_embedding_from_data(wave.mean(0)[None], use_tensor=True)
        found["audiocraft"].append(cosine(module, sound, case["prompt"]))
    for name, values in found.items():
        assert values == pytest.approx(material.peer_values()[name], abs=1e-4), found
