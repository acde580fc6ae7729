"""The median and MAD of the steps, found in bounded memory, against numpy's."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.steps import Steps, find_steps


@pytest.mark.parametrize("frames", [2, 3, 4, 101, 2000])
@pytest.mark.parametrize("size", [0.005, 0.012, 0.3, 1e4])
@pytest.mark.parametrize("stored", [np.float64, np.int16, np.int32])
def test_steps_equal_the_plain_formula(frames, size, stored):
    samples = np.random.default_rng(frames).laplace(0, size, (frames, 2))
    samples[50::60, 1] += 0.9
    if stored is not np.float64:
        samples = (samples.clip(-1, 0.99) * -float(np.iinfo(stored).min)).astype(stored)
    audio = open_audio((samples, 8000))
    audio.block_frames = 300
    steps = np.abs(np.diff(audio.samples, axis=0)).max(axis=1)
    median = np.median(steps)
    threshold = max(0.5, median + 30 * 1.4826 * np.median(np.abs(steps - median)))
    found = find_steps(audio)
    assert found.threshold == pytest.approx(threshold, rel=1e-12)
    assert found.largest == steps.max()
    assert found.count == np.sum(steps >= threshold)
    assert found.first_frames == np.flatnonzero(steps >= threshold)[:20].tolist()


def test_exactly_half_of_the_steps_may_be_small():
    found = find_steps(open_audio((np.array([0, 0, 0.25, 0.25, 0]), 8000)))
    assert found.threshold == pytest.approx(0.125 * (1 + 30 * 1.4826))


@pytest.mark.parametrize("frames", [1, 9])
def test_a_constant_has_no_step(frames):
    assert find_steps(open_audio((np.full(frames, 0.9), 8000))) == Steps(0.5, 0, 0, [])
