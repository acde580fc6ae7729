import os

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.io.wav import write_wave
from tests.evidence import measured, result_of

NAME = "musecp_preservation"


@pytest.fixture
def jazz(conflicting, data):
    conflicting("musecpeval")
    return open_audio(data / "music/jazz-vibe-ace.ogg").read(0, 30 * 44_100).T


def test_an_unchanged_edit_keeps_all_facets_and_leaves_no_file(jazz, tmp_path):
    path = tmp_path / "a/b/jazz.wav"
    write_wave(path, jazz, 44_100)
    found = measured(NAME, audio=path, reference=path)
    facets = {key: value for key, value in found.items() if key.startswith("facets.")}
    lower_is_better = ("distance", "delta", "divergence")
    assert len(facets) == 14
    assert facets == pytest.approx(
        {key: 0 if any(w in key for w in lower_is_better) else 1 for key in facets}, abs=1e-4
    )
    assert [name for _, _, names in os.walk(tmp_path) for name in names] == ["jazz.wav"]


def test_a_faster_edit_loses_its_beats_and_keeps_its_timbre(jazz):
    found = measured(NAME, audio=(jazz, 48_510), reference=(jazz, 44_100))
    assert found["facets.rhythm_meter.beat_mir_eval.F-measure"] < 0.5
    assert found["facets.timbre_texture.mean_mfcc_cosine"] > 0.95


def test_silence_and_short_clips_are_missing_not_perfect(jazz):
    silent = result_of(NAME, audio=(np.zeros_like(jazz), 44_100), reference=(jazz, 44_100))
    assert (silent["status"], len(silent["missing"])) == ("fail", 14)
    short = (jazz[: 4 * 44_100], 44_100)
    missing = result_of(NAME, audio=short, reference=short)["missing"]
    assert {path.split(".")[2] for path in missing} == {"rhythm_meter", "structural_form"}


def test_one_facet_fails_alone(jazz, monkeypatch):
    monkeypatch.setattr("musecpeval.melody_score", lambda *_: 1 / 0)
    short = (jazz[: 8 * 44_100], 44_100)
    result = result_of(NAME, audio=short, reference=short)
    assert (
        "ZeroDivisionError"
        in result["missing"][f"{NAME}.facets.melodic_content.motif_3gram_recall"]
    )
    assert result["metrics"][NAME]["facets"]["timbre_texture"]["mean_mfcc_cosine"] == pytest.approx(
        1
    )
