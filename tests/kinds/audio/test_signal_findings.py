"""Each fault draws one finding with its place and a measure, and its harmless twin draws none."""

import numpy as np
import pytest

from music_eval.core.evidence import flatten
from music_eval.dsp.collapse import Collapse
from music_eval.dsp.loops import Loop
from music_eval.kinds.audio.signal.temporal_consistency import _stall_findings
from tests.evidence import result_of
from tests.music import RATE, beats, below, hiss, muted, plucks, sine

MUSIC = plucks(44)


def music(start, stop):
    return MUSIC[round(start * RATE) : round(stop * RATE)].copy()


def silence(seconds):
    return np.zeros(round(seconds * RATE))


def judged(metric, *parts, **fields):
    """Return the measures, and (severity, message, start, end) by code."""
    result = result_of(metric, audio=(np.concatenate(parts), RATE), **fields)
    said = {
        f["code"]: (f["severity"], f["message"], f.get("start_seconds"), f.get("end_seconds"))
        for f in (*result["findings"], *result["notices"])
    }
    return {**flatten(result["metrics"][metric]), **result["missing"]}, said


def test_a_hole_is_not_hidden_by_a_longer_ending_and_fails_the_gate():
    gate = {"integrity.longest_interruption_seconds": {"max": 0.05}}
    found, said = judged("integrity", muted(hiss(12), 3, 0.6), silence(2), expectations=gate)
    assert found["longest_interruption_seconds"] == pytest.approx(0.6, abs=2e-4)
    assert found["interruptions"][0]["start_seconds"] == pytest.approx(3, abs=2e-4)
    assert {code: own[0] for code, own in said.items()} == {
        "gate": "failure",
        "dropout_detected": "warning",
        "silence": "notice",
    }
    assert said["silence"][1:] == (
        "1 silent gap; it lasts 2.000 s from 12.000 s, at the end",
        12,
        14,
    )


@pytest.mark.parametrize(
    ("lead", "rest", "tail", "place"),
    [(1, 0.75, 0.25, "at the start"), (0.25, 1, 0, "midway"), (0, 0.25, 1, "at the end")],
)
def test_silence_by_place(lead, rest, tail, place):
    level, fading = np.full(4 * RATE, 0.04), np.geomspace(0.04, 0.0035, RATE)
    found, said = judged(
        "integrity", silence(lead), level, fading, silence(rest), level, silence(tail)
    )
    assert found["leading_silence_seconds"] == lead
    assert found["longest_inner_gap_seconds"] == rest
    assert found["trailing_silence_seconds"] == tail
    assert found["longest_dropout_seconds"] == 1
    assert said["silence"][1].endswith(place)


@pytest.mark.parametrize(
    ("sound", "empty", "code"),
    [
        (9, 4, "mostly_silent"),
        (9.5, 4, "silence"),
        (3, 3.9, "silence"),
        (2, 3, "mostly_silent"),
        (2.1, 3, "silence"),
    ],
)
def test_silence_warns_only_where_much_is_empty(sound, empty, code):
    _, said = judged("integrity", np.tile([0.1, -0.1], round(sound * RATE / 2)), silence(empty))
    assert list(said) == [code]
    if sound == 9:
        words = "31 % of the audio is silent, in 1 gap; it lasts 4.000 s from 9.000 s"
        assert said[code] == ("warning", words, 9, 13)


@pytest.mark.parametrize(
    ("gain", "dither", "code", "more"),
    [
        (1, 0, "clipping_detected", ""),
        (0.25, 0, "flat_top_clipping", ", below full scale"),
        (0.25, 0.005, "clipping_detected", ""),
    ],
)
def test_audible_clipping_is_found_at_any_level_and_under_noise(gain, dither, code, more):
    sound = hiss(10, 0.1)
    sound[RATE : 2 * RATE] *= 10
    sound[6 * RATE : 8 * RATE] *= 10
    found, said = judged("integrity", gain * sound.clip(-1, 1) + hiss(10, dither, seed=1))
    words = f"clipping is audible for 3 s; the longest stretch runs from 6.0 s to 8.0 s{more}"
    assert said == {code: ("warning", words, 6, 8)}
    assert found["audible_clipping_seconds"] == 3


@pytest.mark.parametrize(("share", "severity"), [(0.049, "notice"), (0.05, "warning")])
def test_flat_tops_are_heard_from_five_per_cent_of_a_second(share, severity):
    sound = hiss(1)
    sound[999 : 1001 + round(share * RATE)] = [0.5, *[1] * round(share * RATE), 0.5]
    assert judged("integrity", sound)[1]["clipping_detected"][0] == severity


@pytest.mark.parametrize(
    ("share", "code"), [(0.149, "above_full_scale"), (0.15, "clipping_detected")]
)
def test_overshoot_is_heard_from_fifteen_per_cent_of_a_second(share, code):
    sound = hiss(1)
    sound[: round(share * RATE)] = np.resize([1.2, -1.1, 1.05, -1.15], round(share * RATE))
    assert list(judged("integrity", sound)[1]) == [code]


def test_tones_and_chip_music_are_not_heard_as_clipped():
    chip = 0.2 * np.sign(sine(3, 110.3)) + 0.1 * np.sign(sine(3, 331))
    for sound in (sine(3, 997, 0.99), chip):
        assert judged("integrity", sound)[0]["audible_clipping_seconds"] == 0


@pytest.mark.parametrize(
    ("level", "size", "loud"), [(0.1, 0.12, 1), (0.1, 0.1, 0), (0.6, 0.33, 1), (0.6, 0.3, 0)]
)
def test_a_click_is_loud_over_the_music_or_from_minus_ten_dbfs(level, size, loud):
    sound = sine(2, 100, level)
    sound[RATE] += size
    found, said = judged("production_quality", sound)
    words = f"click; it is {20 * np.log10(size):.1f} dBFS at 1.000 s"
    words = f"1 {'loud' if loud else 'faint'} {words}"
    assert said["clicks_detected"] == ("warning" if loud else "notice", words, 1, 1)
    assert found["clicks.loud_count"] == loud


@pytest.mark.parametrize(
    ("seeds", "size", "loud"), [((1, 1, 1), 0.03, 0), ((1, 2, 3), 0.03, 3), ((1, 1, 1), 0.002, 3)]
)
def test_a_click_that_the_same_sound_follows_each_time_is_a_drum(seeds, size, loud):
    sound = sine(4, 100)
    for second, seed in enumerate(seeds, 1):
        sound[second * RATE :][: RATE // 10] += hiss(0.1, size, seed)
        sound[second * RATE] += 0.7
    found, said = judged("production_quality", sound)
    assert found["clicks.count"] == 3
    assert found["clicks.loud_count"] == loud
    assert said["clicks_detected"][0] == ("warning" if loud else "notice")


def test_the_edges_of_a_hole_and_a_cut_are_not_told_again_as_clicks():
    sound = muted(sine(3.0025, 100, 0.5), 1.0025, 0.2)
    found, said = judged("production_quality", sound, silence(1))
    assert found["clicks.count"] == 3
    assert "clicks_detected" not in said


@pytest.mark.parametrize(("after", "told"), [(0, False), (1.5, True)])
def test_the_last_seam_of_a_stuck_loop_is_not_told_again_as_a_click(after, told):
    sound = np.concatenate([np.tile(music(4, 5.49), 10), music(20, 24)])
    sound[round((14.9 + after) * RATE)] += 0.7
    assert (
        judged("production_quality", sound)[1].get("clicks_detected", "-")[0] == "warning"
    ) == told


@pytest.mark.parametrize(
    ("hz", "noticed"), [(8000, False), (6200, False), (5800, True), (1000, True)]
)
def test_the_cutoff_of_filtered_noise_with_a_click(hz, noticed):
    sound = below(hiss(12), hz)
    sound[5 * RATE] += 0.5
    found, said = judged("production_quality", sound)
    assert found["cutoff_hz"] == pytest.approx(hz, abs=110)
    assert found["cutoff_change_hz"] == 0
    notice = ("notice", f"the spectrum ends at {found['cutoff_hz'] / 1000:.1f} kHz", 0, 12)
    assert said.get("low_cutoff") == (notice if noticed else None)


def test_a_loud_bass_is_no_cutoff():
    assert judged("production_quality", sine(4, 120, 0.5) + hiss(4, 0.02))[0]["cutoff_hz"] == 8000


def test_a_top_that_goes_midway():
    found, said = judged("production_quality", hiss(12), below(hiss(8), 2950))
    assert found["cutoff_hz"] == 8000
    assert found["cutoff_change_hz"] == pytest.approx(-5000, abs=110)
    words = "the top of the spectrum falls from 8.0 kHz to 3.0 kHz at about 12 s"
    assert said == {"cutoff_drop": ("notice", words, pytest.approx(12, abs=0.5), 20)}


def test_music_that_moves_on_and_dies_away_draws_nothing():
    found, said = judged(
        "temporal_consistency", music(0, 28), music(28, 30) * np.geomspace(1, 1e-3, 2 * RATE)
    )
    assert said == {}
    assert found["ending.kind"] == "resolved"
    assert found["longest_loop_seconds"] == found["longest_collapse_seconds"] == 0
    assert found["tuning.offset_cents"] == pytest.approx(0, abs=1)
    assert found["tuning.drift_cents"] < 1


@pytest.mark.parametrize("padding", [silence(0), silence(3), hiss(3, 1e-4), silence(3) + 0.05])
def test_a_cut_is_found_behind_any_padding(padding):
    found, said = judged("temporal_consistency", music(0, 5), padding)
    assert found["ending.kind"] == "cut"
    words = "the music is cut off at 5.00 s while it still sounds"
    assert said == {"cut_ending": ("notice", words, 3, 5)}


@pytest.mark.parametrize(
    ("seconds", "drop_db", "kind"),
    [
        (3, 21, "cut"),
        (3, 23, "resolved"),
        (1, 14, "cut"),
        (1, 16, "resolved"),
        (0.1, 9.5, "cut"),
        (0.1, 10.5, "resolved"),
    ],
)
def test_how_far_an_ending_must_fall(seconds, drop_db, kind):
    found, _ = judged(
        "temporal_consistency", sine(6, 500), sine(seconds, 500) * 10 ** (-drop_db / 20)
    )
    assert found["ending.kind"] == kind


@pytest.mark.parametrize(
    ("period", "plays", "after", "warns"),
    [
        (0.437, 62, 20, True),
        (3.9, 7, 20, True),
        (1.5, 15, 20, False),
        (1.5, 10, 2, True),
        (1.5, 7, 0, False),
    ],
)
def test_a_loop_warns_when_it_is_long_or_fills_the_clip(period, plays, after, warns):
    looped = np.tile(music(4, 4 + period), plays)
    found, said = judged(
        "temporal_consistency",
        music(0, 4),
        looped + hiss(len(looped) / RATE, 5e-4),
        music(20, 20 + after),
    )
    seconds = found["longest_loop_seconds"]
    assert seconds == pytest.approx(period * plays, abs=0.6)
    words = f"a passage of {period:.2f} s repeats unchanged for {seconds:.0f} s from 4.0 s"
    assert said.get("stuck_loop") == (("warning", words, 4, 4 + seconds) if warns else None)


def test_faint_hiss_in_the_rests_of_a_loop_is_nothing_new():
    looped = np.tile(sine(2.3, 200) * np.geomspace(1, 0.003, round(2.3 * RATE)), 12)
    found, _ = judged("temporal_consistency", looped + hiss(12 * 2.3, 0.007 * looped.std()))
    assert found["longest_loop_seconds"] == pytest.approx(12 * 2.3, abs=0.6)


def test_three_plays_a_tune_over_a_riff_and_a_steady_beat_are_no_loop():
    riff = np.tile(music(1, 3), 10)
    for sound in (np.tile(music(1, 6), 3), riff + 0.3 * music(10, 30), beats(20)):
        found, _ = judged("temporal_consistency", sound)
        assert found["longest_loop_seconds"] == found["longest_collapse_seconds"] == 0


@pytest.mark.parametrize(
    ("sound", "words"),
    [(hiss(12), "steady noise"), (sine(12, 500, 0.05) + sine(12, 1700, 0.02), "a drone")],
)
def test_a_collapse(sound, words):
    found, said = judged("temporal_consistency", music(0, 10), sound, music(10, 20))
    assert found["longest_collapse_seconds"] == 12
    assert said["collapse"] == (
        "warning",
        f"the sound is {words} with no pulse for 12 s from 10.0 s",
        10,
        22,
    )


@pytest.mark.parametrize(
    ("parts", "seconds", "warns"),
    [
        ((hiss(3),), 0, False),
        ((hiss(4),), 4, False),
        ((hiss(8),), 8, True),
        ((music(0, 5), hiss(6), music(5, 9)), 0, False),
        ((music(0, 20), hiss(10, 0.002)), 0, False),
    ],
)
def test_a_collapse_must_be_long_and_loud(parts, seconds, warns):
    found, said = judged("temporal_consistency", *parts)
    assert found["longest_collapse_seconds"] == seconds
    assert ("collapse" in said) == warns


@pytest.mark.parametrize(
    ("span", "codes"),
    [((0, 16), ["collapse"]), ((0, 15), ["stuck_loop"]), ((25, 35), ["stuck_loop", "collapse"])],
)
def test_one_stall_draws_one_warning(span, codes):
    assert [f.code for f in _stall_findings(Loop(0, 30, 1), Collapse(*span, False), 40)] == codes


@pytest.mark.parametrize("cents", [-30, 45, 200])
def test_another_concert_pitch_is_an_offset_and_no_fault(cents):
    found, said = judged("temporal_consistency", plucks(12, cents=lambda at: cents))
    assert found["tuning.offset_cents"] == pytest.approx((cents + 50) % 100 - 50, abs=1)
    assert "pitch_drift" not in said


@pytest.mark.parametrize(("step", "way"), [(35, "rises"), (-35, "falls"), (31, None), (100, None)])
def test_a_drift_is_followed_past_the_quarter_tone(step, way):
    found, said = judged("temporal_consistency", plucks(30, cents=lambda at: 40 + step * (at > 15)))
    cents = found["tuning.drift_cents"]
    assert cents == pytest.approx(abs(step) % 100, abs=1.5)
    assert ("pitch_drift" in said) == bool(way)
    if way:
        _, words, start, end = said["pitch_drift"]
        assert (
            words == f"the tuning {way} by {cents:.0f} cents between {start:.0f} s and {end:.0f} s"
        )
        assert start < 15 < end


@pytest.mark.parametrize(("seconds", "cents"), [(24, 50), (30, -40), (60, 130), (30, 25)])
def test_a_steady_drift_is_measured_in_full(seconds, cents):
    drifting = plucks(seconds, cents=lambda at: cents * at / seconds)
    found, said = judged("temporal_consistency", drifting)
    assert found["tuning.drift_cents"] == pytest.approx(abs(cents), abs=3)
    assert ("pitch_drift" in said) == (abs(cents) > 33)


def test_notes_deep_in_noise_are_followed_only_along_a_straight_line():
    def drift(cents):
        found, _ = judged("temporal_consistency", plucks(30, cents=cents) + beats(30) * 6)
        return found.get("tuning.drift_cents")

    assert drift(lambda at: 50 * at / 30) == pytest.approx(50, abs=10)
    assert drift(lambda at: 20 * np.sin(at / 3)) is None


@pytest.mark.parametrize(("between", "level"), [(2, "warning"), (50, "notice")])
def test_two_phrases_in_other_tunings_warn_only_if_notes_fill_enough_of_the_audio(between, level):
    phrases = plucks(8), hiss(between, 0.02), plucks(8, cents=lambda at: 44)
    assert judged("temporal_consistency", *phrases)[1]["pitch_drift"][0] == level


def test_a_drone_off_the_scale_is_a_collapse_and_no_drift():
    drone = sine(12.5, 440 * 2 ** (45 / 1200), 0.1)
    found, said = judged("temporal_consistency", music(0, 12.25), drone, music(12, 24))
    assert list(said) == ["collapse", "cut_ending"]
    assert found["tuning.drift_cents"] < 2
    assert judged("temporal_consistency", drone)[0]["tuning.offset_cents"] == pytest.approx(
        45, abs=1
    )


def test_why_the_tuning_and_the_ending_may_be_missing():
    for sound, path, reason in (
        (hiss(12), "tuning.offset_cents", "no notes of an equal-tempered scale are heard"),
        (music(0, 9), "tuning.drift_cents", "following the tuning needs 10 s of pitched sound"),
        (silence(1) + 0.3, "ending.kind", "nothing sounds"),
    ):
        assert judged("temporal_consistency", sound)[0][f"temporal_consistency.{path}"] == reason


@pytest.mark.parametrize("rate", [100, 130, 1000, 192_000])
@pytest.mark.parametrize("frames", [1, 3, 2500])
def test_any_rate_and_length_is_measured(rate, frames):
    sound = np.resize(muted(hiss(0.025), 0.01, 0.004), frames)
    result = result_of(
        "integrity,temporal_consistency,production_quality", audio=(sound + 0.01, rate)
    )
    assert "plugin_error" not in [found["code"] for found in result["findings"]], result["findings"]


@pytest.mark.parametrize("hertz", [55, 113, 440])
def test_the_ripples_of_a_steady_sawtooth_are_no_clipping(hertz):
    sawtooth = sum(sine(4, k * hertz, 0.1 / k) for k in range(1, 9))
    assert "clipping_detected" not in judged("integrity", sawtooth)[1]


@pytest.mark.parametrize(
    ("period", "plays", "after", "severity"),
    [
        (2, 14, 32, "notice"),
        (1.87, 15, 32, "warning"),
        (2, 14, 20, "warning"),
        (2, 24, 52, "warning"),
    ],
)
def test_a_short_loop_that_the_song_goes_on_from_in_time_is_a_section(
    period, plays, after, severity
):
    seconds = np.arange(after * RATE) / RATE
    song = hiss(after, 0.2) * np.exp(-12 * (seconds % 0.5))
    bar = song[: round(period * RATE)]
    found, said = judged("temporal_consistency", np.concatenate([np.tile(bar, plays), song]))
    assert found["longest_loop_seconds"] == pytest.approx(period * plays, abs=2.6)
    assert said["stuck_loop"][0] == severity
