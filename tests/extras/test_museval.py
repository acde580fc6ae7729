"""BSS Eval against museval itself: the stored values, real stems, and its file format."""

import numpy as np
import pytest

from music_eval import score_separation
from music_eval.core.evidence import flatten
from music_eval.io.wav import write_wave
from tests.peer_signals import SONGS, STEM_RATE, song, stored

STEMS = ("vocals", "drums", "bass", "other")


def peer_windows(museval, name):
    estimates, references = song(**SONGS[name])
    sides = [*references.values()], [*estimates.values()]
    return np.array(museval.evaluate(*sides, win=STEM_RATE, hop=STEM_RATE))


@pytest.mark.parametrize("name", SONGS)
def test_the_stored_windows_are_musevals(conflicting, name):
    expected = peer_windows(conflicting("museval"), name)
    np.testing.assert_allclose(np.array(stored("museval")[name], float), expected, atol=1e-5)


def test_a_real_stem_file_with_an_accompaniment(conflicting, tmp_path):
    museval, musdb, stempeg = map(conflicting, ("museval", "musdb", "stempeg"))
    (tmp_path / "musdb/test").mkdir(parents=True)
    (tmp_path / "musdb/test/Band - Song.stem.mp4").symlink_to(stempeg.example_stem_path())
    track = musdb.DB(tmp_path / "musdb", subsets="test")[0]
    estimates = {}
    for name in (*STEMS, "accompaniment"):
        leaky = track.targets[name].audio + 0.2 * np.roll(track.audio, 5, axis=0)
        estimates[name] = (np.tanh(2 * leaky) / 2).astype(np.float32)
        path = tmp_path / f"ours/test/Band - Song/{name}.wav"
        write_wave(path, estimates[name], 44_100, floats=True)
    expected = museval.eval_mus_track(track, estimates).df

    output = tmp_path / "out"
    report = score_separation(
        tmp_path / "musdb", tmp_path / "ours", output=output, museval_json=True
    )
    found = flatten(report.results[0]["metrics"]["separation"])
    medians = expected.groupby(["target", "metric"])["score"].median()
    assert len(medians) == 20
    for (stem, ratio), value in medians.items():
        assert found[f"{stem}.{ratio.lower()}_db"] == pytest.approx(value, abs=0.01), (stem, ratio)

    store = museval.EvalStore()
    store.add_eval_dir(output / "museval/estimate")
    read_back = store.agg_frames_tracks_scores()
    assert dict(read_back) == pytest.approx(dict(medians), abs=0.01)
