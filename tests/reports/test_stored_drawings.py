"""A stored report.drawings.zip never changes, and must always open beside its report."""

import shutil

import pytest

from music_eval import compare_runs, evaluate, load_report
from music_eval.reports.stored_drawings import FILE_NAME, drawings_of
from tests.conftest import ROOT


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/samples/3/drawings", tmp_path / "drawings")


def test_the_stored_words_of_a_song_open(stored):
    (view,) = drawings_of(load_report(stored), [0])[0]
    pairs = [pair for line in view["lines"] for pair in line["pairs"]]
    assert " ".join(written for written, _ in pairs) == "salt on the window a kite in the rain"
    assert [pair for pair in pairs if pair[0] != pair[1]] == [["kite", "light"]]


def test_a_report_opens_without_drawings_that_are_cut_short(stored):
    archive = stored / FILE_NAME
    archive.write_bytes(archive.read_bytes()[:200])
    assert drawings_of(load_report(stored), [0]) == {}


def test_a_report_that_was_loaded_first_brings_its_drawings_to_a_comparison(stored, tmp_path):
    baseline = load_report(stored)
    song = {"id": baseline.results[0]["id"], "lyrics": "a line", "transcript": "a lime"}
    candidate = evaluate([song], gates="lyrics_adherence.words>=100")
    compare_runs(baseline, candidate, output=tmp_path / "comparison")
    assert '["kite","light"]' in (tmp_path / "comparison/report.html").read_text(encoding="utf-8")
