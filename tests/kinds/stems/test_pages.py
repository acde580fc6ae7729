"""The pages of a separation run, and of a comparison of two, in Chromium."""

import pytest

from music_eval import compare_runs, score_separation
from tests.kinds.stems.test_scoring import QUICK, STEMS, write_song
from tests.peer_signals import STEM_RATE as RATE
from tests.reports.pages import is_copy_of, press, send_page, shown_seconds, sounding
from tests.signals import noise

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


@pytest.fixture
def dipping(tmp_path):
    """Songs of 20 s. In the system "bad", the drums are wrong from 12 to 15 s."""
    stems = {name: noise(20, rate=RATE, seed=n) for n, name in enumerate(("vocals", "drums"))}
    write_song(tmp_path / "truth/A", stems={**stems, "mixture": sum(stems.values())})
    for system in ("good", "bad"):
        write_song(tmp_path / system / "A", 20, stems)
    drums = 0.8 * stems["drums"]
    drums[12 * RATE : 15 * RATE] *= -1
    write_song(tmp_path / "bad/A", stems={"drums": drums})
    return tmp_path


def test_a_dip_is_embedded_and_a_click_on_it_plays_its_stem(dipping, page):
    score(dipping, "bad").write(dipping / "out", embed_audio=True)
    send_page(page, dipping / "out")
    assert page.locator(".detail dd:visible", has_text=".wav").count() == 0
    plot = page.get_by_role("img", name="SDR of each second")
    plot.scroll_into_view_if_needed()
    dip = plot.locator(".mark").bounding_box()
    page.mouse.click(dip["x"] + dip["width"] / 2, dip["y"] + dip["height"] - 5)
    sounding(page)
    drums = page.locator("figure", has=page.get_by_role("button", name="Pause"))
    assert drums.locator("strong").inner_text() == "drums"
    assert 12 <= shown_seconds(drums) <= 15.5


def test_a_sent_comparison_plays_every_stem_its_reference_and_the_mixture(dipping, page):
    runs = (score(dipping, system) for system in ("good", "bad"))
    compare_runs(*runs, output=dipping / "out", embed_audio=True)
    send_page(page, dipping / "out")
    page.get_by_text("Hear vocals").click()
    for name in ("Reference drums", "Mixture", "Baseline vocals", "Reference vocals"):
        deck = page.locator(".deck", has_text=name)
        press(deck, name)
        deck.locator(".play").click()
        assert sounding(page)[0].startswith("blob:")
        deck.locator(".play").click()
