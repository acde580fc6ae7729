import numpy as np
import pytest

from music_eval import Features, compare_runs, evaluate
from music_eval.kinds.audio.sets.distributions import Distributions
from music_eval.stats.jackknife import groups_of
from tests.toy_encoder import FAD, KAD, Centre, cases, distances, vectors

REAL, BASE = vectors(0, 40), vectors(1, 30)


def run(rows, **arguments):
    return distances(cases(rows, genre=["folk", "rock"]), REAL, **arguments)


@pytest.mark.parametrize("columns", [4, 50])
def test_the_fast_jackknife_equals_reducing_each_subset(columns):
    def features(seed, rows):
        names = [str(n // 2) for n in range(rows)]
        return Features(vectors(seed, rows, columns=columns), names, names)

    ours, theirs = features(0, 14), features(1, 18)
    arguments = ours, theirs, groups_of(ours.sources), groups_of(theirs.sources)
    # The fast one holds the bandwidth fixed, so both must be given it.
    metric = Distributions().with_options(distances="fad,kad", bandwidth=0.5)
    slow = super(Distributions, metric).leave_out(*arguments)
    fast = metric.leave_out(*arguments)
    assert {FAD, KAD} <= {f"distributions.{path}" for path in fast}
    for path, sides in fast.items():
        assert np.concatenate(sides) == pytest.approx(np.concatenate(slow[path]), rel=1e-5), path


def test_the_interval_of_a_mean_s_difference_is_the_paired_t_interval():
    stats = pytest.importorskip("scipy.stats")
    before, after = BASE[:12], BASE[:12] + 0.1 * vectors(2, 12)
    reports = (evaluate(cases(rows), metrics=[Centre]) for rows in (before, after))
    entry = compare_runs(*reports)["measures"]["centre.mean"]
    expected = stats.ttest_rel(after[:, 0], before[:, 0])
    assert entry["ci95"] == pytest.approx(list(expected.confidence_interval()))
    assert entry["p_value"] == pytest.approx(expected.pvalue)


def test_stored_runs_show_which_genre_moved_away(tmp_path):
    old = run(BASE, output=tmp_path / "old")
    new = run(BASE + 0.3 * (np.arange(30) % 2)[:, None], output=tmp_path / "new")
    paths = tmp_path / "old", tmp_path / "new"
    comparison = compare_runs(*paths, gates=f"delta_high({KAD})<=1", gate_by="genre")
    delta = new.set_measures[FAD]["value"] - old.set_measures[FAD]["value"]
    assert comparison["measures"][FAD]["mean_delta"] == pytest.approx(delta)
    genres = comparison["groups"]["genre"]
    assert genres["rock"]["measures"][KAD]["verdict"] == "worse"
    assert genres["folk"]["measures"][KAD]["verdict"] == "unchanged"
    assert [gate["passed"] for gate in comparison["gates"]] == [False, True, False]

    (tmp_path / "old/report.sets.npz").unlink()
    comparison = compare_runs(*paths, gates=[f"delta({FAD})<=9", f"delta_high({FAD})<=9"])
    assert comparison["measures"][FAD]["mean_delta"] == pytest.approx(delta)
    assert [gate["passed"] for gate in comparison["gates"]] == [True, False]
    assert "report.sets.npz: is absent" in comparison["gates"][1]["message"]


def test_both_sides_have_the_same_cases():
    gate = f"delta({FAD})<=9"
    assert not compare_runs(run(BASE), run(BASE[:20]), gates=gate).passed
    comparison = compare_runs(run(BASE), run(BASE[:20]), gates=gate, allow_removed=True)
    assert comparison.passed
    assert comparison["measures"][FAD]["mean_delta"] == 0


def test_another_reference_set_is_not_compared():
    comparison = compare_runs(run(BASE), distances(cases(BASE), REAL[1:]), gates=f"delta({FAD})<=9")
    assert not comparison.passed
    assert "reference_set" in comparison["not_compared"]["distributions"]


def test_a_gate_holds_for_each_system():
    def systems(shift):
        return distances(cases(BASE, "a", system="a") + cases(BASE + shift, "b", system="b"), REAL)

    gates = compare_runs(systems(0), systems(0.2), gates=f"delta({FAD})<=0.01")["gates"]
    assert [(gate["group"]["value"], gate["passed"]) for gate in gates] == [
        ("a", True),
        ("b", False),
    ]
