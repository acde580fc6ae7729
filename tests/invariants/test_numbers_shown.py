"""What is printed, drawn or damaged is what was computed or promised."""

from __future__ import annotations

import json

import numpy as np
import pytest

from music_eval import compare_runs, open_notes, score_separation, tabulate_runs
from music_eval.core.views import Estimates
from music_eval.kinds.annotations.metrics.coverage import silent_frames
from music_eval.kinds.notes.probes import Insertions, LengthErrors
from tests.run.test_gates import run

NOTES = np.column_stack([np.arange(100) / 10, np.arange(100) / 10 + 0.4, [60] * 100, [80] * 100])


def numbers(values, **keywords):
    return run([{"x": float(x)} for x in values], **keywords)


def test_insertions_fall_anywhere_within_the_piece():
    added = Insertions().damage(NOTES, 0.4, np.random.default_rng(0))[100:]
    assert np.histogram(added[:, 0], 3, (0, 9.9))[0].min() > 5
    assert added[:, 0].max() <= 9.9
    assert added[:, 1] - added[:, 0] == pytest.approx([0.4] * 40)


def test_length_errors_halve_or_double_their_share():
    damaged = LengthErrors().damage(NOTES, 0.3, np.random.default_rng(0))
    lengths, counts = np.unique((damaged[:, 1] - damaged[:, 0]).round(6), return_counts=True)
    assert (lengths.tolist(), counts[1]) == ([0.2, 0.4, 0.8], 70)


def test_two_frames_tell_their_hop():
    assert silent_frames(np.array([0, 0.01]), 1.0) == pytest.approx([0.02, 1.0])


def test_a_tuple_of_rows_is_read_as_rows():
    assert open_notes(((0, 1, 60), (1, 2, 62))).table()[:, 2].tolist() == [60, 62]


def test_select_chooses_the_annotation_of_notes(tmp_path):
    annotations = [
        {"namespace": "note_midi", "data": [{"time": 0, "duration": 1, "value": pitch}]}
        for pitch in (60, 72)
    ]
    (tmp_path / "a.jams").write_text(json.dumps({"annotations": annotations}))
    assert open_notes(tmp_path / "a.jams", select="1").table()[:, 2].tolist() == [72]


def test_a_song_that_is_absent_from_given_arrays_fails():
    stems = {"vocals": (np.random.default_rng(0).normal(0, 0.1, 8000), 8000)}
    report = score_separation({"a": stems, "b": stems}, {"ours": {"a": stems}})
    assert [result["status"] for result in report.results] == ["pass", "fail"]


@pytest.mark.parametrize("intervals", [True, False])
def test_a_table_prints_its_intervals_and_says_so(intervals):
    table = tabulate_runs({"a": numbers(range(10))}, intervals=intervals, digits=2)
    (row,) = table.rows()
    for text in (table.attachments["table.md"].replace("\\", ""), table.attachments["table.tex"]):
        assert (f"{row['ci95_low']:.2f}, {row['ci95_high']:.2f}" in text) is intervals
        assert ("Brackets hold" in text) is intervals


def test_the_plot_of_a_comparison_has_each_labels_interval_around_zero():
    labels = [{"genre": "ab"[n % 2]} for n in range(24)]
    steps = np.random.default_rng(0).normal(5, 1, 24) * (np.arange(24) % 2 + 1)
    comparison = compare_runs(numbers([0] * 24, labels=labels), numbers(steps, labels=labels))
    (plot,) = (b for s in comparison.sections for b in s.blocks if isinstance(b, Estimates))
    drawn = {(own.value, own.low, own.high) for own in plot.rows}
    for group in comparison["groups"]["genre"].values():
        entry = group["measures"]["given.x"]
        assert (entry["mean_delta"], *entry["ci95"]) in drawn
    assert plot.reference == 0
    assert comparison.rows()[0]["unit"] == ""


def test_new_failures_are_named_in_their_gates():
    gates = ["given.x>=1", "mean(given.x)>=1"]
    before, after = (numbers(values, gates=gates) for values in ([1, 1], [1, 0]))
    found = compare_runs(before, after, fail_on_new_failures=True)["gates"]
    assert [(own["gate"], own["group"], own["message"]) for own in found] == [
        ("no new failures", None, "1 case newly fails: 1"),
        ("no new failures of the run", None, "1 check newly fails: mean(given.x)>=1"),
    ]
    (same,) = compare_runs(before, before, fail_on_new_failures=True)["gates"]
    assert same["message"] == "0 cases newly fail"
