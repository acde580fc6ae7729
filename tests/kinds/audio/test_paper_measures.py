"""The papers' measures against the same formulas in librosa."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.resample import resample
from music_eval.kinds.audio.requests import papers
from tests import band
from tests.evidence import measured

formulas = pytest.importorskip("tests.paper_formulas", reason="needs librosa")
RATE = 44_100


def take(seconds, seed, up=0.0):
    """A tune over hiss that fades, at 44.1 kHz."""
    sound = resample(band.notes(band.tune(4, 0) + band.tune(4, seed), 4, up)[None], band.RATE, RATE)
    hiss = np.random.default_rng(seed).normal(0, 0.02, sound.shape[1])
    faded = (sound[0] + hiss) * np.geomspace(1, 0.1**seed, len(hiss))
    return faded[: round(seconds * RATE)].astype(np.float32)


@pytest.mark.parametrize(("seconds", "up"), [(4, 0), (3.3, 0.3)])
def test_all_three_agree_with_librosa(seconds, up):
    output, guide = take(seconds, 1, up), take(3.7, 2)
    fields = {"audio": (output, RATE), "melody": (guide, RATE), "dynamics": (guide, RATE)}
    found = measured("melody_adherence", **fields) | measured("dynamics_adherence", **fields)
    expected = {
        "chroma_cosine": formulas.chroma_cosine(output, guide, RATE),
        "melody_accuracy": formulas.melody_accuracy(output, guide),
        "dynamics_correlation": formulas.dynamics_correlation(output, guide),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert 0.1 < expected["melody_accuracy"] < 0.9


def test_long_audio_whose_spectra_are_not_kept_scores_the_same(monkeypatch):
    output, guide = (open_audio((take(3, seed), RATE)) for seed in (1, 2))
    usual = papers.melody_accuracy(output, guide)
    monkeypatch.setattr(papers, "_KEPT_BLOCKS", 1)
    assert papers.melody_accuracy(output, guide) == usual
