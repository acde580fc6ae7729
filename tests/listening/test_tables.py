"""Tables from webMUSHRA and pymushra, as people really have them."""

import csv

import numpy as np
import pytest

from music_eval import InputError, UsageError, analyze_listening_study, tabulate_runs

WEBMUSHRA = ("session_uuid", "trial_id", "rating_stimulus", "rating_score")


def ratings(levels, raters=8, pages=("t0", "t1", "t2", "t3", "t4", "t5"), spread=2):
    generator = np.random.default_rng(0)
    return [
        (f"u{rater}", page, signal, int(level - generator.integers(0, spread + 1)))
        for rater in range(raters)
        for page in pages
        for signal, level in levels.items()
    ]


@pytest.fixture
def table(tmp_path):
    def write(rows, header=WEBMUSHRA, separator=","):
        with open(tmp_path / "mushra.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows([header, *rows])
        return tmp_path / "mushra.csv"

    return write


def means(report):
    return {name: own["mean"] for name, own in report["ratings"]["quality"].items()}


def test_names_join_in_any_letter_case(table):
    rows = ratings({"Reference": 100, "Opus": 80, "mp3": 60})
    expected = means(analyze_listening_study(table(rows)))
    mixed = [
        (r.upper(), p.upper(), s.lower(), score) if at % 2 and at > 2 else (r, p, s, score)
        for at, (r, p, s, score) in enumerate(rows)
    ]
    report = analyze_listening_study(table(mixed))
    assert means(report) == expected
    assert list(expected) == ["reference", "Opus", "mp3"]
    assert (report["raters"], report["ratings"]["quality"]["Opus"]["items"]) == (8, 6)


def test_a_training_page_is_asked_about(table, cli):
    tests = ratings({"reference": 100, "opus": 80, "mp3": 60}, pages=("night_train", "t1"))
    path = table([*ratings({"opus": 10, "mp3": 90}, pages=["Training_1"]), *tests])
    with pytest.raises(
        InputError, match=r'"Training_1" may be for training.*--training-pages none'
    ):
        analyze_listening_study(path)
    with pytest.raises(UsageError, match='did you mean "training_1"'):
        analyze_listening_study(path, training_pages="trainig_1")
    assert "opus won" in cli("analyze-listening-study", path, "--training-pages=Training_1").stdout
    assert analyze_listening_study(path, training_pages="none")["answers"] == 24
    report = analyze_listening_study(path, training_pages=["Training_1"])
    assert report.attachments["answers.csv"].count('"practice"') == 16
    assert means(report) == means(analyze_listening_study(table(tests)))


def test_a_reference_under_another_name_is_asked_about_and_does_not_compete(table):
    rows = ratings({"hidden_ref": 100, "opus": 80, "refinegan": 60, "anchor_lp": 20})
    rows = [(*row[:3], 50) if row[::2] == ("u0", "hidden_ref") else row for row in rows]
    with pytest.raises(InputError, match='pass --hidden-reference "hidden_ref" if so'):
        analyze_listening_study(table(rows))
    report = analyze_listening_study(table(rows), hidden_reference="hidden_ref", screen=True)
    assert report.lead.startswith("On quality, opus won")
    assert report["excluded_raters"] == ["u0"]
    standings = {row["system"]: row["standing"] for row in tabulate_runs({"s": report}).rows()}
    assert standings == {
        "anchor_lp": None,
        "hidden_ref": None,
        "opus": "best",
        "refinegan": "worse",
    }
    counted = analyze_listening_study(table(rows), hidden_reference="none", exclude_raters=["u0"])
    assert counted.lead.startswith("On quality, hidden_ref won")


def test_the_report_describes_the_scale_and_the_signals_that_the_file_has(table):
    report = analyze_listening_study(
        table(ratings({"reference": 5, "C1": 4, "C2": 3})), screen=True
    )
    assert (report["scale"]["low"], report["scale"]["high"], report["raters"]) == (1, 5, 8)
    text = report.markdown()
    assert "fit a scale from 1 to 5" in text
    assert not [words for words in ("anchor", "Excellent", "(s)") if words in text]
    text = analyze_listening_study(table(ratings({"C1": 80, "anchor35": 9}))).markdown()
    assert "anchor35 is the reference low-passed" in text
    assert "anchor70 is" not in text
    assert "hidden reference is named" not in text


def test_the_export_of_pymushra_reads_as_webmushras_file_does(table):
    rows = ratings({"reference": 100, "C1": 80, "C2": 60})
    expected = analyze_listening_study(table(rows))
    header = (
        "questionaire_uuid",
        "wm_id",
        "responses_stimulus",
        "responses_score",
        "wm_type",
        "wm_testId",
    )
    exported = [(*row[:3], f"{row[3]}.0", "mushra", "codecs") for row in rows]
    exported.append(("u0", "volume", "", "", "paired_comparison", "codecs"))
    report = analyze_listening_study(table(exported, header, ";"))
    assert (report["ratings"], report["title"]) == (expected["ratings"], "codecs")


def test_an_interval_holds_only_differences_that_the_scale_allows(table):
    scores = {"u0": {"a": 100, "b": 0}, "u1": {"a": 30, "b": 50}}
    rows = [(r, page, s, n) for r, own in scores.items() for page in "xy" for s, n in own.items()]
    (pair,) = analyze_listening_study(table(rows))["differences"]["quality"]
    assert (pair["difference"], pair["ci95"], pair["winner"]) == (40, [-100, 100], None)


def test_the_table_marks_the_winner_where_the_loser_had_only_easy_items(table):
    easy, hard = ("e0", "e1", "e2", "e3"), ("h0", "h1", "h2", "h3")
    rows = [*ratings({"opus": 90, "mp3": 80}, pages=easy), *ratings({"opus": 40}, pages=hard)]
    report = analyze_listening_study(table(rows))
    assert means(report)["mp3"] > means(report)["opus"]
    assert report.lead.startswith("On quality, opus won")
    assert "opus and mp3 were not rated on the same items" in report.markdown()
    standings = {row["system"]: row["standing"] for row in tabulate_runs({"s": report}).rows()}
    assert standings == {"mp3": "worse", "opus": "best"}
