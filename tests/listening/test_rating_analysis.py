"""MOS, MUSHRA and webMUSHRA results, against closed forms, peers and simulated panels."""

import csv
import io
import json
import shutil

import numpy as np
import pytest

from music_eval import (
    InputError,
    UsageError,
    analyze_listening_study,
    evaluate,
    init_listening_study,
    tabulate_runs,
)
from music_eval.listening.analysis.correlations import _rank_interval
from music_eval.listening.analysis.verdict import verdict
from music_eval.stats.crossed_means import crossed_mean
from music_eval.stats.holm import holm
from music_eval.stats.student import critical_t
from tests import panels
from tests.conftest import ROOT
from tests.listening.studies import HOSTILE, build, write_checks, write_manifests

QUALITIES = {"low": 2, "mid": 3, "top": 4}


def mos_response(key, rater, rate, **more):
    """`rate` gives a trial's rating."""
    answers = [
        {"trial_id": trial["id"], "ratings": dict.fromkeys(key["criteria"], rate(trial)), **more}
        for trial in (key["trials"][at] for at in key["orders"][0])
    ]
    return {"study_id": key["study_id"], "rater_id": rater, "answers": answers}


def answers_of(report):
    return list(csv.DictReader(io.StringIO(report.attachments["answers.csv"])))


@pytest.fixture(scope="module")
def three_systems(tmp_path_factory):
    """A MOS study in which louder sources are rated higher, and its ratings as an array."""
    folder = tmp_path_factory.mktemp("mos")
    manifests = write_manifests(folder, 8, levels={"low": 0.01, "mid": 0.1, "top": 0.5})
    key = init_listening_study(
        manifests, folder / "study", method="mos", criteria=["quality"], seed=1
    )
    noise = np.random.default_rng(0).integers(-1, 2, (3, 10, 8))
    table = np.array(list(QUALITIES.values()))[:, None, None] + noise

    def rating(rater, trial):
        given = table[list(QUALITIES).index(trial["system"]), rater, int(trial["case_id"][-1])]
        return 1 if trial["role"] == "practice" else int(given)

    responses = [mos_response(key, f"r{n}", lambda t, n=n: rating(n, t)) for n in range(10)]
    return folder, manifests, responses, table


def test_mos_means_counts_labels_and_verdict(three_systems, tmp_path):
    folder, _, responses, table = three_systems
    report = analyze_listening_study(folder / "study", responses, output=tmp_path)
    for system, own in zip(QUALITIES, table, strict=True):
        found = report["ratings"]["quality"][system]
        assert found["mean"] == pytest.approx(own.mean())
        assert found["n"] == 80
        assert found["ci95"][0] < own.mean() < found["ci95"][1]
        counts = report["distributions"]["quality"][system]["counts"]
        assert counts == np.bincount(own.ravel(), minlength=6)[1:].tolist()
        folk = report["strata"]["genre"]["folk"]["ratings"]["quality"][system]
        assert folk["mean"] == pytest.approx(own[:, 1::2].mean())
    pairs = report["differences"]["quality"]
    assert [(p["winner"], p["other"]) for p in pairs] == [
        ("top", "mid"),
        ("top", "low"),
        ("mid", "low"),
    ]
    gap = (table[2] - table[1]).mean()
    assert report.lead.startswith(
        f"On quality, top won: it was rated {gap:.2f} points above its closest rival mid (95 % "
    )
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == report.lead
    rows = answers_of(report)
    assert len(rows) == 10 * (24 + 3)
    assert sum(row["counted"] == "true" for row in rows) == 240
    alpha = pytest.importorskip("krippendorff").alpha(table.transpose(1, 0, 2).reshape(10, -1))
    agreement = report["inter_rater_agreement"]["quality"]
    assert agreement["krippendorff_alpha"] == pytest.approx(alpha, abs=1e-6)


def test_measures_correlate_as_scipy_says(three_systems):
    stats = pytest.importorskip("scipy.stats")
    folder, manifests, responses, table = three_systems
    runs = {name: evaluate(path, metrics="integrity", jobs=1) for name, path in manifests.items()}
    report = analyze_listening_study(folder / "study", responses, reports=runs)
    found = report["metric_correlation"]["quality"]["integrity.rms_dbfs"]
    levels = np.array([[row["integrity.rms_dbfs"] for row in run.rows()] for run in runs.values()])
    clips = (levels.ravel(), table.mean(axis=1).ravel())
    assert found["per_clip"]["n"] == 24
    assert found["per_clip"]["spearman"] == pytest.approx(stats.spearmanr(*clips)[0], abs=1e-6)
    assert found["per_clip"]["pearson"] == pytest.approx(stats.pearsonr(*clips)[0], abs=1e-6)
    low, high = found["per_clip"]["spearman_ci95"]
    assert 0.5 < low < found["per_clip"]["spearman"] < high <= 1
    pearson = stats.pearsonr(levels.mean(axis=1), table.mean(axis=(1, 2)))[0]
    assert found["per_system"] == {
        "n": 3,
        "spearman": 1,
        "pearson": pytest.approx(pearson, abs=1e-6),
    }
    rows = tabulate_runs({**runs, "panel": report}).rows()
    means = {row["system"]: row["mean"] for row in rows if row["measure"] == "ratings.quality"}
    assert means == pytest.approx(dict(zip(QUALITIES, table.mean(axis=(1, 2)), strict=True)))
    with pytest.raises(UsageError, match="holds none of the audio"):
        analyze_listening_study(folder / "study", responses, reports={"top": runs["low"]})


def test_one_odd_clip_gives_no_sure_correlation():
    odd, ratings = np.arange(48) == 0, np.arange(48.0)
    low, high = _rank_interval(odd * 1.0, ratings, np.arange(48) // 2, 500, 0)
    assert low < -0.25
    assert high > 0


def test_intervals_cover_at_twenty_raters_by_twenty_items():
    coverage = panels.rating_coverage(2000, 20, 20, draws=200, gap=0.4)
    assert all(0.93 <= share <= 0.97 for share in coverage)


def test_with_only_rater_effects_the_test_is_students_on_rater_means():
    stats = pytest.importorskip("scipy.stats")
    gaps = np.random.default_rng(0).normal(0.4, 1, 12)
    system, rater, item = np.indices((2, 12, 30)).reshape(3, -1)
    found = crossed_mean(np.where(system, 0, gaps[rater]), rater, item, minus=system == 1)
    assert found.value == pytest.approx(gaps.mean())
    assert found.p_value == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue)
    assert np.ptp(found.interval) == pytest.approx(2 * critical_t(11) * stats.sem(gaps))


def test_equal_ratings_leave_the_doubt_of_rounding_and_one_rater_gives_no_interval():
    rater, item = np.indices((8, 3)).reshape(2, -1)
    margin = 4.302653 / (12 * 24) ** 0.5
    found = crossed_mean(np.full(24, 4.0), rater, item)
    assert found.interval == pytest.approx((4 - margin, 4 + margin))
    assert crossed_mean(np.arange(3.0), rater[:3], item[:3]).interval is None


def test_holm_by_hand():
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])
    assert holm([0.7, 0.6]) == [1, 1]


def test_differences_are_corrected_for_all_pairs(three_systems):
    folder, generator = three_systems[0], np.random.default_rng(1)
    key = json.loads((folder / "study.organizer.json").read_text())
    responses = [
        mos_response(key, f"r{n}", lambda _: int(generator.integers(1, 6))) for n in range(9)
    ]
    report = analyze_listening_study(folder / "study", responses)
    pairs = report["differences"]["quality"]
    least = min(pairs, key=lambda pair: pair["p_value"])
    assert least["p_adjusted"] == pytest.approx(min(1, 3 * least["p_value"]), abs=1e-5)
    assert report.lead.startswith("On quality, the data cannot tell ")


@pytest.mark.parametrize(
    ("wins", "sentence"),
    [
        (["ac", "bc"], "the data cannot tell a and b apart, but c lost"),
        (["ab", "bc"], "only a is unbeaten, but the data cannot tell it from c"),
        (["ab", "bc", "ca"], "no system won, because each lost to another"),
    ],
)
def test_the_verdict_claims_no_more_than_the_pairs_show(wins, sentence):
    pairs = [{"system": one, "other": other, "winner": one} for one, other in wins]
    assert verdict("mos", {"x": dict.fromkeys("abc")}, {"x": pairs}) == f"On x, {sentence}."


def test_mos_screening_follows_p808_and_every_report_says_who_left(tmp_path, cli):
    folder, key = build(
        tmp_path,
        "mos",
        items=5,
        criteria=["quality"],
        min_listen_seconds=None,
        gold_clips=write_checks(tmp_path, "gold", [5]),
        trap_clips=write_checks(tmp_path, "trap", [2]),
    )
    first_test = next(trial for trial in key["trials"] if trial["role"] == "test")

    def rater(name, gold=5, trap=2, test=lambda t: 4 if t["system"] == "loudnet" else 2, heard=1.0):
        def rate(trial):
            return {"gold": gold, "trap": trap}.get(trial["role"]) or test(trial)

        return mos_response(key, name, rate, listened_seconds={"clip": heard}, note=f"={HOSTILE}")

    responses = [
        rater("good"),
        rater("near-gold", gold=4, heard=0.9),
        rater("barely-varies", test=lambda trial: 3 + (trial is first_test)),  # variance 0.1
        rater("far-gold", gold=3),
        rater("trapped", trap=3),
        rater("flat", test=lambda _: 3),
        rater("hasty", heard=0.5),
    ]
    flagging = analyze_listening_study(folder, responses)
    assert flagging["raters"] == 7
    assert flagging["excluded_raters"] == []
    for response in responses:
        (tmp_path / f"{response['rater_id']}.json").write_text(json.dumps(response))
    files = [f"{response['rater_id']}.json" for response in responses]
    done = cli("analyze-listening-study", folder, *files, "--screen", "--exclude-rater=good")
    output = tmp_path / "listening-report"
    report = json.loads((output / "report.json").read_text())
    reasons = {
        "far-gold": "missed 1 of 1 gold clip",
        "flat": "ratings hardly vary",
        "good": "left out by the organiser",
        "hasty": "did not hear every clip for the required time in 12 trials",
        "trapped": "missed 1 of 1 trap clip",
    }
    assert report["excluded_raters"] == list(reasons)
    assert report["ratings"]["quality"]["loudnet"]["n"] == 10
    texts = [(output / name).read_text() for name in ("report.md", "report.html", "answers.csv")]
    for name, reason in reasons.items():
        assert report["exclusion_reasons"][name][0].startswith(reason)
        assert all(name in text and reason in text for text in (*texts, done.stdout))
    assert "planted" in texts[1]
    assert "<b id=planted>" not in texts[1]
    assert next(csv.DictReader(io.StringIO(texts[2])))["note"] == f"'={HOSTILE}"
    with pytest.raises(InputError, match="--screen leaves no rater"):
        analyze_listening_study(folder, responses[3:], screen=True)


def write_webmushra(path, raters=8, items=7, changes=None, rater_column="session_uuid"):
    """`changes` maps (rater, item, stimulus) to a score."""
    usual = {"reference": 100, "anchor35": 15, "anchor70": 45, "C1": 80, "C2": 60}
    rows = [["session_test_id", "email", rater_column, "trial_id", "rating_stimulus"]]
    rows[0] += ["rating_score", "rating_time", "rating_comment"]
    for rater, item in np.ndindex(raters, items):
        for stimulus, score in usual.items():
            score = (changes or {}).get((rater, item, stimulus), score - (rater + item) % 5)
            note = "harsh,\nvery" * ((rater, item, stimulus) == (0, 0, "C2"))
            rows.append(["codecs", "private", f"u{rater}", f"t{item}", stimulus, score, 9000, note])
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def test_webmushra_results_are_screened_by_bs1534(tmp_path):
    changes = {
        (0, 0, "reference"): 89,  # 1 of 7 is under 15 %
        **{(1, item, "reference"): 89 for item in (0, 1)},
        **{(2, item, "reference"): 90 for item in range(7)},
        **{(rater, item, "anchor70"): 91 for rater in (3, 4) for item in (1, 2)},  # 25 % of raters
        **{(rater, item, "anchor70"): 95 for rater in (5, 6, 7) for item in (5, 6)},  # excused
        (0, 3, "C1"): 5,
    }
    path = write_webmushra(tmp_path / "mushra.csv", changes=changes)
    report = analyze_listening_study(path, screen=True, output=tmp_path / "out")
    assert report["exclusion_reasons"] == {
        "u1": ["rated the hidden reference under 90 on 2 of 7 items"],
        "u3": ["rated the 7 kHz anchor over 90 on 2 of 7 items"],
        "u4": ["rated the 7 kHz anchor over 90 on 2 of 7 items"],
    }
    kept = [60 - (rater + item) % 5 for rater in (0, 2, 5, 6, 7) for item in range(7)]
    assert report["ratings"]["quality"]["C2"]["mean"] == pytest.approx(np.mean(kept), abs=1e-6)
    assert report["ratings"]["quality"]["C1"]["n"] == 35
    assert [own["rating"] for own in report["outliers"] if own["system"] == "C1"] == [5]
    assert report.lead.startswith("On quality, C1 won: it was rated ")
    note = {"rater_id": "u0", "item": "t0", "note": "harsh,\nvery", "systems": ["C2"]}
    assert report["notes"] == [note]
    assert "| harsh, very |" in (tmp_path / "out/report.md").read_text()
    assert len(answers_of(report)) == 8 * 7 * 5
    assert "private" not in report.attachments["answers.csv"]


def test_webmushra_raters_must_be_told_apart(tmp_path, cli):
    path = write_webmushra(tmp_path / "answers.csv", 2, 2, rater_column="Your name")
    with pytest.raises(InputError, match="give --rater-column with one of: email, Your name"):
        analyze_listening_study(path)
    with pytest.raises(InputError, match=r'line 13: "private" rates "reference" in "t0" a second'):
        analyze_listening_study(path, rater_column="email")
    with pytest.raises(UsageError, match="would replace an input"):
        analyze_listening_study(path, rater_column="Your name", output=tmp_path)
    done = cli("analyze-listening-study", path, "--rater-column", "Your name")
    assert done.stdout.startswith("analyzed the answers of 2 raters on 5 systems\nOn quality, ")
    write_webmushra(path, 2, 2, {(0, 0, "anchor35"): 101, (0, 0, "C1"): "nan"})
    with pytest.raises(InputError, match=r'(?s)line 3: .* found "101".*line 5: .* found "nan"'):
        analyze_listening_study(path)


@pytest.mark.parametrize(
    ("method", "means"),
    [
        ("mos", {"loudnet": 4, "quietnet": 2}),
        (
            "mushra",
            {"reference": 100, "loudnet": 80, "anchor70": 50, "quietnet": 30, "anchor35": 10},
        ),
    ],
)
def test_stored_studies_of_the_second_format_open(method, means, tmp_path):
    samples = shutil.copytree(ROOT / "tests/samples/2/listening", tmp_path / "samples")
    report = analyze_listening_study(samples / method)
    assert report["raters"] == 2
    assert report["unfinished_raters"] == 1
    assert {name: own["mean"] for name, own in report["ratings"]["quality"].items()} == means
    assert [note["note"] for note in report["notes"]] == ["begun, then left"]


def test_the_closest_rival_is_the_runner_up_even_if_the_last_is_less_surely_beaten():
    pairs = [
        {
            "system": "a",
            "other": other,
            "winner": "a",
            "difference": gap,
            "ci95": None,
            "p_adjusted": p,
        }
        for other, gap, p in (("b", 0.5, 0.001), ("c", 2, 0.04))
    ]
    said = verdict(
        "mos", {"x": dict.fromkeys("abc"), "y": dict.fromkeys("abc")}, {"x": pairs, "y": pairs}
    )
    assert "0.50 points above its closest rival b (corrected p = 0.001)" in said
    assert said.endswith("On y, a won (corrected p = 0.04).")


def test_a_mushra_rater_who_never_played_the_reference_is_screened_out(tmp_path):
    folder, key = build(tmp_path, "mushra", 4, practice_trials=0, min_listen_seconds=0)

    def response(rater, reference_seconds):
        answers = [
            {
                "trial_id": trial["id"],
                "ratings": {s["id"]: 100 * (s["system"] == "reference") for s in trial["signals"]},
                "listened_seconds": {
                    "reference": reference_seconds,
                    **{s["id"]: 0.3 for s in trial["signals"]},
                },
            }
            for trial in key["trials"]
        ]
        return {"study_id": key["study_id"], "rater_id": rater, "answers": answers}

    report = analyze_listening_study(
        folder, [response("hasty", 0), response("good", 2)], screen=True
    )
    assert report["exclusion_reasons"] == {
        "hasty": ["did not hear every clip for the required time in 4 trials"]
    }
    assert [row["listened_seconds"] for row in report["rater_screening"]] == [6, 14]
    assert "Listening time (seconds)" in report.markdown()


@pytest.mark.parametrize("method", ["mos", "mushra"])
def test_stored_answers_of_the_third_format_open_with_their_correction(method, tmp_path):
    samples = shutil.copytree(ROOT / "tests/samples/3/listening", tmp_path / "samples")
    for downloads, ratings in (([], {"2"}), ([samples / f"{method}-download.json"], {"2", "3"})):
        report = analyze_listening_study(samples / method, downloads)
        assert (report["raters"], report["unfinished_raters"]) == (2, 1)
        assert {row["rating"] for row in answers_of(report) if row["rater_id"] == "Done"} == ratings
