"""From audio files to the number: our recipes against fadtk, torchvggish and laion-clap."""

import numpy as np
import pytest

from tests import recipe_material as material
from tests import tiny_models
from tests.recipe_material import hold_to_peer, our_cosines, our_distance, trained_module


@pytest.fixture(scope="module")
def fused(weights):
    return weights("qa_clapscore")


@pytest.fixture(scope="module")
def peers(conflicting, fused):
    """Keep the peers off the network, and give torchaudio the soundfile backend that it lost."""
    conflicting("torchvggish")
    import soundfile
    import torch
    import torchaudio

    def load(path, backend):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return torch.from_numpy(samples.T), rate

    def save(path, samples, rate, encoding, bits_per_sample):
        soundfile.write(path, samples.T.numpy(), rate, subtype=f"PCM_{bits_per_sample}")

    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(torchaudio, "load", load)
        patch.setattr(torchaudio, "save", save)
        material.keep_offline(patch, fused)
        yield conflicting("fadtk"), conflicting("laion_clap")


def saved(module, path):
    import torch

    state = {f"module.{name}": value for name, value in module.model.state_dict().items()}
    torch.save({"epoch": 15, "loss": np.float64(0.5), "state_dict": state}, path)
    return path


def fadtk_distance(fadtk, loader, reference, candidate):
    fad = fadtk.FrechetAudioDistance(loader, load_model=False)
    for file in [*reference.glob("*.wav"), *candidate.glob("*.wav")]:
        fad.cache_embedding_file(file)
    return float(fad.score(reference, candidate).real)


def clap_loader(fadtk, name, module):
    loader = object.__new__(fadtk.CLAPLaionModel)  # its constructor downloads the weights
    fadtk.ModelLoader.__init__(loader, name, 512, 48_000)
    loader.model, loader.device = module, "cpu"
    return loader


def test_vggish_on_seeded_weights(peers, data, tmp_path):
    import torch
    from torchvggish import torchvggish, waveform_to_examples

    class Hub(torch.nn.Module):
        """The release on PyPI, with the forward(audio, rate) of the one on torch's hub."""

        def __init__(self, network):
            super().__init__()
            self.network, self.embeddings = network, network.embeddings

        def forward(self, audio, rate):
            self.network.embeddings = self.embeddings  # fadtk replaces them
            return self.network(waveform_to_examples(audio, rate))

    checkpoint, network = material.seeded_vggish(tmp_path / "vggish.pth"), torchvggish._vgg()
    network.load_state_dict(torch.load(checkpoint))
    loader = peers[0].VGGishModel()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.hub, "load", lambda *_: Hub(network))
        loader.load_model()
    sets = material.two_sets(data, tmp_path, longest_seconds=11)
    ours = our_distance("fadtk-vggish", checkpoint, *sets)
    hold_to_peer("fadtk-vggish", ours, fadtk_distance(peers[0], loader, *sets), rel=1e-3)


def test_clap_laion_audio_on_trained_weights_without_fusion(peers, fused, data, tmp_path):
    module = trained_module(peers[1], fused, fusion=False)
    checkpoint, sets = saved(module, tmp_path / "clap.pt"), material.two_sets(data, tmp_path)
    ours = our_distance("fadtk-clap-laion-audio", checkpoint, *sets)
    theirs = fadtk_distance(peers[0], clap_loader(peers[0], "clap-laion-audio", module), *sets)
    hold_to_peer("fadtk-clap-laion-audio", ours, theirs, rel=1e-3)


def test_clap_laion_music_on_random_weights(peers, data, tmp_path):
    import torch

    torch.manual_seed(0)
    module = peers[1].CLAP_Module(False, "cpu", amodel="HTSAT-base").eval()
    sets = material.two_sets(data, tmp_path)
    ours = our_distance("fadtk-clap-laion-music", saved(module, tmp_path / "music.pt"), *sets)
    theirs = fadtk_distance(peers[0], clap_loader(peers[0], "clap-laion-music", module), *sets)
    hold_to_peer("fadtk-clap-laion-music", ours, theirs, rel=1e-3)


def test_stable_audio_with_the_package_as_our_backend(peers, fused, data, tmp_path):
    module = trained_module(peers[1], fused, fusion=True)
    cases, theirs = material.prompted_cases(data, tmp_path), material.peer_values()["stable-audio"]

    # The package as our backend, which must read prompts with the tokenizer that it is given.
    options = {"checkpoint": saved(module, tmp_path / "fused.pt"), "backend": "laion-clap"}
    ours = our_cosines(cases, recipe="stable-audio", tokenizer=fused, **options)
    assert ours == pytest.approx(theirs, abs=1e-4)
    tiny_models.byte_tokenizer(tiny_models.libraries()).save_pretrained(tmp_path / "bytes")
    other = our_cosines(cases[2:3], recipe="stable-audio", tokenizer=tmp_path / "bytes", **options)
    assert other != pytest.approx(ours[2:3], abs=0.01)
