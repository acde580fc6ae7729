"""The pages of a separation run, and of a comparison of two, in Chromium."""

import pytest

from music_eval import compare_runs, score_separation
from tests.kinds.stems.test_scoring import QUICK, STEMS, write_song
from tests.reports.pages import is_copy_of, sounding

TWO_STEMS = {"vocals": STEMS["vocals"], "accompaniment": sum(STEMS.values()) - STEMS["vocals"]}


@pytest.fixture
def songs(tmp_path):
    for name, sdr_db in (("A", 10), ("B", 12)):
        write_song(tmp_path / "truth/test" / name)
        write_song(tmp_path / "four" / name, sdr_db)
        write_song(tmp_path / "two" / name, sdr_db, TWO_STEMS)
        write_song(tmp_path / "worse" / name, sdr_db)
        write_song(tmp_path / "worse" / name, 3, {"other": STEMS["other"]})
    write_song(tmp_path / "truth/train/C")
    return tmp_path


def score(folder, *systems, **arguments):
    estimates = {name: folder / name for name in systems}
    return score_separation(folder / "truth", estimates, options=QUICK, **arguments)


def buttons(page):
    return page.locator(".case[open] .takes button").all_text_contents()


def test_every_stem_has_a_column_and_one_player(songs, page):
    score(songs, "four", "two", "worse", gates="separation.vocals.sdr_db>=11").write(songs / "out")
    page.goto((songs / "out/report.html").as_uri())
    headings = page.locator("#headings .value .sorter")
    stems = ["vocals", "accompaniment", "bass", "drums", "other"]
    assert headings.all_text_contents() == [f"SDR, {stem} (dB)" for stem in stems]
    lines_of_the_word = """(button) => {
        const text = button.firstChild, range = new Range();
        range.setStart(text, "SDR, ".length);
        range.setEnd(text, text.length);
        return range.getClientRects().length;
    }"""
    assert headings.nth(1).evaluate(lines_of_the_word) == 1
    page.goto((songs / "out/report.html").as_uri() + "#case=four/test/A")
    assert buttons(page) == ["Estimate", "Reference"] * 4


def test_a_finding_plays_the_stem_that_it_is_about(songs, page):
    score(songs, "worse", gates="separation.other.sdr_db>=5").write(songs / "out")
    page.goto((songs / "out/report.html").as_uri())
    page.get_by_role("button", name="Hear gate").click()
    assert is_copy_of(sounding(page)[0], songs / "worse/A/other.wav")


@pytest.mark.parametrize(("candidate", "stem"), [("worse", "other"), ("two", "vocals")])
def test_a_comparison_switches_within_the_stem_that_moved(songs, page, candidate, stem):
    compare_runs(score(songs, "four"), score(songs, candidate), output=songs / "out")
    page.goto((songs / "out/report.html").as_uri() + "#case=test/A")
    assert buttons(page) == [f"{role} {stem}" for role in ("Baseline", "Candidate", "Reference")]
    page.get_by_role("button", name=f"Baseline {stem}").click()
    page.get_by_role("button", name="Play").click()
    assert is_copy_of(sounding(page)[0], songs / f"four/A/{stem}.wav")
    page.get_by_text("Hear bass").click()
    page.get_by_role("button", name="Reference bass").wait_for()


def test_the_terminal_names_a_folder_once_and_not_as_a_file(songs, cli):
    done = cli(
        *("score-separation", "--reference", "truth", "--estimate", "four", "--sdr-only"),
        *("--museval-json", "--output", "out", "--jobs", "1"),
    )
    assert "note skipped truth/train (" in done.stdout
    assert "out/table.tex, out/museval, and out/report.html" in done.stdout
