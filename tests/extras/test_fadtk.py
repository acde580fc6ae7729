"""From audio files to the number: our recipes against fadtk, torchvggish, julius and laion-clap."""

import numpy as np
import pytest

from music_eval.models.laion_layout import _renamed
from tests import recipe_material as material
from tests import tiny_models
from tests.recipe_material import hold_to_peer, our_cosines, our_distance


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
    import transformers

    def load(path, backend):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        return torch.from_numpy(samples.T), rate

    def save(path, samples, rate, encoding, bits_per_sample):
        soundfile.write(path, samples.T.numpy(), rate, subtype=f"PCM_{bits_per_sample}")

    tokenizer = transformers.RobertaTokenizer.from_pretrained(fused)
    roberta = transformers.RobertaConfig(
        vocab_size=50265, max_position_embeddings=514, type_vocab_size=1, layer_norm_eps=1e-5
    )
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr(torchaudio, "load", load)
        patch.setattr(torchaudio, "save", save)
        for name in ("BertTokenizer", "RobertaTokenizer", "BartTokenizer"):
            patch.setattr(getattr(transformers, name), "from_pretrained", lambda *_: tokenizer)
        model = transformers.RobertaModel
        patch.setattr(model, "from_pretrained", lambda *_: model(roberta))
        yield conflicting("fadtk"), conflicting("laion_clap")


def trained_module(package, folder, *, fusion):
    """Return LAION's own model with the trained weights of a Transformers folder."""
    from safetensors.torch import load_file

    module, trained = package.CLAP_Module(fusion, "cpu"), load_file(folder / "model.safetensors")
    for name, view in _renamed(module.model.state_dict()).items():
        view.copy_(trained[name])
    return module.eval()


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


def test_clap_laion_audio_and_audiocraft_on_trained_weights_without_fusion(
    peers, conflicting, fused, data, tmp_path
):
    import soundfile
    import torch

    module = trained_module(peers[1], fused, fusion=False)
    checkpoint, sets = saved(module, tmp_path / "clap.pt"), material.two_sets(data, tmp_path)
    ours = our_distance("fadtk-clap-laion-audio", checkpoint, *sets)
    theirs = fadtk_distance(peers[0], clap_loader(peers[0], "clap-laion-audio", module), *sets)
    hold_to_peer("fadtk-clap-laion-audio", ours, theirs, rel=1e-3)

    def audiocraft(case):
        samples, rate = soundfile.read(case["audio"], dtype="float32", always_2d=True)
        wave = conflicting("julius").resample_frac(torch.from_numpy(samples.T), rate, 48_000)
        np.random.seed(0)  # noqa: NPY002
        sound = module.get_audio_embedding_from_data(wave.mean(0)[None], use_tensor=True)
        text = module.get_text_embedding([case["prompt"]], use_tensor=True)
        return float(torch.cosine_similarity(sound, text))

    cases = material.prompted_cases(data, tmp_path / "prompted")
    ours = our_cosines(cases, recipe="audiocraft", checkpoint=checkpoint, tokenizer=fused)
    hold_to_peer("audiocraft", ours, list(map(audiocraft, cases)), abs=1e-4)


def test_clap_laion_music_on_random_weights(peers, data, tmp_path):
    import torch

    torch.manual_seed(0)
    module = peers[1].CLAP_Module(False, "cpu", amodel="HTSAT-base").eval()
    sets = material.two_sets(data, tmp_path)
    ours = our_distance("fadtk-clap-laion-music", saved(module, tmp_path / "music.pt"), *sets)
    theirs = fadtk_distance(peers[0], clap_loader(peers[0], "clap-laion-music", module), *sets)
    hold_to_peer("fadtk-clap-laion-music", ours, theirs, rel=1e-3)


def test_stable_audio_on_trained_weights(peers, fused, data, tmp_path):
    import librosa
    import pyloudnorm

    module = trained_module(peers[1], fused, fusion=True)

    def stable_audio(case):
        samples = pyloudnorm.normalize.peak(librosa.load(case["audio"], sr=48_000)[0], -1.0)
        np.random.seed(0)  # noqa: NPY002
        sound = module.get_audio_embedding_from_data(samples[None])  # this quantises
        return float(sound[0] @ module.get_text_embedding([case["prompt"]])[0])

    cases = material.prompted_cases(data, tmp_path)
    theirs = list(map(stable_audio, cases))
    hold_to_peer("stable-audio", our_cosines(cases, recipe="stable-audio"), theirs, abs=1e-4)

    # The package as our backend, which must read prompts with the tokenizer that it is given.
    options = {"checkpoint": saved(module, tmp_path / "fused.pt"), "backend": "laion-clap"}
    ours = our_cosines(cases[2:3], recipe="stable-audio", tokenizer=fused, **options)
    assert ours == pytest.approx(theirs[2:3], abs=1e-4)
    tiny_models.byte_tokenizer(tiny_models.libraries()).save_pretrained(tmp_path / "bytes")
    other = our_cosines(cases[2:3], recipe="stable-audio", tokenizer=tmp_path / "bytes", **options)
    assert other != pytest.approx(ours, abs=0.01)
