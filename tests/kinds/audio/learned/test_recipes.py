"""The recipes against their peers' stored values, closed forms and the published rules."""

import math
import zipfile

import numpy as np
import pytest

from music_eval import (
    Encoder,
    InputError,
    MusicEvalError,
    SharedModel,
    check_recipe,
    evaluate,
    find_checkpoint,
    open_audio,
)
from music_eval.core import limits
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.learned.clap_alignment import FUSED, LAION_MUSIC, UNFUSED, ClapAlignment
from music_eval.kinds.audio.learned.passt_kl import PasstKl, divergence
from music_eval.kinds.audio.sets import recipe_check
from music_eval.kinds.audio.sets.fadtk_encoders import FadtkClapLaionMusic, FadtkVggish
from music_eval.models import recipe_audio
from music_eval.models.clap import load_unfused
from music_eval.models.recipe_audio import as_fadtk, truncated_to_16_bits
from tests import recipe_material as material
from tests.evidence import codes

RATE = 32_000


@pytest.fixture(scope="module")
def fused(weights):
    pytest.importorskip("transformers")
    return weights("qa_clapscore")


def test_vggish_gives_fadtks_distance(data, tmp_path):
    pytest.importorskip("torch")
    checkpoint = material.seeded_vggish(tmp_path / "vggish.pth")
    sets = material.two_sets(data, tmp_path, longest_seconds=11)
    assert material.our_distance("fadtk-vggish", checkpoint, *sets) == pytest.approx(
        material.peer_values()["fadtk-vggish"], rel=1e-3
    )


def test_clap_gives_fadtks_distance_and_audiocrafts_cosines(fused, data, tmp_path):
    checkpoint, peers = material.without_fusion(fused, tmp_path / "clap"), material.peer_values()
    sets = material.two_sets(data, tmp_path)
    distance = material.our_distance("fadtk-clap-laion-audio", checkpoint, *sets)
    assert distance == pytest.approx(peers["fadtk-clap-laion-audio"], rel=1e-3)
    cases = material.prompted_cases(data, tmp_path / "prompted")
    cosines = material.our_cosines(cases, recipe="audiocraft", checkpoint=checkpoint)
    assert cosines == pytest.approx(peers["audiocraft"], abs=1e-4)


@pytest.mark.parametrize(
    ("encoder", "fusion", "words"),
    [
        ("audio", True, "HTSAT-tiny without fusion, but the checkpoint is HTSAT-tiny with fusion"),
        ("music", False, "HTSAT-base without fusion, but the checkpoint is HTSAT-tiny without"),
    ],
)
def test_fadtks_encoders_refuse_another_clap(fused, tmp_path, encoder, fusion, words):
    checkpoint = fused if fusion else material.without_fusion(fused, tmp_path / "clap")
    clips = [(np.full(RATE, 0.1), RATE)] * 5
    options = {"encoder": f"fadtk-clap-laion-{encoder}", "checkpoint": str(checkpoint)}
    report = evaluate(
        clips,
        metrics="distributions",
        reference_set=clips,
        options={f"distributions.{name}": value for name, value in options.items()},
    )
    assert not report.passed
    assert words in report.results[0]["findings"][0]["message"]


def test_the_file_of_another_model_is_named_as_such(tmp_path):
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    torch.save({"features.0.weight": torch.zeros(2)}, tmp_path / "vggish.pth")
    checkpoint = find_checkpoint(str(tmp_path / "vggish.pth"), None, "fadtk")
    with pytest.raises(MusicEvalError, match="the weights of another model than CLAP"):
        load_unfused(checkpoint, "HTSAT-tiny", "cpu")


def test_clap_gives_stable_audios_cosines(fused, data, tmp_path):
    cosines = material.our_cosines(material.prompted_cases(data, tmp_path), recipe="stable-audio")
    assert cosines == pytest.approx(material.peer_values()["stable-audio"], abs=1e-4)


def test_a_recipe_brings_its_checkpoint_unless_one_is_named():
    metric = ClapAlignment()
    assert metric.checkpoint == UNFUSED
    assert metric.with_options(recipe="audiocraft").checkpoint == LAION_MUSIC
    assert metric.with_options(recipe="stable-audio").checkpoint == FUSED
    assert (
        metric.with_options(checkpoint="mine").with_options(recipe="audiocraft").checkpoint
        == "mine"
    )
    assert "20sec" in PasstKl().checkpoint
    assert "476" in PasstKl().with_options(recipe="stable-audio").checkpoint


def test_only_a_recipe_that_is_set_enters_the_signature(tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    plain = ClapAlignment().with_options(checkpoint=tmp_path)
    assert "recipe" not in plain.signature
    assert "|recipe:audiocraft|" in plain.with_options(recipe="audiocraft").signature


@pytest.mark.parametrize(
    ("seconds", "patches"), [(0.2, 1), (1.93, 1), (1.94, 2), (9.7, 10), (20, 20)]
)
def test_vggish_has_a_patch_for_each_whole_096_seconds(seconds, patches):
    audio = open_audio((np.ones(round(seconds * 16_000)) / 4, 16_000))
    assert sum(map(len, FadtkVggish().items(audio, audio.frames))) == patches


def test_fadtks_clap_windows_start_every_second_and_are_padded():
    samples = np.random.default_rng(0).uniform(-1.2, 1.2, round(11.5 * 48_000))
    audio = open_audio((samples, 48_000))
    whole = np.pad(truncated_to_16_bits(as_fadtk(audio, 48_000, 0, len(samples))), (0, 480_000))
    windows = list(FadtkClapLaionMusic().items(audio, audio.frames))
    assert len(windows) == 12
    for second, window in enumerate(windows):
        np.testing.assert_array_equal(window, whole[second * 48_000 :][:480_000])


def test_fadtks_rounding_is_that_of_a_file_written_by_libsndfile(tmp_path):
    soundfile = pytest.importorskip("soundfile")
    samples = np.random.default_rng(0).normal(0, 0.5, 5000).astype(np.float32)
    soundfile.write(tmp_path / "a.wav", samples, 16_000, subtype="PCM_16")
    ours = as_fadtk(open_audio((samples, 16_000)), 16_000, 0, 5000)
    np.testing.assert_array_equal(ours, soundfile.read(tmp_path / "a.wav")[0])


def test_the_divergence_equals_scipys():
    special = pytest.importorskip("scipy.special")
    first, second = np.random.default_rng(0).normal(0, 4, (2, 5, 527))
    first[0, 0] = -1e4  # a share of exactly 0
    shares = special.softmax(first, axis=1), special.softmax(second, axis=1) + 1e-6
    assert divergence(first, second) == pytest.approx(special.rel_entr(*shares).sum(axis=1))


class TwoLabels:
    """Stands in for PaSST: the first label's logit is 4 times the clip's mean."""

    def __init__(self, device):
        pass

    def logits(self, clips):
        return [np.array([4 * clip.mean(dtype=float), 0]) for clip in clips]


class ToyKl(PasstKl):
    modules = packages = ()

    def model(self):
        return SharedModel(TwoLabels)

    def identity(self):
        return {}

    provenance = identity


def two_label_kl(first, second):
    p, q = (1 / (1 + math.exp(-4 * mean)) for mean in (first, second))
    return pytest.approx(
        p * math.log(p / (q + 1e-6)) + (1 - p) * math.log((1 - p) / (1 - q + 1e-6)), abs=1e-6
    )


def toy_report(recipe, *pairs, **more):
    def sound(steps):
        return np.concatenate([np.full(round(s * RATE), level) for level, s in steps]), RATE

    cases = [
        {"id": str(at), "audio": sound(generated), "reference": sound(reference)}
        for at, (generated, reference) in enumerate(pairs)
    ]
    return evaluate(cases, metrics=[ToyKl], options={"passt_kl.recipe": recipe}, **more)


def test_audiocraft_levels_the_generated_audio_as_torchaudio_would(data, tmp_path):
    clips = [open_audio(case["audio"]) for case in material.prompted_cases(data, tmp_path)]
    found = [
        recipe_audio.torchaudio_lufs(clip.read(0, clip.frames), clip.sample_rate) for clip in clips
    ]
    assert found == pytest.approx(material.peer_values()["loudness"], abs=0.005)


@pytest.mark.parametrize(
    ("peak", "generated", "wanted"),
    [(0.01, True, 0.282), (0.01, False, 0.01), (0.002, True, 0.002)],
)
def test_audiocraft_leaves_a_reference_and_near_silence_alone(peak, generated, wanted):
    # By BS.1770, a sine of 997 Hz has -14 LUFS at a peak of -10.99 dBFS.
    sine = open_audio((peak * np.sin(2 * np.pi * 997 / RATE * np.arange(RATE)), RATE))
    found = recipe_audio.as_audiocraft(sine, RATE, generated=generated)
    assert found[100:-100].max() == pytest.approx(wanted, rel=0.01)


def test_audiocraft_goes_from_the_reference_and_pools_all_segments(monkeypatch):
    monkeypatch.setattr(recipe_audio, "torchaudio_lufs", lambda *_: -14 + 20 * math.log10(0.5))
    report = toy_report(
        "audiocraft",
        ([(0.05, 20), (0.1, 20), (0.9, 0.15)], [(0.8, 40.15)]),  # the tail is dropped
        ([(0.15, 5)], [(-0.5, 5)]),
    )
    each = [two_label_kl(*pair).expected for pair in ((0.8, 0.1), (0.8, 0.2), (-0.5, 0.3))]
    first = report.results[0]["metrics"]["passt_kl"]
    assert first["kl_reference_generated"] == pytest.approx(np.mean(each[:2]), abs=1e-6)
    assert "kl_generated_reference" not in first
    summary = report.measures["passt_kl.kl_reference_generated"]
    assert summary["pooled"] == pytest.approx(np.mean(each), abs=1e-6)


def test_stable_audio_goes_from_the_generated_clip_and_averages_logits():
    peak = 10 ** (-1 / 20)
    report = toy_report("stable-audio", ([(0.1, 12)], [(-0.3, 1.5)]), ([(0.5, 4)], [(-0.2, 10)]))
    found = [r["metrics"]["passt_kl"]["kl_generated_reference"] for r in report.results]
    assert found[0] == two_label_kl((1 + 0.7) / 2 * peak, -peak)  # 1.5 s is not padded
    assert found[1] == two_label_kl(0.4 * peak, -peak)


def test_a_gate_on_the_other_recipes_direction_does_not_pass():
    pair = [(0.1, 2)], [(0.1, 2)]
    gate = "mean(passt_kl.kl_generated_reference)<=9"
    assert toy_report("stable-audio", pair, gates=gate).passed
    assert not toy_report("audiocraft", pair, gates=gate).passed


def test_what_a_recipe_cannot_compare_is_said(monkeypatch):
    monkeypatch.setattr(limits, "RECIPE_AUDIO_SECONDS", 60)
    short, long = [(0.1, 3)], [(0.1, 10)]
    results = toy_report(
        "audiocraft", (short, long), (long, short), ([(0.1, 0.1)], long), ([(0.1, 61)], [(0.1, 61)])
    ).results
    assert [result["status"] for result in results] == ["warning", "pass", "fail", "fail"]
    assert codes(results[0]) == ["lengths_differ", "left_out"]
    assert "the limit of a recipe" in results[3]["findings"][0]["message"]
    (silent,) = toy_report("stable-audio", (short, [(0.0, 3)])).results
    assert "the reference is silent" in silent["findings"][0]["message"]


class Levels(Encoder):
    name, version = "fadtk-vggish", "1"

    def embed(self, clips):
        return [[clip.mean(), 0.0] for clip in clips]


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """A wheel laid out as fadtk's, whose clips lie 2.2 from its statistics under `Levels`."""

    monkeypatch.setattr("music_eval.kinds.audio.sets.fadtk_encoders.FadtkVggish", Levels)
    levels = 0.25 + np.arange(-11, 12) / 64
    tone = np.tile(np.repeat([0.125, -0.125], 20), 400)  # a level alone would be silence
    statistics = {"vggish.mu": [0.25, 2.2], "vggish.cov": np.diag([levels.var(ddof=1), 0])}
    np.savez(tmp_path / "fma_pop.npz", **statistics)
    with zipfile.ZipFile(tmp_path / "fadtk.whl", "w") as archive:
        archive.write(tmp_path / "fma_pop.npz", "fadtk/stats/fma_pop.npz")
        for number, level in enumerate(levels):
            write_wave(tmp_path / "clip.wav", level + tone, 16_000)
            archive.write(tmp_path / "clip.wav", f"fadtk/test/samples/{number}.opus")
    return tmp_path / "fadtk.whl"


@pytest.mark.parametrize(("published", "passed"), [(5.0, True), (5.1219, False), (4.6, False)])
def test_check_recipe_allows_five_percent(wheel, monkeypatch, published, passed):
    monkeypatch.setitem(recipe_check.PUBLISHED, "fadtk-vggish", published)
    found = check_recipe("fadtk-vggish", fadtk=wheel)
    assert found.measured == pytest.approx(2.2**2)
    assert found.passed == passed


def test_check_recipe_names_what_is_wrong(tmp_path):
    with pytest.raises(MusicEvalError, match='did you mean "fadtk-vggish"'):
        check_recipe("vggish")
    with pytest.raises(InputError, match="expected the wheel or folder of fadtk"):
        check_recipe("fadtk-vggish", fadtk=tmp_path)
