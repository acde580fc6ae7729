import json

import numpy as np
import pytest

from music_eval import (
    InputError,
    MusicEvalWarning,
    UsageError,
    compare_distributions,
    compare_runs,
    embed,
    evaluate,
    load_report,
    merge_reports,
    report_schema,
)
from music_eval.testing import check_metric
from tests.conftest import ROOT
from tests.plugins import install
from tests.toy_encoder import FAD, KAD, Centre, Samples, cases, distances, folder_of, vectors

REAL, NEAR, FAR = vectors(0, 40), vectors(1, 24), vectors(2, 24, shift=2)


def fadtk_formula(x, y):
    linalg = pytest.importorskip("scipy.linalg")
    first, second = np.cov(x.T), np.cov(y.T)
    root = linalg.sqrtm(first @ second).real
    return np.square(x.mean(0) - y.mean(0)).sum() + np.trace(first + second - 2 * root)


def but_run(report):
    return {key: value for key, value in report.to_dict().items() if key != "run"}


def test_values_for_the_run_and_each_group_equal_the_peers():
    prdc = pytest.importorskip("prdc")
    report = distances(cases(NEAR, genre=["folk", "rock"]), cases(REAL))
    assert report.set_measures[FAD]["value"] == pytest.approx(fadtk_formula(NEAR, REAL))
    assert report.set_measures[FAD]["n"] == 24
    rock = report.groups["genre"]["rock"]["set_measures"]
    assert rock[FAD]["value"] == pytest.approx(fadtk_formula(NEAR[1::2], REAL))
    for name, value in prdc.compute_prdc(REAL, NEAR, 3).items():
        assert report.set_measures[f"distributions.prdc.{name}"]["value"] == pytest.approx(value)
    block = compare_distributions({"x": NEAR, "y": REAL}, "y")["comparisons"]["x"]
    assert report.set_measures[KAD]["value"] == pytest.approx(block["kernel_audio_distance"])
    assert "more than 500" in report.set_measures["distributions.fad_infinity"]["reason"]
    assert report.scalars()[FAD] == report.set_measures[FAD]["value"]
    assert (report.passed, report.summary["warnings"], report.measures) == (True, 0, {})
    pytest.importorskip("jsonschema").validate(report.to_dict(), report_schema())


@pytest.mark.parametrize(
    ("rows", "gate", "passed", "words"),
    [
        (NEAR, f"{FAD}<=0.05", True, "over 24 cases"),
        (FAR, f"{FAD}<=0.05", False, "exceeds limit"),
        (NEAR[:4], f"{FAD}<=99", False, "at least 5 cases"),
        (NEAR, "distributions.fad_infinity<=99", False, "more than 500"),
        ([*NEAR, np.full(4, np.nan)], f"{FAD}<=99", False, "1 of 25 cases could not"),
    ],
)
def test_gates(rows, gate, passed, words):
    report = distances(cases(rows), REAL, gates=gate)
    assert report.passed is passed
    assert words in report.gates[0]["message"]


@pytest.mark.parametrize(
    ("reference", "words"),
    [(REAL[:4], "at least 5 vectors, and has 4"), (np.tile(REAL[0], (9, 1)), "are equal")],
)
def test_a_reference_that_says_nothing_passes_no_gate(reference, words):
    report = distances(cases(NEAR), cases(reference), gates=f"{FAD}<=99")
    stored = compare_distributions({"x": NEAR, "y": reference}, "y", gates=f"{FAD}<=99")
    assert not report.passed
    assert not stored.passed
    assert words in report.gates[0]["message"]
    assert words in stored["gates"][0]["message"]
    assert distances(cases(NEAR), cases(REAL[:5]), gates=f"{FAD}<=99").passed


def test_a_reference_set_inside_the_run_draws_a_warning(tmp_path):
    real, new = folder_of(tmp_path / "real", REAL[:8]), folder_of(tmp_path / "new", FAR[:6])
    with pytest.warns(MusicEvalWarning, match="8 of 14 case.* reference set too, such as real/000"):
        assert not distances(tmp_path, real, fail_on_warning=True).passed
    assert distances(new, real, fail_on_warning=True).passed


@pytest.mark.parametrize("damage", [np.triu, np.negative])
def test_a_matrix_that_is_no_covariance_is_refused(damage, tmp_path):
    file, mean, covariance = tmp_path / "s.npz", REAL.mean(0), np.cov(REAL.T)
    np.savez(file, **{"samples.mu": mean, "samples.cov": damage(covariance)})
    with pytest.raises(InputError, match="is no covariance"):
        distances(cases(NEAR), file)
    np.savez(file, **{"samples.mu": mean, "samples.cov": covariance.astype(np.float16)})
    found = distances(cases(NEAR), file).set_measures[FAD]["value"]
    assert found == pytest.approx(fadtk_formula(NEAR, REAL), abs=1e-4)


def test_gate_by_finds_the_bad_genre():
    rows = np.stack([NEAR, FAR], axis=1).reshape(-1, 4)
    labelled = cases(rows, genre=["folk", "rock"])
    report = distances(labelled, REAL, gates=f"{FAD}<=0.12", gate_by="genre")
    assert [gate["passed"] for gate in report.gates] == [True, True, False]


def test_systems_are_never_pooled():
    both = cases(NEAR, "a", system="a") + cases(FAR, "b", system="b")
    report = distances(both, REAL, gates=f"{FAD}<=0.12")
    assert [(g["group"]["value"], g["passed"]) for g in report.gates] == [("a", True), ("b", False)]
    assert "several systems" in report.set_measures[FAD]["reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reference_set": None}, "give --reference-set"),
        ({"metrics": "integrity"}, "no metric of this run uses"),
        ({"gates": f"mean({FAD})<=1"}, "one number for the whole set"),
        ({"options": {"distributions.distances": "fid"}}, 'unknown distance "fid"'),
        ({"options": {"distributions.poling": "mean"}}, 'did you mean "pooling"'),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(UsageError, match=message):
        distances(cases(NEAR), **{"reference_set": REAL, **arguments})


def test_the_reference_is_embedded_once_and_known_by_its_content(tmp_path):
    real, cache = folder_of(tmp_path / "real", REAL), tmp_path / "cache"
    first = distances(cases(NEAR), real, cache=cache)
    second = distances(cases(FAR), real.rename(tmp_path / "moved"), cache=cache)
    assert second.head["run"]["outcomes"] == {"cached": 40, "measured": 24}
    assert second.head["metrics"] == first.head["metrics"]
    (tmp_path / "moved/000.wav").unlink()
    third = distances(cases(NEAR), tmp_path / "moved", cache=cache)
    assert third.head["run"]["outcomes"]["measured"] == 0
    assert (
        third.head["metrics"]["distributions"]["signature"]
        != (first.head["metrics"]["distributions"]["signature"])
    )


def test_a_broken_reference_file_fails_the_run(tmp_path):
    (folder_of(tmp_path / "real", REAL) / "bad.wav").write_bytes(b"RIFF")
    report = distances(cases(NEAR), tmp_path / "real")
    assert not report.passed
    assert "bad.wav" in report.set_measures[FAD]["reason"]


def test_stored_references(tmp_path):
    expected = pytest.approx(fadtk_formula(NEAR, REAL))
    mean, covariance = REAL.mean(0), np.cov(REAL.T)
    embed({"real": cases(REAL)}, Samples(), output=tmp_path / "real.jsonl")
    np.savez(
        tmp_path / "fadtk.npz",
        **{
            f"{m}.{k}": v
            for m in ("samples", "vggish")
            for k, v in (("mu", mean), ("cov", covariance))
        },
    )
    np.savez(tmp_path / "stable.npz", mu_ref=mean, sigma_ref=covariance)
    (tmp_path / "folder/stats/samples").mkdir(parents=True)
    np.save(tmp_path / "folder/stats/samples/mu.npy", mean)
    np.save(tmp_path / "folder/stats/samples/cov.npy", covariance)
    for name in ("real.jsonl", "fadtk.npz", "stable.npz", "folder"):
        report = distances(cases(NEAR), tmp_path / name)
        assert report.set_measures[FAD]["value"] == expected, name
    assert "only their statistics" in report.set_measures[KAD]["reason"]


def test_fadtk_s_resampled_copies_are_not_part_of_the_reference(tmp_path):
    real = folder_of(tmp_path / "real", REAL)
    folder_of(real / "convert/16000", FAR)
    (real / "embeddings/vggish").mkdir(parents=True)
    found = distances(cases(NEAR), real).set_measures[FAD]["value"]
    assert found == pytest.approx(fadtk_formula(NEAR, REAL))


def test_what_another_encoder_made_is_refused(tmp_path):
    mean, covariance = REAL.mean(0), np.cov(REAL.T)
    np.savez(tmp_path / "fadtk.npz", **{"vggish.mu": mean, "vggish.cov": covariance})
    np.savez(tmp_path / "musiccaps__openl3env.npz", mu_ref=mean, sigma_ref=covariance)
    embed(
        {"real": cases(REAL)}, Samples(), options={"pooling": "window"}, output=tmp_path / "e.jsonl"
    )
    for path in [*tmp_path.glob("*.npz"), tmp_path / "e.jsonl"]:
        with pytest.raises(InputError, match="mixed encoders"):
            distances(cases(NEAR), path)
    assert "4 dimensions" in distances(cases(NEAR), REAL[:, :3]).findings[0]["message"]


@pytest.mark.parametrize("stored", [False, True])
def test_merged_shards_equal_the_whole_run(tmp_path, stored):
    def run(**arguments):
        labelled, real = cases(NEAR, genre=["Folk", "rock"]), REAL if stored else cases(REAL)
        return distances(labelled, real, gates=f"{FAD}<=0.05", gate_by="genre", **arguments)

    for index in (1, 2, 3):
        shard = run(shard=(index, 3), output=tmp_path / str(index))
    assert "merge-reports" in shard.set_measures[FAD]["reason"]
    assert but_run(merge_reports(tmp_path.iterdir())) == but_run(run())
    (tmp_path / "1/report.sets.npz").replace(tmp_path / "2/report.sets.npz")
    with pytest.raises(InputError, match="another run"):
        load_report(tmp_path / "2").set_features()
    with pytest.raises(InputError, match="is absent"):
        merge_reports(tmp_path.iterdir())


def test_a_cluster_gives_the_same_report(tmp_path):
    distributed = pytest.importorskip("distributed")
    own, real = folder_of(tmp_path / "own", NEAR[:6]), folder_of(tmp_path / "real", REAL[:6])
    settings = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(
        processes=False, protocol="tcp", host="127.0.0.1", **settings
    ) as cluster:
        there = distances(own, real, scheduler=cluster.scheduler_address)
    assert but_run(there) == but_run(distances(own, real))


def test_a_plugin_s_encoder_from_the_command_line(cli, tmp_path):
    env = install(tmp_path, "[music_eval.encoders]\nsamples = tests.toy_encoder:Samples")
    folder_of(tmp_path / "own", FAR)
    folder_of(tmp_path / "real", REAL)
    done = cli(
        *("evaluate", "own", "--metrics", "distributions", "--reference-set", "real", "--jobs", 2),
        *("--set", "distributions.encoder=samples", "--gate", f"{FAD}<=0.05", "--output", "out"),
        env=env,
    )
    assert done.returncode == 1
    found = json.loads((tmp_path / "out/report.json").read_text())["set_measures"][FAD]
    assert found["value"] == pytest.approx(fadtk_formula(FAR, REAL))


def test_a_plugin_s_plain_value_gets_the_interval_of_a_mean():
    stats = pytest.importorskip("scipy.stats")
    found = evaluate(cases(NEAR[:12]), metrics=[Centre]).set_measures["centre.mean"]
    expected = stats.ttest_1samp(NEAR[:12, 0], 0).confidence_interval()
    assert found["ci95"] == pytest.approx(list(expected))


def test_a_plugin_that_breaks_fails_the_run_and_its_check():
    class Broken(Centre):
        def reduce(self, features, reference):
            return {"mean": 1 / 0}

    report = evaluate(cases(NEAR), metrics=[Broken, "integrity"])
    assert not report.passed
    assert report.findings[0]["message"].startswith("ZeroDivisionError")
    assert report.measures["integrity.peak_dbfs"]["n"] == 24
    with pytest.raises(AssertionError, match="in reduce"):
        check_metric(Broken)


def test_stored_set_features_of_version_1_open():
    stored = load_report(ROOT / "tests/samples/2/sets")
    entry = compare_runs(stored, distances(cases(NEAR[:6] + 0.1), cases(REAL[:6])))["measures"][FAD]
    assert entry["baseline_mean"] == pytest.approx(fadtk_formula(NEAR[:6], REAL[:6]))
    assert entry["ci95"] is not None
