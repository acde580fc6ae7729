import gc
import pickle
import threading
import weakref

import numpy as np
import pytest

from music_eval import (
    Measure,
    Metric,
    Scorer,
    SharedModel,
    UsageError,
    evaluate,
    open_audio,
    read_resampled,
)
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import flatten
from music_eval.models.windows import run_on_windows
from tests import tiny_models

RATE = 16_000
PEAK, LOUDNESS = "integrity.peak_dbfs", "production_quality.loudness.integrated_lufs"
SIMILARITY = "clap_alignment.track.positive_similarity"
TONE = np.sin(np.arange(2 * RATE) / 7)


def evaluated(rows, paths, **keywords):
    metrics = list(dict.fromkeys(path.partition(".")[0] for path in paths))
    cases = [{"id": str(number), **row} for number, row in enumerate(rows)]
    results = evaluate(cases, metrics=metrics, **keywords).results
    return [[flatten(result["metrics"])[path] for path in paths] for result in results]


@pytest.mark.parametrize("seed", range(3))
def test_values_equal_those_of_evaluate(seed):
    draws = np.random.default_rng(seed)
    batch = draws.normal(0, draws.uniform(0.01, 0.2, (4, 1, 1)), (4, 2, RATE))
    references = batch + draws.normal(0, 0.01, batch.shape)
    paths = [PEAK, LOUDNESS, "pairwise.reference_nrmse"]
    scores = Scorer(paths)(batch, RATE, reference=references)
    rows = [
        {"audio": (clip, RATE), "reference": (other, RATE)}
        for clip, other in zip(batch, references, strict=True)
    ]
    assert scores.values.tolist() == evaluated(rows, paths)
    assert scores[PEAK] == pytest.approx(20 * np.log10(np.abs(batch).max(axis=(1, 2))), abs=1e-4)
    assert scores.missing == [{}] * 4


def test_two_rows_are_two_clips_and_a_list_may_mix_lengths():
    scorer = Scorer(PEAK)
    for batch in (np.array([TONE / 2, TONE / 4]), [TONE / 2, (TONE[:RATE] / 4, 8000)]):
        assert scorer(batch, RATE)[PEAK].round().tolist() == [-6, -12]
    assert scorer([], RATE).values.shape == (0, 1)


def test_a_broken_clip_is_nan_with_its_reason_and_spares_the_others():
    scores = Scorer([PEAK, LOUDNESS])([TONE / 2, TONE * np.nan, 0 * TONE, TONE[:0]], RATE)
    assert np.isnan(scores.values).tolist() == [[False] * 2, *[[True] * 2] * 3]
    assert [len(reasons) for reasons in scores.missing] == [0, 2, 2, 2]
    assert "NaN" in scores.missing[1][PEAK]


def test_a_clip_that_breaks_a_gate_earns_nothing():
    scores = Scorer(LOUDNESS, gates=f"{PEAK}<=-3")([TONE / 2, TONE * 0.99], RATE)
    assert np.isnan(scores[LOUDNESS]).tolist() == [False, True]
    assert "limit -3" in scores.missing[1][LOUDNESS]


class Logging:
    loads, batches = 0, ()

    def __init__(self, device):
        Logging.loads += 1

    def double(self, numbers):
        Logging.batches += (len(numbers),)
        if 13 in numbers:
            raise ValueError("unlucky")
        if 99 in numbers:
            raise KeyboardInterrupt
        return [2 * number for number in numbers]

    def negate(self, numbers):
        Logging.batches += (len(numbers),)
        return [-number for number in numbers]


class Chained(Metric):
    name, needs, reads, measures = "chained", ("seed",), (), (Measure("value"),)

    def measure(self, case):
        model = SharedModel(Logging, batch_size=100)
        return {"value": model.run("negate", model.run("double", [case.seed]))[0]}


def chained(seeds, scorer=None):
    Logging.batches = ()
    return (scorer or Scorer("chained.value", plugins=[Chained]))(
        [TONE] * len(seeds), RATE, seed=seeds
    )


def test_a_batch_goes_through_a_model_together_and_the_model_is_kept():
    scorer = Scorer("chained.value", plugins=[Chained])
    assert chained(np.arange(5), scorer).values[:, 0].tolist() == [0, -2, -4, -6, -8]
    assert Logging.batches == (5, 5)
    loads = Logging.loads
    seeds = list(range(100, 250))
    assert chained(seeds, scorer).values[:, 0].tolist() == [-2 * seed for seed in seeds]
    assert (Logging.loads, max(Logging.batches)) == (loads, 64)


def test_an_input_that_breaks_the_model_costs_only_its_clip():
    scores = chained([1, 13, 2])
    assert scores.values[[0, 2], 0].tolist() == [-2, -4]
    assert "unlucky" in scores.missing[1]["chained.value"]


def test_an_interrupt_leaves_no_thread_and_a_working_scorer():
    scorer, before = Scorer("chained.value", plugins=[Chained]), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        chained([1, 99, 2], scorer)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()
    assert chained([3], scorer).values.tolist() == [[-6]]


def test_no_batch_is_kept():
    scorer, batch = Scorer(PEAK), np.array([TONE, TONE])
    kept = weakref.ref(batch)
    scorer(batch, RATE)
    del batch
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scorer("integrity.peak_db"), "did you mean"),
        (lambda: Scorer("key_adherence.estimated_key"), "is not a number"),
        (lambda: Scorer(PEAK, gates=f"mean({PEAK})<=0"), "one number for each clip"),
        (lambda: Scorer(PEAK)(np.array([TONE])), "need their rate"),
        (lambda: Scorer(PEAK)([TONE], 44.1), "at this rate"),
        (lambda: Scorer(PEAK)([TONE, TONE], [RATE, RATE]), "must be one number"),
        (lambda: Scorer(PEAK)(TONE, RATE), r"pass one clip as \[clip\]"),
        (lambda: Scorer(PEAK)((np.array([TONE]), RATE)), "a batch and then its rate"),
        (lambda: Scorer(PEAK)([TONE], RATE, prompts=["a", "b"]), "length of 1, but prompt of 2"),
        (lambda: Scorer("fidelity.sdr_db")([TONE], RATE), 'needs "audio" and "reference"'),
    ],
)
def test_misuse_is_an_error_and_not_nan(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_clap_on_tensors_equals_evaluate_and_silence_earns_nothing(tmp_path):
    torch = pytest.importorskip("torch")
    options = {"*.checkpoint": str(tiny_models.clap(tmp_path)), "*.device": "cpu"}
    batch = torch.randn(4, 1, 25 * RATE, generator=torch.manual_seed(0)).div(9)
    batch[2] = 0
    batch[3, :, : 12 * RATE] = 0
    prompts = ["jazz", "rock", "folk", "pop"]
    scores = Scorer(SIMILARITY, options=options)(batch.requires_grad_(), RATE, prompts=prompts)
    rows = [{"audio": (batch[n], RATE), "prompt": prompts[n]} for n in (0, 1)]
    assert scores.values[:2].tolist() == evaluated(rows, [SIMILARITY], options=options)
    assert ["silent" in "".join(why.values()) for why in scores.missing] == [0, 0, 1, 1]


def test_silence_cannot_earn_audioboxs_score(data, weights):
    pytest.importorskip("audiobox_aesthetics")
    weights("audiobox_aesthetics")
    music = read_resampled(open_audio(data / "music/solo-trumpet.ogg"), RATE, mono=True)[0]
    path = "audiobox_aesthetics.track_scores.PQ"
    scores = Scorer(path)([music[: 5 * RATE], 0 * TONE], RATE)
    assert np.isnan(scores[path]).tolist() == [False, True]
    assert "silent" in scores.missing[1][path]


def test_a_used_scorer_can_be_sent_to_a_worker_with_its_gates():
    scorer, batch = Scorer(PEAK, gates=iter([f"{PEAK}<=-10"])), [TONE / 10, TONE / 2]
    scorer(batch, RATE)
    scores = pickle.loads(pickle.dumps(scorer))(batch, RATE)
    np.testing.assert_allclose(np.asarray(scores), [[-20], [np.nan]], atol=1e-3)


def test_an_absent_value_is_named():
    scores = Scorer("values.steps")([TONE, TONE], RATE, values=[{"steps": 8}, {"other": 1}])
    assert scores.missing == [{}, {"values.steps": 'the case has no "steps" under "values"'}]


@pytest.mark.parametrize("rate", [8000, RATE, 44_100])
def test_a_constant_offset_is_silence_to_a_model_and_hides_no_quiet_tone(rate):
    def heard(samples):
        audio = open_audio((samples, rate))
        return run_on_windows(audio, lambda clips: np.ones((len(clips), 1)), 48_000, seconds=1)

    with pytest.raises(Unmeasurable, match="silent"):
        heard(np.full(2 * rate, 0.9))
    bass = 0.001 * np.sin(2 * np.pi * 30 * np.arange(2 * rate) / rate)
    assert not heard(0.5 + bass).silent.any()
