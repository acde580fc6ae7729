"""From audio files to the number: `passt_kl` against the recipes run on hear21passt's models."""

from music_eval import evaluate
from tests import recipe_material as material

RATE = 32_000


def random_model(conflicting, monkeypatch, module, path):
    """Return one of the package's ready-made models with random weights, and save those."""
    package = conflicting(module)
    import torch

    build = package.get_model_passt
    monkeypatch.setattr(package, "get_model_passt", lambda **k: build(pretrained=False, **k))
    torch.manual_seed(0)
    model = package.get_basic_model(mode="logits").eval().requires_grad_(False)
    model.net.head[1].weight.mul_(10)  # or every clip would get nearly the same labels
    torch.save(model.net.state_dict(), path)
    return model


def ours(recipe, checkpoint, generated, reference):
    options = {"passt_kl.recipe": recipe, "passt_kl.checkpoint": checkpoint}
    case = {"id": "a", "audio": generated, "reference": reference}
    (result,) = evaluate([case], metrics="passt_kl", options=options).results
    assert result["status"] == "pass", result["findings"]
    return result["metrics"]["passt_kl"]


def clips(data, folder, seconds, other_seconds):
    one = material.excerpt(data, "song-hot-32k.mp3", 48_000, 0, seconds)
    other = material.excerpt(data, "jazz-vibe-ace.ogg", 44_100, 0, other_seconds)
    return (
        material.write_clip(folder / "generated.wav", one, 48_000),
        material.write_clip(folder / "reference.wav", other, 44_100),
    )


def test_audiocraft(conflicting, monkeypatch, data, tmp_path):
    model = random_model(conflicting, monkeypatch, "hear21passt.base20sec", tmp_path / "20.pt")
    import soundfile
    import torch

    def labels(path):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        wave = torch.from_numpy(samples.T)
        wave = material.levelled(wave, rate) if path == generated else wave
        wave = conflicting("julius").resample_frac(wave, rate, RATE).mean(0)
        parts = [part for part in wave.split(20 * RATE) if len(part) > 0.15 * RATE]
        return torch.cat([model(part[None]).softmax(-1) for part in parts])

    generated, reference = clips(data, tmp_path, 20.2, 20.2)
    each = torch.nn.functional.kl_div(
        (labels(generated) + 1e-6).log(), labels(reference), reduction="none"
    ).sum(-1)
    found = ours("audiocraft", tmp_path / "20.pt", generated, reference)
    assert len(each) == 2
    material.hold_to_peer("KL", found["kl_reference_generated"], float(each.mean()), abs=1e-4)


def test_stable_audio(conflicting, monkeypatch, data, tmp_path):
    model = random_model(conflicting, monkeypatch, "hear21passt.base", tmp_path / "10.pt")
    import librosa
    import pyloudnorm
    import torch

    def labels(path, starts):
        samples = pyloudnorm.normalize.peak(librosa.load(path, sr=RATE)[0], -1.0)
        windows = [librosa.util.fix_length(samples[at * RATE :], size=10 * RATE) for at in starts]
        return (
            torch.cat([model(torch.from_numpy(w)[None].float()) for w in windows])
            .mean(0)
            .softmax(0)
        )

    generated, reference = clips(data, tmp_path, 12, 4)
    theirs = torch.nn.functional.kl_div(
        (labels(reference, [0]) + 1e-6).log(), labels(generated, [0, 5]), reduction="sum"
    )
    found = ours("stable-audio", tmp_path / "10.pt", generated, reference)
    material.hold_to_peer("KL", found["kl_generated_reference"], float(theirs), abs=1e-4)
