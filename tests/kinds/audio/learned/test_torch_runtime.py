"""What the runtime asks of torch: its precision, its devices, and CLAP's passes and batches."""

import subprocess
import sys

import numpy as np
import pytest

from music_eval import (
    LearnedMetric,
    Measure,
    MusicEvalError,
    TorchModel,
    choose_device,
    evaluate,
    load_report,
    run_on_windows,
)
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.learned.clap_alignment import ClapAlignment
from music_eval.kinds.audio.sets.encoders import ClapEncoder
from music_eval.models.clap import Clap, TransformersClap
from tests import tiny_models

NOISE = np.random.default_rng(0).normal(0, 0.1, 25 * 48_000).astype(np.float32)
# In a process of its own, since torch never forgets that its newer switches were used.
PRECISION = """
import torch
from music_eval import inference

b = torch.backends
newer = hasattr(b, "fp32_precision")
switches = [b.cuda.matmul, b.cudnn.conv, b.cudnn.rnn, b.mkldnn.matmul] if newer else []

def check():
    before = [switch.fp32_precision for switch in switches]
    with torch.autocast("cpu", torch.bfloat16):
        with inference(1):
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
            assert {switch.fp32_precision for switch in switches} <= {"ieee", "none"}
            assert b.cudnn.deterministic
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.bfloat16
    assert [switch.fp32_precision for switch in switches] == before
    assert not b.cudnn.deterministic

torch.set_float32_matmul_precision("high")
check()
with inference(1):
    assert not b.cuda.matmul.allow_tf32 and not b.cudnn.allow_tf32
assert torch.get_float32_matmul_precision() == "high" and b.cudnn.allow_tf32
if newer:
    b.cudnn.conv.fp32_precision = "ieee"
    b.mkldnn.matmul.fp32_precision = "bf16"
    check()
    b.fp32_precision = "tf32"
    check()
"""


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="module")
def clap(tmp_path_factory):
    return str(tiny_models.clap(tmp_path_factory.mktemp("clap"), fused=True))


def test_inference_overrides_a_callers_precision_and_restores_it(torch):
    done = subprocess.run([sys.executable, "-c", PRECISION], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        ("cuda", ("cuda:0", "cuda:1", "cuda:2")),
        ("auto", ("cuda:0", "cuda:1", "cuda:2")),
        ("cuda:2, cuda:0", ("cuda:2", "cuda:0")),
        ("cpu", ("cpu",)),
    ],
)
def test_cuda_is_every_visible_gpu_and_a_list_chooses(torch, monkeypatch, device, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    assert TorchModel(print, device=device).devices() == expected
    with pytest.raises(MusicEvalError, match='"cuda:3" does not work here: torch sees 3 GPU'):
        TorchModel(print, device="cuda:0,cuda:3").devices()
    with pytest.raises(MusicEvalError, match="a list such as cuda:0,cuda:2"):
        TorchModel(print, device="0,1").devices()


def test_torchs_errors_for_memory_are_told_from_others(torch):
    model = TorchModel(print)
    with pytest.raises(RuntimeError, match="allocate") as refusal:
        torch.empty(1 << 60, dtype=torch.uint8)
    assert model.is_out_of_memory(refusal.value)
    assert model.is_out_of_memory(torch.OutOfMemoryError("CUDA out of memory. Tried to allocate"))
    assert not model.is_out_of_memory(RuntimeError("size mismatch"))


def test_a_plugin_that_loads_its_own_model_runs(torch, tmp_path):
    class Released(LearnedMetric):
        name, rate_hz, measures = "released", 8000, (Measure("level"),)

        def measure(self, case):
            assert choose_device(self.device) == "cpu"
            windows = run_on_windows(case.load("audio"), lambda own: list(map(np.mean, own)), 8000)
            return {"level": windows.mean(windows.outputs)}

    (tmp_path / "model.pt").write_bytes(b"weights")
    options = {"released.checkpoint": tmp_path / "model.pt", "released.device": "cpu,cpu"}
    (result,) = evaluate(
        (np.tile([0.25, 0.75], 4000), 8000), metrics=[Released], options=options
    ).results
    assert result["metrics"]["released"]["level"] == 0.5


def case(number, *negatives):
    sound = NOISE[number * 48_000 :][: 12 * 48_000] * (1 + number), 48_000
    return {"id": str(number), "audio": sound, "prompt": "jazz", "negative_prompts": negatives}


def test_one_pass_serves_the_score_the_encoder_and_a_new_negative_prompt(
    clap, monkeypatch, tmp_path
):
    seen = []

    def counted(method):
        def call(self, items):
            seen.extend(item if isinstance(item, str) else len(item) for item in items)
            return method(self, items)

        return call

    for name in ("audio", "texts"):
        monkeypatch.setattr(TransformersClap, name, counted(getattr(TransformersClap, name)))
    monkeypatch.setattr(Clap, "refuse_collapse", lambda self: None)
    run = {"metrics": [ClapAlignment, ClapEncoder], "options": {"*.checkpoint": clap}}
    assert evaluate([case(0, "rock"), case(1, "rock")], cache=tmp_path, **run).passed
    assert seen == ["jazz", "rock", 480_000, 96_000, 480_000, 96_000]
    seen.clear()
    cases = [case(0, "rock", "polka"), case(1, "polka")]
    again = evaluate(cases, cache=tmp_path, **run)
    assert seen == ["polka"]
    assert again.results == evaluate(cases, **run).results


def test_a_vector_does_not_depend_on_its_batch_mates(clap):
    clips = [NOISE[:100_000], NOISE, NOISE[:480_000], NOISE[5:700_000], NOISE[:480_100]]
    texts = ["jazz", "a much longer description of some music"]
    alone, together = (
        ClapAlignment().with_options(checkpoint=clap, batch_size=size).model() for size in (1, 8)
    )
    for method, items in (("audio", clips), ("whole_clips", clips), ("texts", texts)):
        np.testing.assert_allclose(together.run(method, items), alone.run(method, items), atol=1e-5)


def test_workers_give_the_same_bytes_and_never_import_torch(clap, cli, tmp_path):
    rows = [{**case(number, "rock"), "audio": f"{number}.wav"} for number in range(3)]
    for number in range(3):
        write_wave(tmp_path / f"{number}.wav", *case(number)["audio"])
    write_records(tmp_path / "m.jsonl", rows)
    flags = ("--metrics", "clap_alignment", "--set", f"clap_alignment.checkpoint={clap}")
    done = cli(
        *("evaluate", "m.jsonl", *flags, "--jobs", "2", "--device", "cpu", "--output", "out"),
        env={"PYTHONPROFILEIMPORTTIME": "1"},
    )
    assert done.returncode == 0, done.stdout
    assert sum(line.endswith(" torch") for line in done.stderr.splitlines()) == 1
    options = {"*.checkpoint": clap, "*.device": "cpu"}
    here = evaluate(tmp_path / "m.jsonl", metrics="clap_alignment", options=options)
    assert load_report(tmp_path / "out").results == list(here.results)


def test_batches_on_every_gpu_agree_with_the_cpu(torch, clap):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    cases, found = [case(number, "rock") for number in range(12)], []
    for device in ("cpu", "cuda"):
        options = {"*.checkpoint": clap, "*.device": device}
        results = evaluate(cases, metrics="clap_alignment", options=options, jobs=4).results
        found.append([r["metrics"]["clap_alignment"]["track"]["margin"] for r in results])
    assert found[1] == pytest.approx(found[0], abs=1e-4)
