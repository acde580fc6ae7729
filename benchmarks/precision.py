"""CLAP and Audiobox in each precision, beside a plain float32 loop over the same model.

python benchmarks/precision.py                                   real weights and music, on a CPU
python benchmarks/precision.py --device cuda --random-weights    needs no network and no data

Both sides get the same 10 s clips, already at the model's rate, after a warm-up. A CPU is timed by
the processor time of one thread, and a GPU by the clock.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import torch
from harness import DATA, print_table

from music_eval import open_audio, read_resampled
from music_eval.models import audiobox, clap
from music_eval.models.checkpoints import find_checkpoint
from music_eval.models.runtime import TorchModel, quiet_transformers

transformers = quiet_transformers()
AUDIOBOX_SETTINGS = {
    "proj_num_layer": 5,
    "proj_ln": True,
    "target_transform": {axis: {"mean": 5.0, "std": 1.8} for axis in audiobox.AXES},
}


def random_clap(folder):
    config = transformers.ClapConfig(audio_config={"enable_fusion": True})
    transformers.ClapModel(config).save_pretrained(folder)
    transformers.ClapFeatureExtractor().save_pretrained(folder)


def random_audiobox(folder):
    from audiobox_aesthetics.model.aes import AesMultiOutput
    from safetensors.torch import save_file

    folder.mkdir()
    state = AesMultiOutput(**AUDIOBOX_SETTINGS).state_dict()
    save_file({name: own.contiguous() for name, own in state.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(AUDIOBOX_SETTINGS))


def our_clap(checkpoint, precision, device):
    model = clap.TransformersClap(checkpoint, None, device)
    model.lower_precision(precision)
    return model


def plain_clap(folder, device):
    model = transformers.ClapModel.from_pretrained(folder).to(device).eval()
    extractor = transformers.ClapFeatureExtractor.from_pretrained(folder)

    def embed(clip):
        inputs = extractor([clip], sampling_rate=clap.RATE_HZ, return_tensors="pt").to(device)
        inputs["is_longer"][:] = False  # the extractor marks one clip of every batch as long
        found = model.get_audio_features(**inputs)
        return getattr(found, "pooler_output", found)[0].cpu().numpy()

    return embed


def plain_audiobox(folder, device):
    from audiobox_aesthetics.model.aes import AesMultiOutput

    model = AesMultiOutput.from_pretrained(str(folder)).to(device).eval()

    def score(clip):
        raw = model({"wav": torch.from_numpy(clip)[None, None].to(device)})
        scales = model.target_transform
        return [raw[a].item() * scales[a]["std"] + scales[a]["mean"] for a in audiobox.AXES]

    return score


def made_up_clips(count, rate):
    draws, times = np.random.default_rng(0), np.arange(10 * rate, dtype=np.float32) / rate
    for _ in range(count):
        chord = sum(np.sin(2 * np.pi * float(hz) * times) for hz in draws.uniform(60, 2000, 3))
        noise = draws.standard_normal(len(times), np.float32) / 20
        yield ((chord / 8 + noise) * np.exp(-4 * (times * draws.uniform(1, 4) % 1))).astype("f4")


def real_clips(count, rate):
    files = sorted([*DATA.glob("music/*.ogg"), *DATA.glob("generated/*.wav")])
    long = [audio for audio in map(open_audio, files) if audio.duration_seconds >= 10]
    for at in np.linspace(0, len(long) - 1, count).astype(int):
        yield np.array(read_resampled(long[at], rate, 0, 10 * rate, mono=True)[0], np.float32)


def timed(run, clips, device):
    """Return the outputs, and the milliseconds for one clip."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    run(clips[: 1 if device == "cpu" else 16])
    start = clock()
    outputs = np.array(run(clips))
    return outputs, 1000 * (clock() - start) / len(clips)


MODELS = {
    "CLAP": ("laion/clap-htsat-fused", clap.RATE_HZ, random_clap, our_clap, "audio", plain_clap),
    "Audiobox": (
        *("facebook/audiobox-aesthetics", audiobox.RATE_HZ, random_audiobox),
        *(audiobox.Audiobox, "scores", plain_audiobox),
    ),
}


def rows(name, asked, scratch):
    source, rate, randomise, load, method, plain = MODELS[name]
    on_cpu = asked.device == "cpu"
    if asked.random_weights:
        torch.manual_seed(0)
        randomise(source := scratch / name)
    checkpoint = find_checkpoint(str(source), None, "clap")
    count = asked.clips or (8 if on_cpu else 256)
    clips = list((made_up_clips if asked.random_weights else real_clips)(count, rate))
    one = plain(checkpoint.path, asked.device)
    with torch.no_grad():
        truth, plain_ms = timed(lambda some: list(map(one, some)), clips, asked.device)
    for precision in asked.precisions or ("float32", "bfloat16", *([] if on_cpu else ["float16"])):
        model = TorchModel(load, (checkpoint, precision), asked.device, asked.batch_size)
        found, ms = timed(lambda some, model=model: model.run(method, some), clips, asked.device)
        # No cosine with any text can move further than the unit vector does.
        moved = np.linalg.norm(found - truth, axis=1) if name == "CLAP" else abs(found - truth)
        what = "the unit vector" if name == "CLAP" else "a score"
        result = (
            f"{ms:.1f} ms a clip against {plain_ms:.1f} ms: {plain_ms / ms:.2f}×; "
            f"{what} moves by up to {moved.max():.2g}"
        )
        target = 0 if precision == "float32" else 2 if on_cpu else 3
        verdict = (f"≥ {target}×", plain_ms / ms >= target) if target else ("", None)
        yield f"{name}, {precision}", result, *verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--clips", type=int)
    parser.add_argument("--batch-size", type=int, default=0)
    parser.add_argument("--models", nargs="+", default=list(MODELS))
    parser.add_argument("--precisions", nargs="+")
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    if asked.device == "cpu":
        torch.set_num_threads(1)
    else:
        print(torch.cuda.get_device_name() if "cuda" in asked.device else asked.device)
    with tempfile.TemporaryDirectory() as scratch:
        print_table(row for name in asked.models for row in rows(name, asked, Path(scratch)))


if __name__ == "__main__":
    main()
