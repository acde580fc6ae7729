"""Shorter precisions, and the devices of a model's process. Nothing here downloads but Whisper."""

import json
from dataclasses import dataclass

import numpy as np
import pytest

from music_eval import Measure, Metric, Scorer, SharedModel, TorchModel, evaluate
from music_eval.models.checkpoints import find_checkpoint
from music_eval.models.precision import computing_in, lower_weights
from music_eval.models.runtime import FIRST_GPU_ONLY
from tests import tiny_models

NOISE = np.random.default_rng(0).normal(0, [[0.1], [0.01], [0.3]], (3, 3 * 48_000))
SIMILARITY = "clap_alignment.track.positive_similarity"


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def clap(torch, tmp_path_factory):
    return str(tiny_models.clap(tmp_path_factory.mktemp("clap"), fused=True))


def test_precision_is_in_the_signature_and_no_cache_mixes_them(clap, tmp_path):
    case, found = {"id": "a", "audio": (NOISE[0], 48_000), "prompt": "jazz"}, {}
    for precision in ("float32", "bfloat16"):
        options = {"*.checkpoint": clap, "*.device": "cpu", "*.precision": precision}
        report = evaluate([case], metrics="clap_alignment", options=options, cache=tmp_path)
        signature = report.head["metrics"]["clap_alignment"]["signature"]
        assert ("precision:bfloat16" in signature) == (precision == "bfloat16")
        found[precision] = report.rows()[0][SIMILARITY]
    assert 0 < abs(found["bfloat16"] - found["float32"]) < 0.02


def test_a_layer_that_hears_samples_keeps_all_their_bits(torch):
    layers = torch.nn.Sequential(torch.nn.Conv1d(1, 4, 3), torch.nn.Conv1d(4, 4, 3))
    samples = torch.rand(1, 1, 50, generator=torch.manual_seed(0))
    exact = layers[0](samples)
    lower_weights(layers, "bfloat16")
    with computing_in("bfloat16", "cpu"):
        assert torch.equal(layers[0](samples), exact)
        assert layers(samples).dtype == torch.bfloat16


def audiobox_scores(torch, folder, device, precision):
    library = pytest.importorskip("audiobox_aesthetics.model.aes")
    from safetensors.torch import save_file

    from music_eval.models.audiobox import AXES

    scales = {axis: {"mean": 5.0, "std": 2.0} for axis in AXES}
    settings = {"proj_num_layer": 2, "target_transform": scales}
    torch.manual_seed(0)
    model = library.AesMultiOutput(**settings).eval()
    for weights in model.layer_weights.values():
        weights.data.normal_()
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(settings))
    clip = NOISE[0].astype(np.float32)
    wave = torch.from_numpy(np.pad(clip, (0, 160_000 - len(clip))))[None, None]
    raw = model({"wav": wave, "mask": (torch.arange(160_000) < len(clip))[None, None]})
    options = {"*.checkpoint": str(folder), "*.device": device, "*.precision": precision}
    paths = [f"audiobox_aesthetics.track_scores.{axis}" for axis in AXES]
    scores = Scorer(paths, options=options)([clip], 16_000)
    assert scores.missing == [{}]
    return scores.values[0], [2 * raw[axis].item() + 5 for axis in AXES]


@pytest.mark.filterwarnings("ignore")
def test_audiobox_in_bfloat16_stays_near_its_own_package(torch, tmp_path):
    ours, theirs = audiobox_scores(torch, tmp_path, "cpu", "bfloat16")
    assert 0 < np.abs(ours - theirs).max() < 0.005


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.02), ("float16", 0.005)]
)
def test_each_precision_on_a_gpu_agrees_with_the_cpu(torch, clap, tmp_path, precision, tolerance):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    exact, found = (
        Scorer(SIMILARITY, options={"*.checkpoint": clap, "*.device": d, "*.precision": p})(
            torch.tensor(NOISE, device=d), 48_000, prompts="jazz"
        ).values
        for d, p in (("cpu", "float32"), ("cuda", precision))
    )
    assert found == pytest.approx(exact, abs=tolerance)
    ours, theirs = audiobox_scores(torch, tmp_path, "cuda", precision)
    assert ours == pytest.approx(theirs, abs=tolerance)


class Indexing:
    def __init__(self, device):
        self.device = device

    def pick(self, places):
        import torch

        if self.device == "sticky" and 99 in places:
            raise RuntimeError("CUDA error: device-side assert triggered")
        device = "cpu" if self.device == "sticky" else self.device
        return torch.arange(5, device=device)[torch.tensor(places, device=device)].tolist()


@dataclass(frozen=True)
class Sticky(SharedModel):
    def recover(self, device):
        raise RuntimeError("the second error, which says nothing")


class Picking(Metric):
    name, needs, reads, measures = "picking", ("seed",), (), (Measure("value"),)

    def __init__(self, model):
        self.model = model

    def measure(self, case):
        return {"value": self.model.run("pick", [case.seed])[0]}


@pytest.mark.parametrize("device", ["sticky", "cuda"])
def test_an_error_that_breaks_the_gpu_is_named_and_fails_only_its_case(torch, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    model = (Sticky if device == "sticky" else TorchModel)(Indexing, device=device)
    cases = [{"id": str(seed), "audio": (NOISE[0], 48_000), "seed": seed} for seed in (99, 3)]
    broken, sound = evaluate(cases, metrics=[Picking(model)], jobs=1).results
    assert "device-side assert" in broken["findings"][0]["message"]
    assert sound["metrics"]["picking"]["value"] == 3


def test_a_dask_cuda_worker_takes_only_its_first_gpu(torch, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setenv(FIRST_GPU_ONLY, "1")
    assert TorchModel(Indexing, device="cuda").find_devices() == ("cuda:0",)
    assert TorchModel(Indexing, device="cuda:1,cuda:2").find_devices() == ("cuda:1", "cuda:2")


def test_a_variant_that_is_never_loaded_is_neither_fetched_nor_hashed(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    save_file = pytest.importorskip("safetensors.numpy").save_file
    save_file({"a": np.ones(2)}, tmp_path / "model.safetensors")
    alone = find_checkpoint(str(tmp_path), None, "lyrics")
    save_file({"a": np.ones(99)}, tmp_path / "model.fp32-00001-of-00002.safetensors")
    asked = []

    def snapshot(name, allow_patterns, **_):
        names = [file.name for file in tmp_path.iterdir()]
        asked.extend(hub.utils.filter_repo_objects(names, allow_patterns=allow_patterns))
        return tmp_path

    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    both = find_checkpoint("owner/two-variants", None, "lyrics")
    assert (both.sha256, both.weights_sha256) == (alone.sha256, alone.weights_sha256)
    assert asked == ["model.safetensors"]
