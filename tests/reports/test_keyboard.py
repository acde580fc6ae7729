"""The keyboard and the address go where the reader does."""

import pytest

from music_eval import evaluate
from music_eval.io.wav import write_wave
from tests.reports.pages import listed, open_page
from tests.signals import melody

FOCUSED = "document.activeElement.textContent"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, cases = tmp_path_factory.mktemp("keyboard"), []
    for seed, name in enumerate("abc"):
        samples = melody(4, 8000, seed)
        write_wave(folder / f"{name}-reference.wav", samples, 8000)
        samples[16_800 : 24_800 if name != "c" else 0] = 0
        write_wave(folder / f"{name}.wav", samples, 8000)
        files = {"audio": folder / f"{name}.wav", "reference": folder / f"{name}-reference.wav"}
        cases.append({"id": name, **files})
    evaluate(cases, metrics="integrity", output=folder)
    return folder


@pytest.mark.firefox
def test_focus_follows_a_link_a_heading_and_the_list_of_columns(page, folder):
    open_page(page, folder)
    page.locator(".points").get_by_role("link", name="b", exact=True).press("Enter")
    page.wait_for_function("document.activeElement.matches('.case[open] > summary')")
    page.locator(".case[open] .hear:enabled").first.wait_for()
    page.keyboard.press("Tab")
    assert page.evaluate(FOCUSED) == "▶ 2.1 s"

    page.get_by_role("button", name="Name").press("Enter")
    page.keyboard.press("Enter")
    assert (page.evaluate(FOCUSED), listed(page)) == ("Name", ["c", "b", "a"])

    headings = page.locator("#headings .value")
    before = headings.count()
    page.locator("#column").focus()
    for _ in range(6):
        page.keyboard.press("ArrowDown")
    assert page.locator("#column").evaluate("(list) => list.selectedIndex") == 6
    assert headings.count() == before + 1


def test_keys_switch_the_case_in_hand_and_the_address_keeps_an_open_one(page, folder):
    open_page(page, folder, "a")
    first, second = (page.locator(".case", has_text=f"{name} dropout") for name in "ab")
    first.get_by_role("button", name="Play", exact=True).click()
    second.locator("> summary").press("Enter")
    second.locator(".play:enabled").wait_for()
    page.keyboard.press("2")
    heard = [case.locator(".takes [aria-pressed=true]").inner_text() for case in (first, second)]
    assert heard == ["Candidate", "Reference"]
    second.locator("> summary").press("Enter")
    assert page.url.endswith("#case=a")

    open_page(page, folder, "gone")
    page.get_by_text('This page has no clip called "gone".').wait_for()


def test_column_headings_stand_apart(page, folder):
    open_page(page, folder)
    boxes = page.locator("#headings .value > button").evaluate_all(
        "(all) => all.map((button) => button.getBoundingClientRect())"
    )
    crosses, titles = boxes[1:-1:2], boxes[2::2]
    assert min(t["left"] - x["right"] for x, t in zip(crosses, titles, strict=True)) >= 8


def test_replies_are_searched(page, tmp_path):
    question = {"task": "MCQ", "text": "Genre?", "options": ["folk", "rock"], "answer": "A"}
    replies = {"q1": "Surely rock, by the guitars.", "q2": "Folk, with a fiddle."}
    cases = [{"id": name, "question": question, "response": r} for name, r in replies.items()]
    evaluate(cases, output=tmp_path)
    open_page(page, tmp_path)
    page.locator("#search").fill("fiddle")
    assert listed(page) == ["q2"]
