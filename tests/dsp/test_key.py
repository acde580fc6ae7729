"""The key from planted spectra and tones, and key relations from the notes of the scales."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.hearing import hear
from music_eval.dsp.key import KeyEstimate, estimate_key, relation
from music_eval.io.keys import Key

KEYS = [Key(tonic, minor) for tonic in range(12) for minor in (False, True)]
# Temperley (2007), from the Kostka-Payne corpus.
MAJOR = [0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400]
MINOR = [0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330]
SCALE = np.eye(12)[[0, 0, 2, 4, 5, 7, 7, 9, 11]]
NOISE = KeyEstimate(None, "no pitch class stands out, as in noise", {})
DRONE = KeyEstimate(None, "the pitches never change, as in a drone", {})


def fits_of(chroma):
    return {
        key: np.corrcoef(np.roll(chroma, -key.tonic), MINOR if key.minor else MAJOR)[0, 1]
        for key in KEYS
    }


def heard(frames, tonality=0.05):
    """Estimate from the amplitudes of (frames, pitch classes)."""
    chroma, count = np.sqrt(frames), len(frames)
    silence = hear(open_audio((np.zeros(10), 22_050)))
    levels, tonalities = np.zeros(count), np.full(count, tonality)
    return estimate_key(replace(silence, chroma=chroma, level_db=levels, tonality=tonalities))


def test_every_frame_within_40_db_of_the_loudest_counts_alike():
    quiet = np.eye(12)[[3, 6]] * [[0.0102 * 4], [0.0098 * 4]]
    found = heard(np.vstack([SCALE * np.linspace(1, 4, 9)[:, None], quiet]))
    assert found.key == Key(0, False)
    assert found.fits == pytest.approx(fits_of(SCALE.sum(axis=0) + np.eye(12)[3]))


def test_silence_has_no_pitch():
    assert heard(0 * SCALE) == KeyEstimate(None, "no pitch is heard", {})


@pytest.mark.parametrize(("share", "is_noise"), [(0.0058, True), (0.0062, False)])
def test_notes_must_hold_a_share_of_the_spectrum(share, is_noise):
    assert (heard(SCALE, tonality=share) == NOISE) == is_noise


@pytest.mark.parametrize(("count", "is_noise"), [(9, True), (7, False)])
def test_pitch_classes_must_differ_by_twelve_per_cent(count, is_noise):
    frames = np.repeat(np.eye(12), [count + 1, count - 1] * 6, axis=0)
    assert (heard(frames) == NOISE) == is_noise


@pytest.mark.parametrize(("cosine", "is_drone"), [(0.971, True), (0.969, False)])
def test_the_pitches_must_change(cosine, is_drone):
    middle, aside = np.zeros((2, 12))
    middle[[0, 7]], aside[[0, 7]] = 1, (1, -1)
    aside *= np.tan(np.arccos(cosine))
    assert (heard([middle + aside, middle - aside]) == DRONE) == is_drone


def test_a_whole_tone_scale_fits_no_key():
    found = heard(np.eye(12)[::2])
    assert found.key is None
    assert found.doubt == "no major or minor key fits"
    assert found.fits == pytest.approx(fits_of([1, 0] * 6))


@pytest.mark.parametrize("lowest_midi", [38, 81])
def test_tones_at_either_end_of_the_range_and_off_concert_pitch(lowest_midi):
    steps, time = [0, 4, 7, 12, 5, 2, 11, 7], np.arange(11_025) / 11_025
    hz = 440 * 2 ** ((lowest_midi + np.array(steps) - 69.14) / 12)
    sound = 0.2 * np.sin(2 * np.pi * hz[:, None] * time) * np.hanning(len(time))
    found = estimate_key(hear(open_audio((sound.ravel(), 11_025))))
    assert found.key == Key(lowest_midi % 12, False)


def test_every_relation_follows_from_the_notes_that_two_keys_share():
    def notes(key):
        steps = (0, 2, 3, 5, 7, 8, 10) if key.minor else (0, 2, 4, 5, 7, 9, 11)
        return {(key.tonic + step) % 12 for step in steps}

    for one, other in product(KEYS, KEYS):
        shared = len(notes(one) & notes(other))
        if one.minor == other.minor:
            expected = {7: "same", 6: "fifth"}.get(shared, "other")
        elif one.tonic == other.tonic:
            expected = "parallel"
        else:
            expected = "relative" if shared == 7 else "other"
        assert relation(one, other) == expected
