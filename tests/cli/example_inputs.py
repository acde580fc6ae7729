"""The files that the examples in ``--help`` name, made in the working folder, by command."""

import csv
import json
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest

import music_eval
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from tests import tiny_models
from tests.conftest import ROOT
from tests.signals import melody

RATE = 16_000
QUESTIONS = [
    {"id": f"q{n}", "track_id": n, "task": task, "question": "At 0:01?", "answer": "0:01"}
    for n, task in enumerate(("TSG", "TAD"))
]


def make_data(job, script="generate.py"):
    runpy.run_path(str(ROOT / "examples" / script))[job](Path("data"))


def copy(source, *targets):
    for target in targets:
        shutil.copytree(source, target)


def clips(*folders, name="{}.wav"):
    """Write five clips into each folder, and a manifest of them beside it."""
    for offset, folder in enumerate(folders):
        rows = []
        for number in range(5):
            path = f"{folder}/{name.format(number)}"
            write_wave(path, melody(1, RATE, number) * (1 - offset / 10), RATE)
            labels = {"genre": "folk", "system": folder}
            rows.append(
                {"id": str(number), "audio": path, "prompt": f"tune {number}", "labels": labels}
            )
        write_records(f"{folder}.jsonl", rows)


def reports(source, *names, **keywords):
    for name in names:
        music_eval.evaluate(source, output=name, **keywords)


def tiny_clap(command, *metrics):
    """Have the project file name a random model, so that nothing is downloaded."""
    tiny_models.clap(Path("clap").absolute())
    lines = [f'"{metric}.checkpoint" = "./clap"' for metric in metrics]
    Path("music-eval.toml").write_text("\n".join([f"[{command}.set]", *lines]))


def parquet(*names):
    for name in names:
        pytest.importorskip("pandas").DataFrame(QUESTIONS).to_parquet(name)


def init_manifest():
    pytest.importorskip("mir_eval")
    clips("out/v1", "out/v2")
    clips("out", name="{}_seed1.wav")
    Path("prompts.csv").write_text("id,prompt\n" + "".join(f"{n},tune\n" for n in range(5)))
    for folder in ("estimates", "annotations"):
        Path(folder).mkdir()
        np.savetxt(f"{folder}/song.txt", np.arange(40) / 2)


def init_gates():
    clips("outputs")


def evaluate():
    clips("outputs", "served", "offline", "real", "manifest")
    tiny_clap("evaluate", "clap_alignment", "distributions")


def score_transcription():
    make_data("notes")
    copy("data/truth", "truth")
    copy("data/base", "out/a", "out/b", "set")
    for system in ("ref", "base"):
        shutil.copy("truth/piece0.csv", f"set/tune_{system}.csv")


def score_separation():
    stems = {"vocals": melody(2, RATE, 1), "other": melody(2, RATE, 2)}
    for folder in ("musdb18hq/test", "musdb18/test", "out/a", "out/b", "separated/htdemucs"):
        for name, samples in stems.items():
            bleed = 0 if folder.startswith("musdb") else 0.1 * sum(stems.values())
            write_wave(f"{folder}/song/{name}.wav", samples + bleed, RATE)


def run_qa():
    clips("audio")
    music_eval.prepare_qa(QUESTIONS, audio_root="audio", output="prompts.jsonl")
    tiny_models.qwen_omni_thinker(Path("Qwen/Qwen2.5-Omni-7B"))


def score_qa():
    clips("audio")
    music_eval.prepare_qa(QUESTIONS, audio_root="audio", output="prompts.jsonl")
    music_eval.run_qa(
        "prompts.jsonl", lambda _: "0:01", output="replies.jsonl", official="predictions.json"
    )
    parquet("table.parquet")
    tiny_clap("score-qa", "qa_clapscore")


def prepare_qa():
    make_data("questions")
    shutil.copytree("data/audio", "data", dirs_exist_ok=True)
    shutil.copy("data/table.csv", "muchomusic.csv")
    clips("audio")
    parquet("mustbench.parquet")
    row = {"id": "a", "audio_id": "./audio/0.wav", "question": "Which?", "task": "music"}
    Path("mmau-test-mini.json").write_text(
        json.dumps([{**row, "choices": ["x", "y"], "answer": "x"}])
    )


def collect_qa_audio():
    parquet("table.parquet")
    clips("mtg", name="{}.mp3")
    Path("slakh").mkdir()


def calibrate_charts():
    make_data("charts")
    copy("data/human", "human")
    copy("data/generated", "generated")


def merge_reports():
    clips("outputs")
    for number in (1, 2, 3):
        reports("outputs", f"shard-{number}", shard=(number, 3))


def compare_runs():
    clips("outputs")
    reports("outputs.jsonl", "main-report", "pr-report")


def tabulate_runs():
    clips("old", "new")
    reports("old", "old-report")
    reports("new", "new-report")
    music_eval.build_manifest({"old": "old", "new": "new"}, output="both.jsonl")
    reports("both.jsonl", "report")


def embed():
    clips("songs", "outputs")
    tiny_clap("embed", "clap")


def compare_distributions():
    vectors, model = np.random.default_rng(0).normal(size=(40, 3)), "clap-laion-music"
    rows = [
        {"id": str(n), "system": ("real", "model")[n % 2], "embedding": vector.tolist()}
        for n, vector in enumerate(vectors)
    ]
    write_records(
        "embeddings.jsonl", [{**r, "embedding_model": "m", "checkpoint": "c"} for r in rows]
    )
    np.savez("fma_pop.npz", **{f"{model}.mu": np.zeros(3), f"{model}.cov": np.eye(3)})
    Path(f"outputs/embeddings/{model}").mkdir(parents=True)
    for number, part in enumerate(np.split(vectors, 5)):
        np.save(f"outputs/embeddings/{model}/{number}.npy", part)


class Levels(music_eval.Encoder):
    """Stands in for the encoders whose weights `check-recipe` would fetch."""

    name, version = "fadtk-vggish", "1"
    checkpoint = music_eval.Option(None, "it has no weights")

    def embed(self, clips):
        return [[clip.mean(), clip.std()] for clip in clips]


class MusicLevels(Levels):
    name = "fadtk-clap-laion-music"


def check_recipe():
    for number in range(23):
        write_wave(f"fadtk/test/samples/{number}.opus", melody(1, RATE, number), RATE)
    Path("music.pt").write_bytes(b"weights that the stand-in never opens")
    Path("fadtk/stats").mkdir()
    parts = {"mu": np.zeros(2), "cov": np.eye(2)}
    models = ("vggish", "clap-laion-music")
    np.savez("fadtk/stats/fma_pop.npz", **{f"{m}.{k}": parts[k] for m in models for k in parts})


def init_suite():
    shutil.copy(next((ROOT / "src").rglob("generative-music-v1.json")), "my-prompts.json")


def init_listening_study():
    clips("old", "new")
    for system in ("int8", "int4"):
        rows = [{"id": "a", "audio": "new/0.wav", "reference": "old/0.wav"}]
        write_records(f"{system}.jsonl", rows)


def serve_listening_study():
    clips("old", "new")
    music_eval.init_listening_study({"old": "old.jsonl", "new": "new.jsonl"}, output="study")


def analyze_listening_study():
    serve_listening_study()
    simulate = [sys.executable, ROOT / "examples/simulate_raters.py", "study.organizer.json"]
    subprocess.run([*simulate, "downloads"], check=True)
    shutil.copytree("downloads", "study/responses", dirs_exist_ok=True)
    reports("old.jsonl", "report-a")
    reports("new.jsonl", "report-b")
    with open("mushra.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            [("name", "trial_id", "rating_stimulus", "rating_score")]
            + [(rater, item, f"C{n}", 50 + n + rater) for rater, item, n in np.ndindex(3, 3, 2)]
        )


def audit_metrics():
    write_wave("songs/a.wav", melody(3, RATE), RATE)
    write_records("manifest.jsonl", [{"id": "a", "audio": "songs/a.wav"}])


def prepare_fidelity_perturbations():
    for seed, name in enumerate("ab"):
        write_wave(f"{name}.wav", melody(1, RATE, seed), RATE)


def analyze_metric_ordering():
    prepare_fidelity_perturbations()
    music_eval.prepare_fidelity_perturbations(["a.wav", "b.wav"], output="ladder")
    reports("ladder/manifest.jsonl", "ladder-report", metrics="pairwise")
    row = {"condition": "noise", "metric": "m", "expected_direction": "increase"}
    write_records("scores.jsonl", [{**row, "id": str(n), "level": n, "score": n} for n in range(3)])


def index_audio():
    clips("training")
    Path("shards").mkdir()
    for number in range(4):
        with tarfile.open(f"shards/train-{number:03}.tar", "w") as shard:
            shard.add(f"training/{number}.wav")
    for part in (1, 2):
        music_eval.index_audio("training", output=f"part-{part}.index", shard=(part, 2))


def generate():
    write_wave("take.wav", melody(1), 24_000)
    write_records("suite.jsonl", [{"id": "a", "prompt": "a tune"}])
    Path("prompts.csv").write_text("id,prompt\na,a tune\n")
    Path("infer.py").write_text("import shutil, sys; shutil.copy('take.wav', sys.argv[-1])")
    Path("my_model.py").write_text(
        "from tests.signals import RATE, melody\n"
        "def generate(prompt, seed): return melody(1, seed=seed), RATE"
    )
