import numpy as np
import pytest

from music_eval import (
    Document,
    InputError,
    UsageError,
    compare_distributions,
    evaluate,
    tabulate_runs,
)
from music_eval.cli.main import main
from music_eval.tabulate.steps import in_reading_order, steps_of
from tests.run.test_gates import Given
from tests.toy_encoder import FAD, KAD, cases, distances, vectors

REAL, BASE = vectors(0, 40), vectors(1, 24)
SETS = {"Old": BASE + 0.2, "New": BASE, "twin": BASE + 0.1 * vectors(2, 24)}
NOISE = np.random.default_rng(0).normal(size=(4, 24))
LISTENING = {
    "kind": "listening",
    "method": "mos",
    "raters": 20,
    "scale": {"unit": "MOS"},
    "ratings": {
        "quality": {
            name: {"mean": mean, "ci95": [mean - 0.3, mean + 0.3], "n": 400}
            for name, mean in {"old": 3.2, "new": 3.9, "twin": 3.8, "anchor": 1.5}.items()
        }
    },
    "differences": {
        "quality": [
            {"system": "new", "other": "old", "winner": "new", "p_adjusted": 0.001},
            {"system": "twin", "other": "new", "winner": None, "p_adjusted": 0.6},
        ]
    },
}


def scores(by_system, label="system", **arguments):
    rows = [
        {
            "id": f"{name}/{n}",
            "transcript": "",
            "source": f"p{n}",
            "extra": {"x": x},
            "labels": {label: name},
        }
        for name, values in by_system.items()
        for n, x in enumerate(values)
    ]
    return evaluate(rows, metrics=[Given], **arguments)


def column(table, path, key):
    return {row["system"]: row[key] for row in table.rows() if row["measure"] == path}


@pytest.fixture(scope="module")
def table():
    clips = scores({"Old": NOISE[0] - 3, "New": NOISE[1] + 0.3, "twin": NOISE[1] + NOISE[2]})
    sets = distances([c for n, rows in SETS.items() for c in cases(rows, n, system=n)], REAL)
    return tabulate_runs(
        {"clips": clips, "sets": sets, "study": Document("", "", LISTENING, [])},
        measures=["ratings.quality", FAD, "given.x", "distributions.prdc.recall"],
        systems="old,new,twin,anchor",
        titles={"given.x": "50% α_score"},
        digits={FAD: 4},
    )


def test_each_system_has_one_row_with_every_kind_of_measure(table):
    assert column(table, "ratings.quality", "mean") == {
        "Old": 3.2,
        "New": 3.9,
        "twin": 3.8,
        "anchor": 1.5,
    }
    assert column(table, "given.x", "mean")["Old"] == pytest.approx(NOISE[0].mean() - 3)
    expected = compare_distributions({**SETS, "real": REAL}, "real")["comparisons"]["Old"]
    fad = expected["frechet_embedding_distance"]
    assert column(table, FAD, "mean")["Old"] == pytest.approx(fad)
    assert f"{fad:.4f}" in table.attachments["table.md"]


def test_the_best_and_its_equals_are_marked_and_so_is_the_lack_of_a_test(table):
    for path in ("given.x", FAD, "ratings.quality"):
        standing = column(table, path, "standing")
        assert standing["Old"] == "worse", path
        assert {standing["New"], standing["twin"]} == {"best", "tied"}, path
    assert column(table, "ratings.quality", "standing")["anchor"] == "untested"
    assert column(table, "distributions.prdc.recall", "standing")["Old"] == "untested"
    assert "| New | 24 | **3.90**†" in table.attachments["table.md"]
    assert r"\underline{3.80}" in table.attachments["table.tex"]
    for words in (
        "n = 24 cases and 400 ratings by 20",
        "encoder samples",
        "no test against the best",
    ):
        assert words in table.attachments["table.tex"]


def test_a_report_of_distances_joins_its_system():
    corpora = compare_distributions({"new": BASE, "real": REAL}, "real")
    runs = {"Old": scores({"a": NOISE[0]}), "New": scores({"b": NOISE[1]}), "distances": corpora}
    found = column(tabulate_runs(runs), KAD, "mean")
    assert found == {"Old": None, "New": corpora["comparisons"]["new"]["kernel_audio_distance"]}


def test_rival_runs_of_the_same_systems_keep_their_own_rows():
    runs = {
        name: scores({"a": NOISE[n], "b": NOISE[n + 1]}) for n, name in enumerate(("main", "pr"))
    }
    assert list(column(tabulate_runs(runs), "given.x", "n")) == ["main/a", "main/b", "pr/a", "pr/b"]
    with pytest.raises(UsageError, match="the same measures"):
        tabulate_runs({"one": list(runs.values())})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("step-1000 step-10000 step-2000", "step-1000 step-2000 step-10000"),
        ("base ck-1M ck-500k", "base ck-500k ck-1M"),
        ("s3000 s2000 s1000", "s3000 s2000 s1000"),
        ("old new", "old new"),
    ],
)
def test_order(given, expected):
    assert in_reading_order(given.split()) == expected.split()


def test_checkpoints_keep_their_letter_case_and_are_plotted_by_step():
    names = ["Step-10000", "Step-500", "Step-2000"]
    table = tabulate_runs({"run": scores(dict(zip(names, NOISE, strict=False)), "ckpt")}, by="ckpt")
    assert list(column(table, "given.x", "n")) == ["Step-500", "Step-2000", "Step-10000"]
    (series,) = table.sections[0].blocks[-1].series
    assert series.x == [500, 2000, 10000]
    assert series.y == pytest.approx(NOISE[[1, 2, 0]].mean(axis=1))
    assert series.low == list(column(table, "given.x", "ci95_low").values())
    assert steps_of(["epoch=1-step=40", "epoch=2-step=80"]) == {
        "epoch=1-step=40": 40,
        "epoch=2-step=80": 80,
    }


def test_an_unmerged_shard_is_named(tmp_path, capsys):
    scores({"a": NOISE[0]}, shard=(1, 2), output=tmp_path / "part")
    assert main(["tabulate-runs", str(tmp_path / "part"), "--output", str(tmp_path / "out")]) == 0
    assert "only shard 1/2" in capsys.readouterr().err
    assert "only shard 1/2" in (tmp_path / "out/table.tex").read_text()


def test_mistakes_are_refused():
    runs = {"a": scores({"a": NOISE[0]})}
    with pytest.raises(UsageError, match=r'did you mean "given\.x"'):
        tabulate_runs(runs, titles={"given.y": "Y"})
    with pytest.raises(UsageError, match="digits must be from 0"):
        tabulate_runs(runs, digits="two")
    with pytest.raises(InputError, match="run analyze-listening-study again"):
        tabulate_runs({"study": Document("", "", {"kind": "listening"}, [])})


def test_sets_of_different_sizes_are_not_passed_off_as_alike():
    sizes = {"all": 24, "half": 12, "few": 3}
    runs = {name: distances(cases(BASE[:n]), REAL) for name, n in sizes.items()}
    recall = "distributions.prdc.recall"
    table = tabulate_runs(runs, measures=[FAD, recall])
    assert len({own for own in column(table, recall, "mean").values() if own}) == 2
    assert set(column(table, recall, "standing").values()) == {"best", "untested", None}
    for words in (
        "half and all share only 12 of their 24 sources",
        "differ in size (12 to 24 cases)",
        "few has no value for FAD and Recall: it needs at least 5 cases",
    ):
        assert words in table.attachments["table.tex"]
    alike = {"all": runs["all"], "other": distances(cases(BASE + 0.1), REAL)}
    assert tabulate_runs(alike)["warnings"] == []


def test_steps_can_be_the_names():
    runs = {step: scores({"a": NOISE[0] + step}) for step in (500, 0, 2000)}
    table = tabulate_runs(runs, measures="given.x", baseline=500)
    assert column(table, "given.x", "step") == {"0": 0, "500": 500, "2000": 2000}
    assert table["baseline"] == "500"
    with pytest.raises(UsageError, match="give each report a name"):
        tabulate_runs(list(runs.values()))


def test_mushras_reference_is_not_the_best_system_and_no_criterion_is_dropped():
    means = {"anchor35": 15, "new": 80, "old": 60, "reference": 100}
    rated = {name: {"mean": mean, "ci95": None, "n": 40} for name, mean in means.items()}
    criteria = ["quality", *(f"criterion_{n}" for n in range(9))]
    study = {**LISTENING, "method": "mushra", "ratings": dict.fromkeys(criteria, rated)}
    table = tabulate_runs({"study": Document("", "", study, [])})
    standings = {"anchor35": None, "new": "best", "old": "worse", "reference": None}
    assert column(table, "ratings.quality", "standing") == standings
    assert table["baseline"] == "new"
    assert len(table.rows()) == len(means) * len(criteria)


def test_an_amount_s_interval_stops_at_0_and_a_constant_gets_no_plot():
    def clips(holes):
        samples = [np.full(8000, 0.25) * (-1) ** np.arange(8000) for _ in range(8)]
        for own in samples[:holes]:
            own[2000:4000] = 0
        rows = [{"id": f"c{n}", "audio": (own, 8000)} for n, own in enumerate(samples)]
        return evaluate(rows, metrics="integrity")

    holes, duration = "integrity.longest_interruption_seconds", "integrity.duration_seconds"
    runs = {"old": clips(0), "new": clips(1)}
    assert runs["new"].measures[holes]["ci95"][0] < 0
    table = tabulate_runs(runs, measures=[holes, duration])
    assert column(table, holes, "ci95_low")["new"] == 0
    assert [plot.title for plot in table.sections[0].blocks[1:]] == ["Longest interruption"]
