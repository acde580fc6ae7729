"""A run's page in Chromium: its address, its table of cases and its sound."""

import shutil

import numpy as np
import pytest

from music_eval import Document, Measure, Metric, Value, evaluate
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from music_eval.reports import excerpts, report_html
from music_eval.reports.sections import DataTable, Section
from tests.reports.pages import (
    SOUNDING,
    Sung,
    is_copy_of,
    listed,
    served,
    sounding,
    wait_for_silence,
    wait_for_step,
)
from tests.run.test_gates import run
from tests.signals import melody

RATE = 16_000
GATE = "integrity.longest_dropout_seconds<=0.5"


@pytest.fixture
def clips(tmp_path):
    """Three clips of falling level. The middle one is long, and silent from 12.1 to 13.1 s."""
    rows = []
    for name, seconds, gain in (("loud", 3, 1), ("hole", 16, 0.5), ("soft", 3, 0.2)):
        samples = gain * melody(seconds, RATE)
        samples[int(12.1 * RATE) : int(13.1 * RATE)] = 0
        write_wave(tmp_path / f"clips/{name}.wav", samples, RATE)
        rows.append({"id": name, "audio": f"{name}.wav", "prompt": "la " * 100 + f"end-of-{name}"})
    rows[0]["labels"] = {"genre": "folk"}
    write_records(tmp_path / "clips/m.jsonl", rows)
    return tmp_path / "clips/m.jsonl"


def write_page(clips, folder="out", **arguments):
    folder = clips.parents[1] / folder
    evaluate(clips, metrics="integrity", gates=GATE).write(folder, **arguments)
    return (folder / "report.html").as_uri()


def test_the_address_holds_search_sort_and_case(clips, page):
    page.goto(write_page(clips))
    for words, found in (
        ("genre folk", "loud"),
        ("exceeds limit", "hole"),
        ("end-of-soft", "soft"),
    ):
        page.locator("#search").fill(words)
        assert listed(page) == [found]
    page.locator("#search").fill("")
    page.locator("#column").select_option("integrity.peak_dbfs")
    assert listed(page) == ["soft", "hole", "loud"]
    page.locator("#headings [aria-pressed=true]").click()
    assert listed(page) == ["loud", "hole", "soft"]
    page.locator(".case > summary").first.click()
    link = page.url

    page.goto("about:blank")
    page.goto(link)
    assert listed(page) == ["loud", "hole", "soft"]
    facts = page.locator(".case[open] .facts").inner_text()
    assert "genre: folk" in facts
    assert "loud.wav" in facts

    page.locator("#finding").select_option("integrity:gate")
    assert listed(page) == ["hole"]
    page.go_back()
    page.locator(".case[open]").wait_for()
    assert listed(page) == ["loud", "hole", "soft"]
    assert page.locator("#finding").input_value() == ""
    assert "This leaves out 2 clips with no genre" in page.locator("#summaries").inner_text()


def test_a_failure_plays_from_its_place_on_a_server_without_ranges(clips, page, tmp_path):
    write_page(clips)
    with served(tmp_path) as address:
        page.goto(f"{address}/out/report.html")
        page.get_by_role("button", name="Hear gate at 12.1").click()
        assert sounding(page)[1] > 11
        page.locator(".case > summary").first.click()
        wait_for_silence(page)


def test_a_click_on_a_marked_waveform_plays_from_the_click(clips, page):
    page.goto(write_page(clips))
    waveform = page.get_by_role("img", name="Waveform")
    waveform.locator(".mark").first.wait_for()
    waveform.scroll_into_view_if_needed()
    mark = waveform.locator(".mark").first.bounding_box()
    page.mouse.click(mark["x"] + 0.8 * mark["width"], mark["y"] + 30)
    assert sounding(page)[1] > 12.8


def test_excerpts_play_without_the_files_and_say_what_is_left_out(clips, page, monkeypatch):
    monkeypatch.setattr(excerpts, "BUDGET_BYTES", 60_000)
    address = write_page(clips, embed_audio=True)
    shutil.rmtree(clips.parent)
    shutil.rmtree(clips.parents[1] / "out/.audio")
    page.goto(address)
    page.get_by_role("button", name="Play", exact=True).click()
    assert sounding(page, 0.1)[0].startswith("blob:")
    assert "excerpt, from 10.6 to 15.6 s" in page.locator(".deck").inner_text()
    assert "embedded for the first 1 clip" in page.locator("#count").inner_text()

    page.goto(address + "#case=soft")
    page.get_by_text("cannot be played").wait_for()
    assert page.get_by_role("button", name="Play", exact=True).is_disabled()
    assert "--embed-audio" not in page.locator("#list").inner_text()


@pytest.mark.parametrize("embed_audio", [False, True])
def test_a_switch_keeps_its_place_and_an_alignment_plays_its_line(clips, page, embed_audio):
    folder = clips.parent
    write_wave(folder / "a.wav", melody(6, RATE), RATE)
    write_wave(folder / "b.wav", melody(6, RATE, seed=1), RATE)
    case = {"id": "song", "audio": folder / "a.wav", "parts": {"voice": folder / "b.wav"}}
    evaluate([case], metrics=[Sung]).write(folder / "out", embed_audio=embed_audio)
    if embed_audio:
        shutil.rmtree(folder / "out/.audio")
    page.goto((folder / "out/report.html").as_uri())
    page.get_by_role("button", name="Hear off_key").click()
    sounding(page)

    switch = page.locator("figure", has_text="Chorus")
    switch.get_by_role("button", name="Play").click()
    first, _ = sounding(page, 2.1)
    wait_for_step(page, 0.5)
    before, after, source = switch.get_by_role("button", name="Late voice").evaluate(
        f"""(button) => {{
            const before = {SOUNDING}[0].currentTime;
            button.click();
            return [before, {SOUNDING}[0].currentTime, {SOUNDING}[0].src];
        }}"""
    )
    assert source != first
    assert after - before == pytest.approx(0.5, abs=0.06)

    assert page.locator(".replaced del, .replaced ins").all_text_contents() == ["sail", "sale"]
    assert page.locator(".omitted del").text_content() == "the"
    assert page.locator(".added ins").text_content() == "<b>oh</b>"
    page.get_by_role("button", name="Hear this line").click()
    page.wait_for_function("document.querySelector('.clock').textContent.startsWith('0:01')")
    wait_for_silence(page)
    assert page.evaluate("document.querySelector('audio').currentTime") < 2.5


def test_odd_formats_and_arrays_play_from_a_symlinked_folder(clips, page, tmp_path):
    soundfile = pytest.importorskip("soundfile")
    samples = melody(2, RATE)
    soundfile.write(tmp_path / "double.wav", samples, RATE, "DOUBLE")
    soundfile.write(tmp_path / "apple.aiff", samples, RATE)
    sources = {
        "double": tmp_path / "double.wav",
        "apple": tmp_path / "apple.aiff",
        "array": (0.5 * samples, RATE),
        "plain": clips.with_name("loud.wav"),
    }
    (tmp_path / "far/away").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "far/away")
    cases = [{"id": name, "audio": source} for name, source in sources.items()]
    evaluate(cases, metrics="integrity", output=tmp_path / "link")
    for folder, name in [*(("link", name) for name in sources), ("far/away", "plain")]:
        page.goto((tmp_path / folder / "report.html").as_uri() + f"#case={name}")
        page.locator(".case[open]", has_text=name).get_by_role("button", name="Play").click()
        sounding(page, 0.01)

    evaluate(cases[-1:], metrics="integrity", output=tmp_path / "link")
    assert not (tmp_path / "link/.audio/playable").exists()


def test_past_the_budgets_a_case_still_plays_and_shows_its_values(clips, page, monkeypatch):
    monkeypatch.setattr(report_html, "_DRAWING_BYTES", 100)
    monkeypatch.setattr(report_html, "_VALUE_BYTES", 0)
    address = write_page(clips)
    page.goto(address)
    page.get_by_role("img", name="Waveform").wait_for()
    assert "Drawings are for the worst 1 clip" in page.locator("#count").inner_text()
    page.goto(address + "#case=soft")
    page.locator(".case[open]", has_text="soft.wav").get_by_role("button", name="Play").click()
    assert is_copy_of(sounding(page)[0], clips.with_name("soft.wav"))
    page.get_by_text("Values of integrity").click()
    page.locator(".detail").get_by_text("integrity.peak_dbfs").wait_for()


def test_a_long_table_filters_sorts_and_links_to_cases(page, tmp_path):
    report = run([{"x": x} for x in np.linspace(1, 0, 900)])
    rows = [[str(n), "odd" if n % 2 else "even", 900 - n] for n in range(900)]
    report.sections.append(Section("Replies", [DataTable(["Case", "Kind", "Size"], rows)]))
    report.write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert listed(page)[0] == "899"  # the worst comes first
    assert set(page.locator(".case .badge").all_text_contents()) == {"measured"}
    table = page.locator(".section", has_text="Replies")
    table.get_by_label("Filter the rows").fill("even")
    assert table.get_by_role("status").inner_text() == "450 of 900 rows"
    table.get_by_role("button", name="Size").click()
    assert table.locator("tbody td").first.inner_text() == "898"
    table.get_by_label("Filter the rows").fill("even 100 800")
    table.get_by_role("link", name="100").click()
    assert page.locator(".case[open] strong").inner_text() == "100"


@pytest.mark.parametrize(
    "rising",
    [
        ["−14.2† [−15.0, −13.4]", "−9.0 ★", "2.5‡", "10.0"],
        ["0 %", "<1 %", "1 %", "99 %", ">99 %", "100 %"],
    ],
)
def test_printed_numbers_sort_by_their_values(page, tmp_path, rising):
    table = DataTable(["Level"], [[text] for text in sorted(rising)])
    Document("Levels", "", {}, [Section("Levels", [table])]).write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.get_by_role("button", name="Level").click()
    assert page.locator("td").all_text_contents() == rising


def test_the_clock_carries_a_rounded_minute(page, tmp_path):
    run([{"x": 1}]).write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    times = page.evaluate("[0, 9.94, 59.96, 125.25].map(clockText)")
    assert times == ["0:00.0", "0:09.9", "1:00.0", "2:05.3"]


class Graded(Metric):
    name, version, needs = "graded", "1", ("extra",)
    measures = (Measure("state", "a word", type=str), Measure("right", "yes or no", type=bool))

    def measure(self, case):
        yield Value("state", "misread" if case.id in "ab" else "read")
        yield Value("right", case.id in "ac")


def test_text_and_yes_or_no_measures_are_filters(page, tmp_path):
    cases = [{"id": name, "transcript": "", "extra": {"x": 1}} for name in "abc"]
    evaluate(cases, metrics=[Graded], output=tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    page.locator("#label").select_option("graded.state: misread")
    assert listed(page) == ["a", "b"]
    page.locator("#label").select_option("graded.right: yes")
    assert listed(page) == ["a", "c"]


def test_a_question_opens_to_its_reply(tmp_path, page):
    question = {"task": "MCQ", "text": "Genre?", "options": ["folk", "rock"], "answer": "A"}
    evaluate([{"id": "q", "question": question, "response": "Surely rock."}]).write(tmp_path)
    page.goto((tmp_path / "report.html").as_uri() + "#case=q")
    page.locator(".detail").get_by_text("Surely rock.").wait_for(timeout=10_000)
    assert "Right answer" in page.locator(".detail").inner_text()


def test_on_a_phone_each_value_names_its_unit(clips, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(write_page(clips))
    label = "(node) => getComputedStyle(node, '::before').content"
    assert "Longest silence (s)" in page.locator(".case .value").first.evaluate(label)


def test_the_measure_of_a_failed_gate_is_the_first_column(clips, page):
    page.goto(write_page(clips))
    assert page.locator("#headings .value .sorter").first.inner_text() == "Longest silence (s)"
