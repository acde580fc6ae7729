"""Lyrics on a page: they follow the song, in any script, and on both sides of a comparison."""

import pytest

from music_eval import compare_runs, evaluate
from music_eval.io.wav import write_wave
from tests.reports.pages import SOUNDING, open_page, send_page, shown_seconds, sounding
from tests.signals import melody

WORDS = ["sun", "river", "window", "garden", "silver", "thunder", "sea", "harbour", "fire", "snow"]
LINES = [f"{WORDS[n % 10]} {WORDS[n // 10]} {WORDS[(3 * n + 1) % 10]} now" for n in range(30)]


def sung(folder, changes, name="out", **arguments):
    """Write the page of a song with a line every 3 s. `changes` has those that went wrong."""
    write_wave(folder / "song.wav", melody(92, 8000)[:, :1], 8000)
    heard = {**dict(enumerate(LINES)), **changes}
    timed = [f"[{3 * n // 60:02}:{3 * n % 60:02}.00] {text}" for n, text in heard.items() if text]
    case = {"id": "song", "audio": folder / "song.wav", "lyrics": "\n".join(LINES)}
    case["transcript"] = "\n".join(timed)
    evaluate([case], metrics="lyrics_adherence").write(folder / name, **arguments)
    return folder / name


@pytest.mark.firefox
def test_the_page_follows_the_song(page, tmp_path):
    open_page(page, sung(tmp_path, {20: ""}))
    lines = page.locator(".aligned-line")
    assert lines.get_by_role("button").count() == len(LINES)
    page.get_by_role("button", name="Hear skipped_lines").click()
    assert 56 <= sounding(page)[1] <= 66

    lines.nth(2).get_by_role("button").click()
    page.get_by_label("Position").fill("81.2")
    current = page.locator(".aligned-line[aria-current]", has_text=LINES[27])
    current.wait_for()
    box, line = page.locator(".aligned").bounding_box(), current.bounding_box()
    assert box["y"] <= line["y"] <= box["y"] + box["height"] - line["height"]
    page.wait_for_function(f"{SOUNDING}[0]?.currentTime > 81.5")


def test_excerpts_hold_the_wrong_lines(page, tmp_path):
    wrong = {18: LINES[18].replace("now", "then"), 27: LINES[27].replace("now", "soon")}
    send_page(page, sung(tmp_path, wrong, embed_audio=True))
    for number in wrong:
        page.locator(".aligned-line").nth(number).get_by_role("button").click()
        sounding(page)
        assert 3 * number <= shown_seconds(page) <= 3 * number + 3.5


@pytest.mark.firefox
def test_each_line_has_its_own_direction_and_spacing(page, tmp_path):
    lyrics = "يا ليل يا عين طال السهر\nthe night is long\n月亮代表我的心"
    case = {"id": "a", "lyrics": lyrics, "transcript": lyrics.replace("طال", "قال")}
    evaluate([case], output=tmp_path)
    open_page(page, tmp_path)
    lefts = "(tokens) => tokens.map((token) => token.getBoundingClientRect().left)"
    lines = page.locator(".aligned-line")
    arabic, english = (lines.nth(n).locator(".token").evaluate_all(lefts) for n in (0, 1))
    assert (len(arabic), len(english)) == (6, 4)
    assert arabic == sorted(arabic, reverse=True)
    assert english == sorted(english)
    assert lines.nth(2).inner_text().strip() == "月亮代表我的心"


def test_a_comparison_shows_the_words_of_both_sides(page, tmp_path):
    runs = [sung(tmp_path, {3: LINES[3] + f" {word}" * n}, word) for n, word in enumerate("ab", 1)]
    compare_runs(*runs, output=tmp_path / "out")
    open_page(page, tmp_path / "out")
    for at, added in enumerate((["a"], ["b", "b"])):
        assert page.locator(".side").nth(at).locator(".added ins").all_text_contents() == added
    page.locator(".side").first.locator(".aligned-line").nth(3).get_by_role("button").click()
    assert sounding(page)[1] >= 9
    assert page.locator(".takes [aria-pressed=true]").inner_text() == "Baseline"
