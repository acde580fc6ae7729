"""The stages of the search for holes, on levels and gaps that are given exactly."""

import numpy as np
import pytest

from music_eval.dsp import interruptions
from music_eval.dsp.interruptions import _Edge, _Fall, _Gap, find_interruptions
from tests.dsp.planted import RATE, at_levels, opened


def levels_of(*levels_and_counts):
    levels, counts = zip(*levels_and_counts, strict=True)
    return np.repeat(np.array(levels, float), counts)


def holes(sound):
    return find_interruptions(*opened(sound))


def test_an_edge_holds_its_last_millisecond_against_the_sound_and_the_gap():
    power = levels_of((9, 50), (1, 190), (0.25, 10), (0.002, 20), (0, 20), (0.004, 50))
    edge = interruptions._edge_in(power, 10)
    assert edge.frames == 250
    assert edge.hold_db == pytest.approx(10 * np.log10(0.25 / (192.5 / 200)))
    assert edge.step_db == pytest.approx(10 * np.log10(0.25 / 0.001))


@pytest.mark.parametrize(("share", "frames"), [(0.06, 400), (0.065, 420)])
def test_sound_lasts_until_it_stays_12_db_down(share, frames):
    assert interruptions._edge_in(levels_of((1, 400), (share, 20), (0, 99)), 10).frames == frames


def test_an_edge_may_come_at_once():
    assert interruptions._edge_in(levels_of((1, 3), (0, 99)), 10) == _Edge(3, 0, 120)


@pytest.mark.parametrize(
    ("slope_db", "level_db", "frames"), [(30, 30, 1), (29, 30, 2), (40, 90, 1), (39, 90, 2)]
)
def test_the_steeper_of_slope_and_level_places_the_edge(monkeypatch, slope_db, level_db, frames):
    edges = {(9 + 1,): _Edge(1, -1, slope_db), (0 + 1, 9 + 4): _Edge(2, -5, level_db)}
    monkeypatch.setattr(interruptions, "_edge_in", lambda power, _: edges[tuple(power)])
    found = interruptions._edge(np.array([[1, 4], [3, 4]]), np.array([[1], [2]]), 8)
    assert found == _Edge(frames, -1, level_db)


@pytest.mark.parametrize("at", [5, 6, 260, 261, 262, 599, 600])
def test_the_first_level_over_a_limit(at):
    levels = np.ones(601)
    levels[[4, at]] = 2
    assert interruptions._first_above(levels[:600], 5, 1) == at


@pytest.mark.parametrize(
    ("parts", "fall"),
    [
        ([(-30, 50), (-55.1, 9), (-30, 50)], (50, 50, 59, -30)),
        ([(-30, 50), (-54.9, 9), (-30, 50)], None),
        ([(-10, 50), (-45.1, 9), (-10, 50)], (50, 50, 59, -10)),
        ([(-10, 50), (-44.9, 9), (-10, 50)], None),
        ([(-69, 50), (-110, 9), (-69, 50)], (50, 50, 59, -69)),
        ([(-71, 50), (-110, 9), (-71, 50)], None),
        ([(-30, 50), (-45, 3), (-60, 9), (-30, 50)], (53, 53, 62, -30)),
        ([(-30, 50), (-45, 4), (-60, 9), (-30, 50)], None),
        ([(-30, 50), (-60, 2), (-70, 1), (-75, 6), (-30, 50)], (50, 52, 59, -30)),
        ([(-30, 50), (-90, 5), (-67, 2), (-90, 5), (-30, 50)], (50, 50, 62, -30)),
        ([(-30, 50), (-90, 5), (-71, 5), (-69, 3), (-72, 5), (-30, 50)], (50, 50, 60, -30)),
        ([(-30, 50), (-110, 5), (-81, 5), (-79, 5), (-30, 50)], (50, 50, 60, -30)),
        ([(-30, 50), (-60, 5), (-51, 5), (-49, 5), (-30, 50)], (50, 50, 60, -30)),
        ([(-30, 6), (-90, 9), (-30, 5)], (6, 6, 15, -30)),
        ([(-30, 5), (-90, 9), (-30, 5)], None),
        ([(-30, 6), (-90, 9), (-30, 4)], None),
    ],
)
def test_a_fall_is_deep_quick_and_followed_by_lasting_sound(parts, fall):
    _, survey = opened(at_levels(levels_of(*parts)))
    assert list(interruptions._falls(survey)) == ([pytest.approx(_Fall(*fall))] if fall else [])


@pytest.mark.parametrize("start", [4000, 4001, 4079])
@pytest.mark.parametrize(("frames", "found"), [(152, True), (151, False), (2001, True)])
def test_a_hole_is_exact_to_the_frame_from_19_ms(start, frames, found):
    sound = np.outer(at_levels([-20] * 100), [0, 1])
    sound[start : start + frames] = 0
    expected = [(start, start + frames)] * found
    # A hole needs one whole frame of the survey, which the shortest may lack.
    assert holes(sound) == (expected if -(-start // 80) * 80 + 80 <= start + frames else [])


@pytest.mark.parametrize(("last_db", "found"), [(13.9, True), (14.1, False)])
def test_the_last_20_ms_are_a_lone_tick_from_14_db_over_the_170_before(last_db, found):
    levels = levels_of((-20, 50), (-35, 17), (last_db - 35, 2), (-200, 10), (-35, 50))
    assert holes(at_levels(levels)) == [(69 * 80, 79 * 80)] * found


@pytest.mark.parametrize(
    ("held", "offset", "found"),
    [(0.012, 0, True), (0.009, 0, False), (0.1, 0.1, False), (0, 0.1, False)],
)
def test_a_gap_that_rests_away_from_zero_and_from_the_mean_needs_no_steep_edge(held, offset, found):
    gains = np.clip((np.abs(np.arange(16_000) - 8000) - 400) / 160, 0, 1) ** 2
    sound = gains * (at_levels([-20] * 200) + offset) + (1 - gains) * held
    assert len(holes(np.column_stack([sound, sound]))) == found


@pytest.fixture
def kept(monkeypatch):
    """Return the starts of the given gaps that count as holes. The beat lies at 10 s."""
    monkeypatch.setattr(interruptions, "is_on_a_beat", lambda survey, frame: frame == 1000)
    monkeypatch.setattr(interruptions, "_examine", lambda audio, survey, gap: gap)

    def starts(*gaps):
        monkeypatch.setattr(interruptions, "_falls", lambda survey: [_Gap(*own) for own in gaps])
        return [start for start, _ in holes(np.zeros(30 * RATE))]

    return starts


@pytest.mark.parametrize(
    ("start", "frames", "step_db", "is_hole"),
    [
        (0, 319, 25.9, False),
        (0, 319, 26, True),
        (0, 320, 20, True),
        (10 * RATE, 799, 20, True),
        (10 * RATE, 800, 20, False),
        (9 * RATE, RATE, 20, False),
        (9 * RATE, RATE - 1, 20, True),
    ],
)
def test_a_ramped_gap_is_written_if_it_is_a_breath_or_a_stop(kept, start, frames, step_db, is_hole):
    assert kept((start, start + frames, step_db)) == [start] * is_hole


@pytest.mark.parametrize(
    ("steps_db", "count"),
    [([20, 20], 2), ([20, 20, 26], 3), ([20, 20, 20, 35, 36], 1), ([20, 20, 20, 30, 30, 30], 6)],
)
def test_music_is_gated_if_three_gaps_and_most_have_a_ramp(kept, steps_db, count):
    assert len(kept(*[(500 * n, 500 * n + 500, db) for n, db in enumerate(steps_db)])) == count


def test_a_gap_within_the_one_before_is_not_counted_again(kept):
    assert kept((0, 500, 40), (600, 1200, 40), (1199, 1800, 40)) == [0, 600]
