"""What an annotation does not cover, on cases small enough to work out by hand."""

import numpy as np
import pytest

from music_eval import LeftOut, evaluate
from music_eval.kinds.annotations.metrics import coverage
from music_eval.kinds.annotations.metrics.key import MirKey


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


def scored(folder, task, reference, estimate):
    pytest.importorskip("mir_eval")
    (folder / "r.txt").write_text(reference)
    (folder / "e.txt").write_text(estimate)
    files = {"annotation": folder / "e.txt", "reference_annotation": folder / "r.txt"}
    return evaluate({"id": "a", "task": task, **files}).results[0]


@pytest.mark.parametrize("side", ["reference", "estimate"])
def test_an_unknown_chord_is_named_with_its_side_and_time(tmp_path, side):
    good = "0 2 C:maj\n2 4 G:maj\n"
    texts = {"reference": good, "estimate": good, side: good.replace("G:maj", "G:odd")}
    assert scored(tmp_path, "chord", **texts)["findings"][0]["message"] == (
        f'the {side}\'s chord "G:odd" at 2 s is not one that mir_eval knows; write it in '
        "Harte's syntax, such as A:min7/b3, or N"
    )


def frames(pitch, start, end):
    return "".join(f"{n / 20} {pitch}\n" for n in range(20 * start, 20 * end + 1))


@pytest.mark.parametrize(
    ("task", "reference", "estimate", "span", "percent"),
    [
        ("chord", "2 10 C\n", "0 12 C\n12 30 N\n", "2 to 10", "33.3"),
        ("segment", "1 5 A\n5 10 B\n", "0 5 A\n5 12.5 B\n", "0 to 10", "20"),
        ("melody", frames(440, 0, 3), frames(440, 0, 5) + "5.05 0\n5.1 0\n", "0 to 3", "39.6"),
        ("multipitch", frames(440, 0, 3), frames("440 660", 0, 5) + "5.05\n", "0 to 3", "39.6"),
    ],
    ids=["chord", "segment", "melody", "multipitch"],
)
def test_what_outlasts_the_reference_is_counted(tmp_path, task, reference, estimate, span, percent):
    found = scored(tmp_path, task, reference, estimate)["findings"]
    (message,) = (own["message"] for own in found if own["code"] == "left_out")
    assert message.startswith(f"the estimate goes beyond the reference's {span} s ({percent} % is")


def test_of_two_equal_tempi_the_first_is_the_main_one(tmp_path):
    found = (scored(tmp_path, "tempo", "60 120 0.5\n", f"{bpm}\n") for bpm in (60, 120))
    assert [own["metrics"]["mir_tempo"]["acc1"] for own in found] == [True, False]


def test_a_score_that_is_undefined_is_missing(tmp_path):
    missing = scored(tmp_path, "segment", "0 0.15 A\n", "0 0.15 A\n")["missing"]
    assert missing["mir_segment.rand_index"] == "mir_eval leaves it undefined for these annotations"


def test_the_signature_holds_the_version_of_mir_eval():
    version = pytest.importorskip("mir_eval").__version__
    assert MirKey().identity()["mir_eval"] == version
