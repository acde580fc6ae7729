import numpy as np
import pytest

from music_eval.io.keys import parse_key
from tests.evidence import codes, measured, result_of

RATE = 22_050
CADENCES = {
    False: [(0, 4, 7), (5, 9, 12), (7, 11, 14), (0, 4, 7)],
    True: [(0, 3, 7), (5, 8, 12), (7, 11, 14), (0, 3, 7)],
}


def played(beats, key="C major"):
    """Plucked chords of a cadence, one on each beat."""
    key, sound = parse_key(key), np.zeros(int((beats[-1] + 1) * RATE))
    time = np.arange(RATE // 2) / RATE
    for count, beat in enumerate(beats):
        for step in CADENCES[key.minor][count // 4 % 4]:
            hz = 261.63 * 2 ** ((key.tonic + step) / 12)
            sound[int(beat * RATE) :][: len(time)] += (
                0.1 * np.exp(-9 * time) * np.sin(2 * np.pi * hz * time)
            )
    return sound, RATE


@pytest.mark.parametrize(
    ("asked", "relation"), [(104, "same"), (52, "double"), (208, "half"), (130, "other")]
)
def test_tempo_relations(asked, relation):
    found = measured("tempo_adherence", audio=played(np.arange(48) * 60 / 104), tempo_bpm=asked)
    assert found["estimated_bpm"] == pytest.approx(104, rel=0.005)
    assert found["relation"] == relation
    assert abs(found["drift_percent"]) < 0.5


def test_drift():
    beats = np.cumsum(60 / np.linspace(110, 121, 110))
    assert measured("tempo_adherence", audio=played(beats), tempo_bpm=115)[
        "drift_percent"
    ] == pytest.approx(9.5, abs=2)


@pytest.mark.parametrize(
    ("heard", "asked", "relation"),
    [
        ("Eb major", "D#", "same"),
        ("F# minor", "Gbm", "same"),
        ("A minor", "C major", "relative"),
        ("G major", "C:maj", "fifth"),
        ("C minor", "C", "parallel"),
    ],
)
def test_key_relations(heard, asked, relation):
    assert (
        measured("key_adherence", audio=played(np.arange(32) / 2, heard), key=asked)["relation"]
        == relation
    )


@pytest.mark.parametrize("metric", ["tempo_adherence", "key_adherence"])
@pytest.mark.parametrize("kind", ["white", "brown", "drone", "chord", "silence", "short"])
def test_abstains(metric, kind):
    noise, time = np.random.default_rng(0).normal(0, 0.1, 20 * RATE), np.arange(20 * RATE) / RATE
    sound = {
        "white": noise,
        "brown": np.convolve(noise, 0.05 * 0.99 ** np.arange(500), "same"),
        "drone": sum(0.1 / n * np.sin(2 * np.pi * 110 * n * time) for n in range(1, 9)),
        "chord": sum(0.1 * np.sin(2 * np.pi * hz * time) for hz in (220, 277.18, 329.63)),
        "silence": 0 * time,
        "short": noise[:RATE],
    }[kind]
    result = result_of(
        metric,
        audio=(sound, RATE),
        tempo_bpm=120,
        key="A major",
        expectations={f"{metric}.matches": {"equals": True}},
    )
    assert codes(result) == ["abstained", "gate_unmeasured"], result["metrics"]


@pytest.mark.parametrize("bpm", [140, 174, 190])
def test_fast_music_is_not_halved_and_its_half_comes_second(bpm):
    found = measured("tempo_adherence", audio=played(np.arange(48) * 60 / bpm), tempo_bpm=100)
    assert found["estimated_bpm"] == pytest.approx(bpm, rel=0.005)
    assert found["second_bpm"] == pytest.approx(bpm / 2, rel=0.005)
    assert 0.5 <= found["estimated_strength"] == pytest.approx(1 - found["second_strength"])


@pytest.mark.parametrize(("asked", "warns"), [(100, True), (124, True), (126, False), (270, False)])
def test_only_a_clear_miss_of_the_tempo_warns(asked, warns):
    result = result_of("tempo_adherence", audio=played(np.arange(24) * 60 / 135), tempo_bpm=asked)
    words = f"{asked} bpm was requested, and 135 bpm is heard"
    said = [(f["code"], f["message"]) for f in result["findings"]]
    assert said == ([("tempo_mismatch", words)] if warns else [])


def test_a_doubled_reading_is_laid_at_the_estimators_door():
    result = result_of("tempo_adherence", audio=played(np.arange(24) * 60 / 135), tempo_bpm=68)
    (notice,) = result["notices"]
    assert (notice["code"], notice["severity"]) == ("tempo_doubled", "notice")
    assert "our estimator favours the faster" in notice["message"]


@pytest.mark.parametrize(("asked", "warns"), [("F# major", True), ("A minor", False)])
def test_only_a_clear_miss_of_the_key_warns(asked, warns):
    result = result_of("key_adherence", audio=played(np.arange(16) / 2), key=asked)
    assert codes(result) == (["key_mismatch"] if warns else [])
