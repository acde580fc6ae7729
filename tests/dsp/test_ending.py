"""Cut endings in levels that are given frame by frame."""

import pytest

from music_eval.dsp.ending import cut_frame
from tests.dsp.planted import at_levels, opened


@pytest.mark.parametrize(
    ("levels", "frame"),
    [
        ([-20] * 300 + [-61] * 50, 300),
        ([-20] * 300 + [-59] * 50, None),
        ([-20] * 800 + [-41.9] * 200, 1000),
        ([-20] * 800 + [-42.1] * 200, None),
        ([-20] * 800 + [-33.1] * 50, 850),
        ([-20] * 800 + [-33.3] * 50, None),
        ([-20] * 800 + [-29.8] * 10, 810),
        ([-20] * 800 + [-29.9] * 10, None),
        ([-81] * 300, None),
    ],
)
def test_a_cut_keeps_near_the_typical_level_the_last_phrase_and_the_last_moment(levels, frame):
    assert cut_frame(*opened(at_levels(levels))) == (frame and 80 * frame)


def test_a_cut_lies_within_the_audio():
    assert cut_frame(*opened(at_levels([-20] * 100)[:-30])) == 7970
