import json

import numpy as np
import pytest

from music_eval import MusicEvalError, evaluate, open_audio
from music_eval.dsp.resample import read_resampled
from music_eval.io.wav import write_wave
from music_eval.kinds.questions.scoring import score_qa
from music_eval.models.runtime import fixed_draws
from tests import tiny_models
from tests.evidence import codes, measured, result_of

NOISE = np.random.default_rng(0).normal(0, 0.1, 21 * 48_000).astype(np.float32)


@pytest.fixture(scope="module")
def clap(tmp_path_factory):
    return {"checkpoint": str(tiny_models.clap(tmp_path_factory.mktemp("clap")))}


def test_audiobox_with_its_real_weights(data, weights):
    pytest.importorskip("audiobox_aesthetics")
    weights("audiobox_aesthetics")
    expected = json.loads((data / "music/expected-audiobox.json").read_text())
    names = ("solo-trumpet.ogg", "epic-orchestra.ogg")
    report = evaluate([data / "music" / name for name in names], metrics="audiobox_aesthetics")
    for name, result in zip(names, report.results, strict=True):
        found = result["metrics"]["audiobox_aesthetics"]
        assert found["track_scores"] == pytest.approx(expected["clips"][name]["score"], abs=0.002)
        assert found["axis_summary"]["PQ"]["minimum"] == pytest.approx(
            min(w["PQ"] for w in expected["clips"][name]["windows"]), abs=0.002
        )
    provenance = report.head["metrics"]["audiobox_aesthetics"]["provenance"]
    assert (provenance["weights_sha256"], provenance["weights_license"]) == (
        expected["model"]["model_safetensors_sha256"],
        "CC-BY-4.0",
    )


def test_trained_clap_tells_real_clips_apart_and_scores_as_the_library_does(data, weights):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    folder = weights("qa_clapscore")
    captions = {
        "solo-trumpet.ogg": "a solo trumpet",
        "acoustic-guitar.ogg": "an acoustic guitar",
        "epic-orchestra.ogg": "epic cinematic orchestra",
    }
    cases = [
        {
            "id": name,
            "audio": data / "music" / name,
            "prompt": caption,
            "negative_prompts": [*sorted({*captions.values()} - {caption}), "a dog barking"],
        }
        for name, caption in captions.items()
    ]
    options = {"clap_alignment.checkpoint": str(folder)}
    report = evaluate(cases, metrics="clap_alignment", options=options)
    tracks = [result["metrics"]["clap_alignment"]["track"] for result in report.results]
    assert [(track["positive_rank"], track["positive_tied"]) for track in tracks] == [
        (1, False)
    ] * 3

    processor = transformers.ClapProcessor.from_pretrained(folder)
    model = transformers.ClapModel.from_pretrained(folder)

    def library_similarity(clip, text):
        with torch.no_grad(), fixed_draws():
            sound = processor.feature_extractor([clip], sampling_rate=48_000, return_tensors="pt")
            # Left alone, the extractor flags a clip as longer than 10 s even when none is.
            sound["is_longer"] = torch.tensor([[len(clip) > 480_000]])
            output = model(**sound, **processor.tokenizer([text], return_tensors="pt"))
        return pytest.approx(float(output.audio_embeds[0] @ output.text_embeds[0]), abs=1e-4)

    for case, track in zip(cases[:2], tracks, strict=False):  # these two fit one window
        clip = read_resampled(open_audio(case["audio"]), 48_000, mono=True)[0]
        assert track["positive_similarity"] == library_similarity(clip, case["prompt"])

    song, said = data / "music/jazz-vibe-ace.ogg", "A vibraphone plays over jazz drums."
    question = {"task": "TAD", "text": "What happens at 0:30?", "answer": "Nothing."}
    ours = measured("qa_clapscore", question=question, response=said, audio=song)["clapscore"]
    clip = read_resampled(open_audio(song), 48_000, 20 * 48_000, 40 * 48_000, mono=True)[0]
    assert ours == library_similarity(clip, said)


def test_cuda_agrees_with_the_cpu(clap):
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a GPU")
    cpu, cuda = (
        measured("clap_alignment", {**clap, "device": d}, audio=(NOISE, 48_000), prompt="jazz")
        for d in ("cpu", "cuda")
    )
    assert cuda["track.positive_similarity"] == pytest.approx(
        cpu["track.positive_similarity"], abs=1e-3
    )


def test_clap_equals_the_library_and_repeats(clap):
    import torch
    import transformers

    fields = {
        "audio": (NOISE, 48_000),
        "prompt": " jazz ",
        "negative_prompts": ["rock music", "folk"],
    }
    found = measured("clap_alignment", clap, **fields)
    model = transformers.ClapModel.from_pretrained(clap["checkpoint"])
    sound = transformers.ClapFeatureExtractor()(
        [NOISE[:480_000]], sampling_rate=48_000, truncation="rand_trunc", return_tensors="pt"
    )
    text = transformers.AutoTokenizer.from_pretrained(clap["checkpoint"])(
        ["jazz"], return_tensors="pt"
    )
    with torch.no_grad():
        output = model(**text, **sound)
    cosines = [window["positive_similarity"] for window in found["windows"]]
    assert cosines[0] == pytest.approx(
        float(output.audio_embeds[0] @ output.text_embeds[0]), abs=1e-5
    )
    assert found["track.positive_similarity"] == pytest.approx(
        np.average(cosines, weights=[10, 10, 1])
    )
    assert found["summary.positive_similarity.minimum"] == min(cosines[:2])
    negatives = [row["similarity"] for row in found["track.negative_similarities"]]
    assert found["track.margin"] == found["track.positive_similarity"] - max(negatives)
    assert measured("clap_alignment", clap, **fields) == found
    assert measured("clap_alignment", {**clap, "batch_size": 3}, **fields)[
        "track.margin"
    ] == pytest.approx(found["track.margin"], abs=1e-5)


def test_ties_silence_short_tails_and_cut_prompts_are_flagged(clap):
    prompt, sound = "la" * 50, np.concatenate([np.zeros(480_000), NOISE[:500_000]])
    result = result_of(
        "clap_alignment",
        clap,
        audio=(sound, 48_000),
        prompt=prompt,
        negative_prompts=[prompt + "!"],
    )
    assert set(codes(result)) == {"silent_window", "text_cut"}
    assert [notice["code"] for notice in result["notices"]] == ["short_window"]
    track = result["metrics"]["clap_alignment"]["track"]
    assert (track["positive_tied"], track["positive_top1"]) == (True, False)
    assert (
        result_of("clap_alignment", clap, audio=(np.zeros(48_000), 48_000), prompt="jazz")["status"]
        == "fail"
    )


def test_a_silent_ending_draws_no_warning_but_a_very_short_clip_does(clap):
    ending = np.concatenate([NOISE[:480_000], np.zeros(150_000)])
    result = result_of("clap_alignment", clap, audio=(ending, 48_000), prompt="jazz")
    assert codes(result) == []
    assert [notice["code"] for notice in result["notices"]] == ["silent_window"]
    brief = result_of("clap_alignment", clap, audio=(NOISE[:48_000], 48_000), prompt="jazz")
    assert codes(brief) == ["short_window"]


def test_bad_checkpoints_are_refused(tmp_path):
    folder = tiny_models.clap(tmp_path / "model", collapsed=True)
    from safetensors.torch import load_file, save_file

    def message(folder):
        return result_of(
            "clap_alignment", {"checkpoint": str(folder)}, audio=(NOISE, 48_000), prompt="jazz"
        )["findings"][0]["message"]

    assert "one direction" in message(folder)
    state = load_file(folder / "model.safetensors")
    save_file(
        {k: v for k, v in state.items() if "text_projection" not in k},
        folder / "model.safetensors",
        {"format": "pt"},
    )
    assert "lacks weights" in message(folder)
    with pytest.raises(MusicEvalError, match="no such checkpoint"):
        message(tmp_path / "mistyped")


def test_a_pt_file_that_would_run_code_is_not_unpickled(clap, tmp_path):
    import torch

    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": Planted()}, tmp_path / "clap.pt")
    options = {"checkpoint": str(tmp_path / "clap.pt"), "tokenizer": clap["checkpoint"]}
    assert (
        "trust_pickle"
        in result_of("clap_alignment", options, audio=(NOISE, 48_000), prompt="x")["findings"][0][
            "message"
        ]
    )
    assert not (tmp_path / "ran").exists()


def test_clapscore_repeats_on_a_fused_model(tmp_path):
    options = {"qa_clapscore.checkpoint": str(tiny_models.clap(tmp_path / "fused", fused=True))}
    write_wave(tmp_path / "7.wav", NOISE, 48_000)
    row = {
        "task": "TAD",
        "track_id": "7",
        "question": "Describe the change at 0:15.",
        "answer": "Drums enter.",
    }
    rows = [{**row, "generated_text": text} for text in ("The bass stops.", "The bass stops.", "")]
    report = score_qa(
        [*rows, {**row, "task": "TSG", "answer": "0:01", "generated_text": "0:01"}],
        clap=True,
        audio_root=tmp_path,
        options=options,
    )
    first, again, empty = (result["metrics"]["qa_clapscore"] for result in report.results[:3])
    assert first == again
    assert (first["clip_start_seconds"], first["clip_end_seconds"], empty["clapscore"]) == (
        5,
        25,
        0,
    )
    assert json.loads(report.attachments["official.json"])["metrics"]["type3"]["metrics"][
        "clapscore"
    ]["mean"] == pytest.approx(2 / 3 * first["clapscore"])


def test_from_two_folders_to_a_distance_in_two_commands(cli, clap, data, tmp_path):
    music = read_resampled(open_audio(data / "music/jazz-vibe-ace.ogg"), 48_000, mono=True)[0]
    for at in range(4):
        clip = music[at * 144_000 : (at + 1) * 144_000]
        write_wave(tmp_path / f"real/{at}.wav", clip, 48_000)
        write_wave(tmp_path / f"noisy/{at}.wav", clip + NOISE[:144_000], 48_000)
    command = (
        "embed",
        "real",
        "Noisy=noisy",
        "--set",
        f"clap.checkpoint={clap['checkpoint']}",
        "--jobs",
        "1",
    )
    assert cli(*command).returncode == 0
    first = (tmp_path / "embeddings.jsonl").read_text()
    assert json.loads(first.partition("\n")[0])["provenance"]["pooling"] == "mean"
    assert (
        cli("compare-distributions", "embeddings.jsonl", "--reference-system", "real").returncode
        == 0
    )
    assert (
        json.loads((tmp_path / "distribution-report/report.json").read_text())["comparisons"][
            "Noisy"
        ]["kernel_audio_distance"]
        > 10
    )
    again = cli(*command, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert again.returncode == 0
    assert "torch" not in again.stderr
    assert (tmp_path / "embeddings.jsonl").read_text() == first
