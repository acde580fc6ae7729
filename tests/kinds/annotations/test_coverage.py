"""What an annotation does not cover, on cases small enough to work out by hand."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval import LeftOut
from music_eval.kinds.annotations.metrics import coverage


def test_rows_that_only_touch_the_span_are_dropped():
    spans, labels = coverage.within(np.array([0, 1, 1, 2, 2, 3, 3, 4.0]), "abcd", 1, 3)
    assert (spans.tolist(), labels) == ([[1, 2], [2, 3]], ["b", "c"])


def test_only_a_gap_of_over_a_tenth_of_a_second_becomes_a_row():
    given = [[-1, 0], [0.1, 2], [2.125, 3], [5, 6]]
    spans, labels = coverage.with_gaps_as("none", np.array(given), list("abcd"))
    assert spans.tolist() == [[-1, 0], [0.1, 2], [2, 2.125], [2.125, 3], [3, 5], [5, 6]]
    assert labels == ["a", "b", "none", "c", "none", "d"]


@pytest.mark.parametrize(
    ("times", "end", "silent"),
    [
        ([], 5, []),
        ([1], 2, [0, 0.9, 1.1, 2]),
        ([0, 0.01, 0.02, 0.09, 0.1], 0.1, []),
        ([0, 0.01, 0.02, 0.5, 0.51], 0.51, [0.03, 0.49]),
        ([0, 0.0625, 0.125, 0.25, 0.3125], 0.3125, []),
        ([0, 0.0625, 0.125, 0.3125, 0.375], 0.375, [0.1875, 0.25]),
        ([2, 2.5, 3, 6], 9, [0, 1.5, 6.5, 9]),
    ],
)
def test_a_gap_in_a_contour_is_closed_one_hop_from_each_side(times, end, silent):
    assert coverage.silent_frames(np.array(times, float), end).tolist() == pytest.approx(silent)


def test_spans_beyond_the_reference_count_by_their_length():
    assert list(coverage.spans_beyond(np.array([[1.0, 4], [6, 11]]), 2, 10)) == [
        LeftOut(0.25, "the estimate goes beyond the reference's 2 to 10 s")
    ]
    assert not list(coverage.spans_beyond(np.array([[1.5, 10.5]]), 2, 10))


@pytest.mark.parametrize(
    ("pitched", "shares"),
    [([1, 2, 10, 11], []), ([0.9, 2, 10, 10], [0.25]), ([1.5, 2, 10, 11.1], [0.5]), ([], [])],
)
def test_frames_beyond_the_reference_count_once_one_is_a_second_out(pitched, shares):
    words = "the estimate goes beyond the reference's 2 to 10 s"
    found = coverage.frames_beyond(np.array(pitched, float), np.array([2.0, 10]))
    assert list(found) == [LeftOut(share, words) for share in shares]
