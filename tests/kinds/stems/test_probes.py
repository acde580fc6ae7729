"""The probes for stems do what they say, and an audit sees the right measures respond."""

import numpy as np
import pytest

from music_eval import audit_metrics, evaluate
from music_eval.io.wav import write_wave
from music_eval.kinds.stems.probes import Bleed, MissingBands, Stems
from tests.peer_signals import STEM_RATE as RATE
from tests.peer_signals import song, stem_fields
from tests.signals import tone


def sine(hz):
    return tone(8192 / RATE, hz=hz * RATE / 8192, rate=RATE).T


def test_bleed_adds_the_other_true_stems_of_the_same_group():
    true = {"vocals": sine(400), "drums": sine(50), "bass": sine(90), "accompaniment": sine(700)}
    estimates = {name: own / 2 for name, own in true.items()}
    damaged = Bleed().damage(Stems(estimates, true, RATE), 20, None).estimates
    np.testing.assert_allclose(damaged["bass"], sine(90) / 2 + 0.1 * (sine(400) + sine(50)))
    np.testing.assert_allclose(damaged["vocals"], sine(400) / 2 + 0.1 * sine(700))


def test_missing_bands_removes_only_its_octaves():
    kept = sine(210) + sine(440)
    stems = Stems({"a": kept + sine(220) + sine(430)}, {}, RATE)
    np.testing.assert_allclose(
        MissingBands().damage(stems, 1, None).estimates["a"], kept, atol=1e-7
    )


def test_an_audit_of_stems(tmp_path):
    cases = [
        {"id": str(seed), **stem_fields(*song(("vocals", "other"), 1, 1, seed))}
        for seed in range(6)
    ]
    expected = ["bleed:separation.vocals.sir_db", "missing_bands:separation.vocals.isr_db"]
    audit = audit_metrics(cases, expect=expected, keep=tmp_path)
    assert audit.passed, (audit.data["expectations"], audit.data["errors"])


def test_kept_stems_can_be_evaluated_from_their_manifest(tmp_path):
    for name, samples in song(seconds=1)[1].items():
        write_wave(tmp_path / f"{name}.wav", samples, RATE)
    manifest = tmp_path / "cases.jsonl"
    manifest.write_text('{"id": "a", "stems": {"vocals": "vocals.wav", "bass": "bass.wav"}}')
    quick = {"separation.filters": False}
    audit_metrics(manifest, probes="bleed", options=quick, keep=tmp_path / "kept")
    rows = evaluate(tmp_path / "kept/manifest.jsonl", options=quick).rows()
    clean, *leaky = (row["separation.bass.sdr_db"] for row in rows)
    assert clean == 160
    assert np.diff(leaky) == pytest.approx([-10, -10], abs=1e-3)
