import csv
import json
from xml.etree import ElementTree

import pytest

from music_eval import InputError, evaluate, load_report, report_schema
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from music_eval.reports import loading
from tests.reports.pages import is_copy_of, sounding
from tests.signals import RATE, melody

HOSTILE = "=</script><img id=planted src=x>|`[a](b) @team \x1b[31m\n::error::x"


@pytest.fixture
def written(cli, tmp_path):
    samples = melody(8)
    write_wave(tmp_path / "clean #1?.wav", samples, RATE)
    samples[int(4.1 * RATE) : int(5.1 * RATE)] = 0
    write_wave(tmp_path / "hole.wav", samples, RATE)
    broken = {
        "id": HOSTILE,
        "audio": "hole.wav",
        "reference": "clean #1?.wav",
        "prompt": HOSTILE,
        "labels": {"genre": HOSTILE},
    }
    cases = [
        {"id": "clean", "audio": "clean #1?.wav", "labels": {"genre": "folk"}},
        {**broken, "expectations": {"max_dropout_seconds": 0.5}},
    ]
    write_records(tmp_path / "m.jsonl", cases)
    flags = ("--output", "out", "--junit", "j.xml", "--csv", "r.csv", "--github")
    return cli(
        "evaluate",
        "m.jsonl",
        *flags,
        env={
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
            "GITHUB_WORKSPACE": str(tmp_path),
        },
    )


def test_users_text_stays_text_in_every_format(written, tmp_path):
    pytest.importorskip("jsonschema").validate(
        json.loads((tmp_path / "out/report.json").read_text()), report_schema()
    )
    assert load_report(tmp_path / "out").results[1]["id"] == HOSTILE
    commands = [line for line in written.stdout.split("\n") if line.lstrip().startswith("::")]
    assert [line.partition(",title")[0] for line in commands] == ["::error file=m.jsonl,line=2"]
    assert "\x1b" not in written.stdout
    for markdown in ((tmp_path / name).read_text() for name in ("out/report.md", "summary.md")):
        assert not any(part in markdown for part in ("<img", "[a](b)", "@team", "\x1b"))
    failed = ElementTree.parse(tmp_path / "j.xml").findall(".//testcase[failure]")
    assert [case.get("name")[:10] for case in failed] == [HOSTILE[:10]]
    with open(tmp_path / "r.csv", newline="", encoding="utf-8") as file:
        row = list(csv.DictReader(file))[1]
    assert (row["id"], float(row["integrity.peak_dbfs"]) < 0) == ("'" + HOSTILE, True)


def test_markdown_fits_a_comment_and_counts_the_rest():
    text = evaluate(
        [{"id": f"case-{n}", "audio": f"absent-{n}.wav"} for n in range(1500)]
    ).markdown()
    assert len(text.encode()) <= 60_000
    assert f"*{1500 - text.count('### case-'):,} more clips left out" in text


def test_users_text_stays_text_on_the_page(written, page, tmp_path):
    page.goto((tmp_path / "out/report.html").as_uri())
    first = page.locator(".case").first
    assert first.locator("summary strong").text_content() == HOSTILE.replace("\x1b", "\\u001b")
    first.get_by_role("img", name="Spectrogram").wait_for()
    assert page.locator("#planted").count() == 0
    first.get_by_role("button", name="Hear dropout_detected").click()
    first.get_by_role("button", name="Reference").first.click()
    assert is_copy_of(sounding(page, 3.3)[0], next(tmp_path.rglob("clean #1[?].wav")))
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_report_of_many_cases_has_one_a_line_and_opens_without_being_held_whole(
    tmp_path, monkeypatch
):
    cases = [
        {"id": f"é\n{n}", "lyrics": "la la", "transcript": "la " * (n % 3)} for n in range(501)
    ]
    report = evaluate(cases, output=tmp_path)
    text = (tmp_path / "report.json").read_text(encoding="utf-8")
    assert text.count('\n    {"id":') == 501
    monkeypatch.setattr(loading, "_WHOLE_BYTES", 0)
    loaded = load_report(tmp_path)
    assert not isinstance(loaded.results, list)
    assert loaded.to_dict() == report.to_dict() == json.loads(text)

    (tmp_path / "report.json").write_text(text[: text.rindex("\n    {")], encoding="utf-8")
    with pytest.raises(InputError, match=r"report\.json"):
        load_report(tmp_path)
