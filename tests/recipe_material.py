"""The clips and weights on which the recipes are held to their peers.

The tests in tests/extras run the peers on these, and check the values in recipe_peers.json. The
regular tests hold us to those values where no peer can be installed.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest

from music_eval import evaluate, open_audio
from music_eval.dsp.resample import read_resampled
from music_eval.models.laion_layout import _renamed

PEER_VALUES = Path(__file__).with_name("recipe_peers.json")
# File → (rate to store it at, seconds, prompt). The rates and lengths meet each recipe's branches.
MUSIC = {
    "jazz-vibe-ace.ogg": (44_100, 12.3, "a vibraphone over jazz drums"),
    "song-hot-32k.mp3": (32_000, 10.0, "a loud pop song"),
    "solo-trumpet.ogg": (48_000, 3.7, "a solo trumpet"),
    "strings-hungarian-dance-22k.ogg": (22_050, 6.0, "strings " * 90),
}


def peer_values():
    return json.loads(PEER_VALUES.read_text())


def hold_to_peer(name, ours, theirs, **tolerance):
    """Compare us with the peer, and the peer with its stored value. The figures show with -s."""
    print(
        f"\n{name}: largest difference {np.abs(np.subtract(ours, theirs)).max():.1e} from {theirs}"
    )
    assert ours == pytest.approx(theirs, **tolerance)
    if name in peer_values():
        assert peer_values()[name] == pytest.approx(theirs, **tolerance)


def write_clip(path, samples, rate):
    import soundfile

    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.transpose(samples), rate, subtype="FLOAT")
    return path


def excerpt(data, name, rate, start, seconds):
    span = round(start * rate), round((start + seconds) * rate)
    return read_resampled(open_audio(data / "music" / name), rate, *span)


def prompted_cases(data, folder):
    return [
        {
            "id": name,
            "audio": write_clip(
                folder / f"{name}.wav", excerpt(data, name, rate, 1, seconds), rate
            ),
            "prompt": prompt.strip(),
        }
        for name, (rate, seconds, prompt) in MUSIC.items()
    ]


def two_sets(data, folder, longest_seconds=2.5):
    """Write five clean clips, and five with noise that clip; return their folders."""
    # Each has at least two frames: on a clip of one, fadtk gets a covariance of NaN and hangs.
    noise = np.random.default_rng(0)
    names = [*MUSIC, "country.mp3"]
    rates = [*(rate for rate, _, _ in MUSIC.values()), 16_000]
    for name, rate, seconds in zip(names, rates, (longest_seconds, 2, 2, 2, 2), strict=True):
        write_clip(folder / "clean" / f"{name}.wav", excerpt(data, name, rate, 0, seconds), rate)
        later = 2 * excerpt(data, name, rate, 1, seconds)
        later += noise.normal(0, 0.02, later.shape)
        write_clip(folder / "noisy" / f"{name}.wav", later, rate)
    return folder / "clean", folder / "noisy"


def seeded(shapes, gain=2.0):
    """Return tensors that depend only on their names, scaled so that signals pass the layers."""
    import torch

    state = {}
    for name, shape in shapes.items():
        draws = np.random.default_rng(zlib.crc32(name.encode())).random(tuple(shape), np.float32)
        spread = np.sqrt(12 * gain / np.prod(shape[1:])) if len(shape) > 1 else 0.1
        state[name] = torch.from_numpy((draws - 0.5) * np.float32(spread))
    return state


def seeded_vggish(path):
    import torch

    from music_eval.models.vggish import network

    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in network().state_dict().items()}
    torch.save(seeded(shapes), path, _use_new_zipfile_serialization=False)  # as the real file is
    return path


def without_fusion(fused, folder):
    """Return the fused CLAP's trained weights as an unfused model, the kind that fadtk uses."""
    folder.mkdir()
    for file in fused.iterdir():
        if file.name != "config.json":
            (folder / file.name).symlink_to(file)
    config = json.loads((fused / "config.json").read_text())
    config["audio_config"].update(enable_fusion=False, fusion_type=None)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def our_distance(encoder, checkpoint, reference, candidate):
    options = {"encoder": encoder, "checkpoint": str(checkpoint), "distances": "fad"}
    report = evaluate(
        candidate,
        metrics="distributions",
        reference_set=reference,
        options={f"distributions.{name}": value for name, value in options.items()},
    )
    assert report.passed, [result["findings"] for result in report.results]
    return report.set_measures["distributions.frechet_embedding_distance"]["value"]


def our_cosines(cases, **options):
    chosen = {f"clap_alignment.{name}": value for name, value in options.items()}
    report = evaluate(cases, metrics="clap_alignment", options=chosen)
    assert report.passed, [result["findings"] for result in report.results]
    return [r["metrics"]["clap_alignment"]["track"]["positive_similarity"] for r in report.results]


def trained_module(package, folder, *, fusion):
    """Return LAION's own model with the trained weights of a Transformers folder."""
    from safetensors.torch import load_file

    module, trained = package.CLAP_Module(fusion, "cpu"), load_file(folder / "model.safetensors")
    for name, view in _renamed(module.model.state_dict()).items():
        view.copy_(trained[name])
    return module.eval()


def keep_offline(patch, fused):
    """Give LAION's package a tokenizer and an untrained RoBERTa, which it would download."""
    import transformers

    tokenizer = transformers.RobertaTokenizer.from_pretrained(fused)
    roberta = transformers.RobertaConfig(
        vocab_size=50265, max_position_embeddings=514, type_vocab_size=1, layer_norm_eps=1e-5
    )
    for name in ("BertTokenizer", "RobertaTokenizer", "BartTokenizer"):
        patch.setattr(getattr(transformers, name), "from_pretrained", lambda *_: tokenizer)
    model = transformers.RobertaModel
    patch.setattr(model, "from_pretrained", lambda *_: model(roberta))


def levelled(wave, rate):
    """Return a tensor of channels as MusicGen's solver hands it to its metrics."""
    import torchaudio

    gain_db = -14 - torchaudio.functional.loudness(wave, rate)
    return (wave * 10 ** (gain_db / 20)).clamp(-1, 1)
