import json

import numpy as np
import pytest

from music_eval.core.errors import InputError, UsageError
from music_eval.kinds.audio.sets.comparing import compare_distributions
from music_eval.kinds.audio.sets.embedding import embed
from music_eval.stats import kernel_distance, squared_distances
from music_eval.tabulate.table import tabulate_runs
from tests.toy_encoder import Samples, folder_of, vectors


def block(candidate, reference, **options):
    return compare_distributions({"x": candidate, "y": reference}, "y", **options)["comparisons"][
        "x"
    ]


def normal(seed, rows, columns=16):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def test_check_values_from_a_file(cli, tmp_path):
    sets = {
        "ref": [(1, 0), (0, 1), (1, 1), (2, 1)],
        "new": [(1, 2), (2, 3), (-1, 2), (3, 1)],
        "lone": [(1, 1)],
    }
    rows = [
        {
            "id": f"{name}{n}",
            "system": name,
            "embedding_model": "m",
            "checkpoint": "c",
            "embedding": vector,
            "labels": {"genre": "Pop" if n else "rock"},
        }
        for name, vectors in sets.items()
        for n, vector in enumerate(vectors)
    ]
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = cli("compare-distributions", "e.jsonl", "--reference-system", "ref", "--output", "out")
    assert done.stdout.startswith("compared 1 system against ref\n")
    report = json.loads((tmp_path / "out/report.json").read_text())
    keys = (
        "frechet_embedding_distance",
        "kernel_audio_distance_bandwidth",
        "kernel_audio_distance",
        "candidate_diversity_mean_cosine_distance",
        "reference_diversity_mean_cosine_distance",
    )
    assert [report["comparisons"]["new"][key] for key in keys] == pytest.approx(
        [2.537994, 1.207107, 19.829638, 0.426091, 0.382577], abs=1e-6
    )
    assert (list(report["strata"]["genre"]), list(report["skipped"])) == (
        ["pop"],
        ["lone", "new, genre=rock"],
    )
    assert tabulate_runs({"run": tmp_path / "out"}).rows()[0]["mean"] == pytest.approx(2.537994)
    rows[2]["checkpoint"] = "other"
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert (
        'line 3: mixed encoders: the checkpoint is "other" here'
        in cli("compare-distributions", "e.jsonl", "--reference-system", "ref").stderr
    )


def test_a_set_against_itself_and_moved_by_one():
    vectors = normal(0, 5)
    same = block(vectors, vectors)
    assert (same["frechet_embedding_distance"], same["n_suspected_copies"]) == (0, 5)
    assert (same["manifold"]["density"], same["prdc"]["density"]) == pytest.approx((4 / 3, 1))
    assert block(vectors + np.eye(16)[3], vectors)["frechet_embedding_distance"] == pytest.approx(
        1, abs=1e-12
    )


@pytest.mark.parametrize("seed", range(4))
def test_equals_fadtk_formula_and_prdc_in_any_block_size(seed, monkeypatch):
    linalg, prdc = pytest.importorskip("scipy.linalg"), pytest.importorskip("prdc")
    distance = pytest.importorskip("scipy.spatial.distance")
    monkeypatch.setattr(squared_distances, "_TILE_ROWS", 47)
    monkeypatch.setattr(kernel_distance, "_MOST_KEPT", 5000)
    x, y = 100 * seed + 1.2 * normal(seed, 200), 100 * seed + 0.2 + normal(seed + 9, 260)
    found = block(x, y, neighbors=5)
    first, second = np.cov(x.T), np.cov(y.T)
    fad = np.square(x.mean(0) - y.mean(0)).sum() + np.trace(
        first + second - 2 * linalg.sqrtm(first @ second).real
    )
    assert found["frechet_embedding_distance"] == pytest.approx(fad, rel=1e-8)
    for name, value in prdc.compute_prdc(y, x, 5).items():
        assert found["prdc"][name] == pytest.approx(value, abs=1e-12), name
    width = np.median(distance.pdist(y))
    kernels = [
        np.exp(-(d**2) / (2 * width**2 + 1e-8)).mean()
        for d in (distance.pdist(x), distance.pdist(y), distance.cdist(x, y))
    ]
    assert found["kernel_audio_distance"] == pytest.approx(
        100 * (kernels[0] + kernels[1] - 2 * kernels[2]), rel=1e-7
    )
    assert found["candidate_to_reference_nearest"]["mean"] == pytest.approx(
        distance.cdist(x, y, "cosine").min(axis=1).mean(), rel=1e-6
    )


def test_fad_infinity_removes_most_of_the_bias_and_the_floor_shows_it():
    found = block(normal(0, 1500, 64), normal(1, 6000, 64))
    assert abs(found["fad_infinity"]) < 1.5 * found["frechet_embedding_distance"]
    assert found["reference_floor"]["frechet_embedding_distance"] == pytest.approx(
        found["reference_floor"]["candidate_frechet_embedding_distance"], rel=0.2
    )
    assert block(normal(0, 500), normal(1, 600))["fad_infinity"] is None


def test_kad_intervals_cover_the_truth():
    # For unit Gaussians whose means are δ apart, MMD² has a closed form.
    truth = 200 * (4 / 6) ** 2 * (1 - np.exp(-4 * 0.25 / 12))
    intervals = [
        block(normal(s, 80, 4) + 0.5, normal(s + 500, 80, 4), bandwidth=2)[
            "kernel_audio_distance_ci95"
        ]
        for s in range(100)
    ]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.88


def test_fadtk_folders_and_statistics(tmp_path):
    x, y = normal(0, 40).astype(np.float16), normal(1, 50)
    for model in ("vggish", "other"):
        (tmp_path / "gen/embeddings" / model).mkdir(parents=True)
        for at in range(8):
            np.save(tmp_path / f"gen/embeddings/{model}/{at}.npy", x[5 * at : 5 * at + 5])
    np.savez(tmp_path / "stats.npz", **{"vggish.mu": y.mean(0), "vggish.cov": np.cov(y.T)})
    found = block(tmp_path / "gen", tmp_path / "stats.npz", model="vggish")
    assert found["frechet_embedding_distance"] == pytest.approx(
        block(x, y)["frechet_embedding_distance"]
    )
    with pytest.raises(InputError, match="mixed encoders"):
        block(tmp_path / "gen/embeddings/other", tmp_path / "stats.npz")


def test_fadtk_s_folder_of_statistics_is_not_taken_for_embeddings(tmp_path):
    y = normal(1, 50)
    for folder in ("stats/vggish", "embeddings/vggish"):
        (tmp_path / folder[0] / folder).mkdir(parents=True)
    np.save(tmp_path / "s/stats/vggish/mu.npy", y.mean(0))
    np.save(tmp_path / "s/stats/vggish/cov.npy", np.cov(y.T))
    for name, rows in (("a.npy", y[:25]), ("b.NPY", y[25:])):
        with open(tmp_path / "e/embeddings/vggish" / name, "wb") as file:
            np.save(file, rows)
    for reference in ("s", "s/stats", "s/stats/vggish"):
        found = block(tmp_path / "e", tmp_path / reference)
        assert found["candidate_samples"] == 50
        assert found["frechet_embedding_distance"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("offset", [0, 1000])
def test_single_precision_keeps_kad_to_a_hundred_thousandth(offset, monkeypatch):
    x, y = normal(0, 300) + 0.3 + offset, normal(1, 300) + offset
    monkeypatch.setattr(kernel_distance, "_MOST_KEPT", 5000)
    exact = block(x, y, measures="kad")
    monkeypatch.setattr(kernel_distance, "_MANY_PAIRS", 0)
    quick = block(x, y, measures="kad")
    for key in ("kernel_audio_distance", "kernel_audio_distance_bandwidth"):
        assert 0 < abs(quick[key] - exact[key]) < 1e-5


def test_five_clips_inside_the_reference_leave_the_precision_uncertain():
    reference = normal(0, 60)
    found = block(reference[:5] + 1e-3, reference)["prdc"]
    assert found["precision"] == 1
    assert found["ci95"]["precision"] == pytest.approx([5 / (5 + 1.96**2), 1], abs=1e-4)


def test_gates_hold_for_each_system_and_fail_on_what_was_not_measured():
    sets = {
        "near": normal(0, 60),
        "far": normal(1, 60) + 3,
        "few": normal(2, 3),
        "y": normal(3, 60),
    }
    gates = ["distributions.frechet_embedding_distance<=50", "kernel_audio_distance<=999"]
    report = compare_distributions(sets, "y", measures="fad", gates=gates)
    assert not report.passed
    assert [gate["group"]["value"] for gate in report["gates"] if gate["passed"]] == ["near"]
    assert compare_distributions({"x": sets["near"], "y": sets["y"]}, "y", gates=gates).passed
    with pytest.raises(UsageError, match="did you mean"):
        compare_distributions(sets, "y", gates="frechet_distance<=1")


@pytest.mark.parametrize("spread", [0, 0.2, 5])
def test_cosine_shares_equal_prdc_on_unit_vectors_whatever_the_lengths(spread, monkeypatch):
    prdc = pytest.importorskip("prdc")
    monkeypatch.setattr(squared_distances, "_TILE_ROWS", 31)
    x, y = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in (normal(0, 150) + 1, normal(1, 125) + 1)
    )
    lengths = np.exp(spread * normal(2, 150, 1))
    found = block(x * lengths, y * lengths[:125], measures="manifold")["manifold"]
    for name, value in prdc.compute_prdc(y, x, 3).items():
        assert found[name] == pytest.approx(value, abs=1e-12), name


def write_system(path, system, clips):
    """Write clips of shape (windows, dimensions) as `embed --pooling window` does."""
    made = {"system": system, "embedding_model": "m", "checkpoint": "c"}
    rows = (
        {"id": f"{system}/{clip}#{window}", **made, "embedding": vector.tolist()}
        for clip, vectors in enumerate(clips)
        for window, vector in enumerate(vectors)
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def test_two_files_of_one_name_are_refused_rather_than_one_left_out(tmp_path):
    paths = [
        write_system(tmp_path / place, system, normal(seed, 6).reshape(3, 2, -1))
        for seed, (system, place) in enumerate(
            {"real": "real.jsonl", "a": "a/e.jsonl", "b": "b/e.jsonl"}.items()
        )
    ]
    with pytest.raises(UsageError, match=r'"e\.jsonl" is used twice'):
        compare_distributions(paths, "real")


def test_a_shared_window_does_not_put_a_clip_in_the_reference_set(tmp_path):
    real, new = (normal(seed, 12).reshape(6, 2, -1) for seed in (0, 1))
    new[0, 1] = real[3, 1]  # as two silent endings would be

    def overlaps():
        paths = [write_system(tmp_path / f"{n}.jsonl", n, c) for n, c in (("a", real), ("b", new))]
        return [w for w in compare_distributions(paths, "a")["warnings"] if "in_reference_set" in w]

    assert overlaps() == []
    new[4] = real[2]
    assert "1 of 6 cases is in the reference set too, such as b/4," in overlaps()[0]


def test_the_working_folder_gives_its_name_to_the_system(tmp_path, monkeypatch):
    monkeypatch.chdir(folder_of(tmp_path / "takes", vectors(0, 2)))
    assert {row["system"] for row in embed(".", Samples()).rows()} == {"takes"}
