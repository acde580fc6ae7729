import subprocess
import sys

import numpy as np
import pytest

from music_eval import InputError, UsageError, evaluate

RATE = 8000
# Eighths are exact in every floating-point type.
STEREO = np.random.default_rng(0).integers(-4, 5, (4000, 2)) / 8 * [1, 0.5]


def measured(source, **arguments):
    report = evaluate(source, metrics="integrity", **arguments)
    return [result["metrics"] for result in report.results]


@pytest.fixture(scope="module")
def expected():
    return measured((STEREO, RATE))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_tensors_with_gradients(dtype):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(STEREO.T, dtype=getattr(torch, dtype), requires_grad=True) * 1
    plain = measured((STEREO.astype(float if dtype == "float64" else np.float32), RATE))
    assert measured((tensor, torch.tensor(RATE))) == plain
    case = {"id": "a", "audio": {"array": tensor, "sampling_rate": RATE}}
    assert evaluate(case).results[0]["inputs"]["audio"]["sha256"]
    assert measured(case) == plain


@pytest.mark.parametrize(
    ("source", "clips"),
    [
        ((STEREO.T, RATE), 1),
        ((np.stack([STEREO] * 3), RATE), 3),
        ((np.stack([STEREO.T] * 3), RATE), 3),
        ({"array": STEREO.T, "sampling_rate": RATE, "path": "a.wav"}, 1),
        ({"audio": STEREO.T[None], "sampling_rate": RATE}, 1),
        ([{"array": STEREO.T.tolist(), "sampling_rate": RATE}, (STEREO, RATE)], 2),
    ],
)
def test_layouts(source, clips, expected):
    assert measured(source) == expected * clips


def test_a_batch_pairs_with_a_batch_of_references():
    batch = np.stack([STEREO.T, STEREO.T[::-1]])
    report = evaluate((batch, RATE), reference=(batch, RATE), metrics="pairwise")
    assert report.measures["pairwise.reference_nrmse"]["max"] == 0
    with pytest.raises(UsageError, match=r"2 clips have 4 references"):
        evaluate((batch, RATE), reference=(np.concatenate([batch, batch]), RATE))


@pytest.mark.parametrize(
    ("shape", "remedy"),
    [
        ((4, 4000), r"samples\[:, None\] for a batch"),
        ((2, 128, 400), "cannot tell channels from frames"),
        ((2, 1, 2, 4000), "too many axes"),
    ],
)
def test_an_ambiguous_shape_raises_with_the_remedy(shape, remedy):
    with pytest.raises(InputError, match=remedy):
        evaluate((np.zeros(shape), RATE))
    with pytest.raises(InputError, match=remedy):
        evaluate({"id": "a", "audio": (np.zeros(shape), RATE)})


def test_torch_is_not_imported():
    code = "import sys, music_eval, numpy; music_eval.evaluate((numpy.zeros((2, 99)), 8000));"
    subprocess.run([sys.executable, "-c", f"{code} assert 'torch' not in sys.modules"], check=True)


def test_scalars_are_flat_finite_floats():
    cases = [
        {"id": genre, "audio": (gain * STEREO, RATE), "labels": {"genre": genre}}
        for genre, gain in (("folk", 2), ("rock", 0.2))
    ]
    scalars = evaluate(cases, metrics="integrity").scalars(prefix="eval/", by="genre")
    assert scalars["eval/integrity.peak_dbfs"] == pytest.approx(-10)
    assert scalars["eval/integrity.peak_dbfs/rock"] == pytest.approx(-20)
    assert scalars["eval/summary.total"] == 2
    assert all(type(value) is float and np.isfinite(value) for value in scalars.values())


def test_scalars_count_the_clips_that_a_mean_lacks():
    good, broken = (STEREO, RATE), (np.full(4000, np.nan), RATE)
    numbers = evaluate([good, broken, broken], metrics="integrity").scalars()
    assert numbers["integrity.peak_dbfs"] == pytest.approx(20 * np.log10(0.5))
    assert numbers["missing.integrity.peak_dbfs"] == 2
    assert "missing.integrity.peak_dbfs" not in evaluate(good, metrics="integrity").scalars()


def test_a_rate_before_its_samples_is_told_the_order():
    with pytest.raises(UsageError, match=r"\(samples, rate\) in that order"):
        evaluate((RATE, STEREO))
