import hashlib
import json

import numpy as np
import pytest

import music_eval
from music_eval import (
    Measure,
    Metric,
    analyze_metric_ordering,
    audit_metrics,
    evaluate,
    open_audio,
    prepare_fidelity_perturbations,
)
from music_eval.io.wav import write_wave
from tests.signals import melody

RATE = 16_000
RANDOM_PATHS = [f"random{n}" for n in range(300)]


class Planted(Metric):
    name, version = "planted", "1"
    measures = tuple(
        Measure(path, direction="higher")
        for path in ("constant", "smoothness", "inverted", *RANDOM_PATHS)
    )

    def measure(self, case):
        samples = case.load("audio", open_audio).samples
        roughness = float(np.abs(np.diff(samples, 4, axis=0)).mean())
        draws = np.random.default_rng(list(hashlib.sha256(samples.tobytes()).digest())).random(300)
        return {
            "constant": 1.0,
            "smoothness": -roughness,
            "inverted": roughness,
            **dict(zip(RANDOM_PATHS, draws, strict=True)),
        }


@pytest.fixture(scope="module")
def songs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    for seed in range(10):
        write_wave(folder / f"{seed}.wav", melody(3, RATE, seed), RATE)
    return folder


def test_planted_metrics_get_their_verdicts(songs):
    cells = audit_metrics(songs, metrics=[Planted], probes="noise")["matrix"]["noise"]
    assert [
        cells[f"planted.{name}"]["verdict"] for name in ("constant", "smoothness", "inverted")
    ] == ["blind", "responds", "reversed"]
    assert [
        cells["planted.smoothness"][key]
        for key in ("spearman", "kendall_tau_b", "ordered_pair_accuracy")
    ] == pytest.approx([-1, -1, 1])
    assert cells["planted.constant"]["ordered_pair_accuracy"] == 0
    assert (
        np.mean(
            [
                cells[f"planted.{path}"]["verdict"] in ("responds", "reversed")
                for path in RANDOM_PATHS
            ]
        )
        < 0.08
    )


def clean_audit(cases, expected):
    """Return an audit, having checked that these measures respond and no control moves any."""
    report = audit_metrics(cases, expect=expected)
    assert report.passed, (report["expectations"], report["errors"])
    assert not [
        path
        for cells in report["controls"].values()
        for path, cell in cells.items()
        if cell["verdict"] == "changed"
    ]
    return report


def test_signal_metrics_find_their_faults_and_ignore_controls(songs):
    expected = [
        "clipping:integrity.clipped_sample_ratio",
        "dropout:integrity.longest_dropout_seconds",
        "dead_channel:integrity.longest_channel_dropout_seconds",
        "clicks:production_quality.clicks.count",
        "lowpass:production_quality.spectral.rolloff_99_hz",
        "segment_shuffle:pairwise.reference_nrmse",
    ]
    report = clean_audit(songs, expected)
    assert report["probes"]["lowpass"]["no_ops"] == 10
    assert any(
        {"integrity.peak_dbfs", "production_quality.loudness.sample_peak_dbfs"} <= set(group)
        for group in report["duplicates"]
    )


def test_kept_files_repeat_bit_for_bit_and_a_blind_expectation_exits_1(cli, songs, tmp_path):
    pytest.importorskip("matplotlib")
    flags = (
        "--metrics",
        "integrity",
        "--probes",
        "noise",
        "--keep",
        "--expect",
        "noise:integrity.frames",
    )
    assert [
        cli("audit-metrics", songs, *flags, "--output", name, "--figures", kind).returncode
        for name, kind in (("a", "svg"), ("b", "pdf"))
    ] == [1, 1]
    first, second = (
        json.loads((tmp_path / name / "damaged/provenance.json").read_text()) for name in "ab"
    )
    assert (first, len(first["files"])) == (second, 40)
    assert evaluate(tmp_path / "a/damaged/manifest.jsonl", metrics="integrity").passed
    assert (tmp_path / "b/figures/heatmap.pdf").read_bytes().startswith(b"%PDF")


def test_notes_and_charts():
    generator = np.random.default_rng(0)
    cases = []
    for number in range(6):
        onsets = np.sort(generator.choice(400, 150, replace=False)) / 8
        notes = np.column_stack([onsets, onsets + 0.4, generator.integers(50, 80, 150)])
        chart = {
            "hits": [(t, generator.choice(["don", "ka"])) for t in onsets],
            "bpm": 120,
            "grid": {"downbeats": list(range(0, 54, 2))},
        }
        cases += [
            {"id": f"n{number}", "notes": notes, "reference_notes": notes},
            {"id": f"c{number}", "chart": chart},
        ]
    expected = [
        "octave_errors:transcription.errors.octave",
        "length_errors:transcription.standard.f1",
        "C1:chart_timing.clean_rate",
        "C7:chart_coupling.local_nps_p95",
    ]
    report = clean_audit(cases, expected)
    assert report["probes"]["C5_blandification"]["no_ops"] == 18


def test_the_tables():
    rows = [
        {
            "sid": sid,
            "probe": "p" if dose else "official",
            "dose_index": dose,
            "n_notes": 10 * sid,
            "m": sid - 2 * dose,
        }
        for sid in (1, 2, 3)
        for dose in range(4)
    ]
    assert music_eval.coupling_matrix(rows, ["m"]) == [
        {
            "probe": "p",
            "metric": "m",
            "raw_delta_maxdose": -6,
            "std_delta_maxdose": -6,
            "abs_std_delta": 6,
        }
    ]
    assert music_eval.length_orthogonality(rows, ["m"]) == [
        {"metric": "m", "spearman_len_metric": 1, "n": 3}
    ]
    assert music_eval.dose_response(rows, ["m"])[0]["monotone_nonincreasing"]
    assert music_eval.baseline_reversal(rows, [("p", "m")])[0]["dose3"] == -4
    assert music_eval.separation_auc([1, 2, np.nan], [1, 0]) == 3.5 / 4


def test_the_ladder_follows_its_recipe_and_its_report_is_read(songs, tmp_path):
    cases = prepare_fidelity_perturbations(
        [songs / "0.wav", songs / "1.wav"], tmp_path / "ladder", seed=7, sigmas=[0, 0.02, 0.2]
    )
    assert [case["id"] for case in cases[3:]] == [
        "0001-1-noise-0p0",
        "0001-1-noise-0p02",
        "0001-1-noise-0p2",
    ]
    clean = open_audio(songs / "1.wav").samples
    noisy = clean + np.random.default_rng(np.random.SeedSequence(7).spawn(6)[5]).normal(
        0, 0.2, clean.shape
    )
    assert np.array_equal(
        open_audio(tmp_path / "ladder" / cases[5]["audio"]).samples,
        np.rint(32768 * noisy.clip(-1, 32767 / 32768)) / 32768,
    )
    evaluate(tmp_path / "ladder/manifest.jsonl", metrics="pairwise", output=tmp_path / "report")
    groups = {
        group["metric"]: group
        for group in analyze_metric_ordering(tmp_path / "report/report.json")["groups"]
    }
    assert groups["pairwise.reference_nrmse"]["per_source"]["minimum_tau_b"] == 1


def test_ordering_check_values(tmp_path):
    rows = [
        {
            "id": str(n),
            "condition": "c",
            "metric": "m",
            "level": n,
            "score": s,
            "expected_direction": "increase",
        }
        for n, s in enumerate([1, 2, 2, 3])
    ]
    (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, rows)))
    group = analyze_metric_ordering(tmp_path / "s.jsonl")["groups"][0]
    assert [
        group[key]
        for key in ("kendall_tau_b", "ordered_pair_accuracy", "ordered_pair_accuracy_with_ties")
    ] == pytest.approx([0.912871, 1, 5 / 6])


@pytest.mark.parametrize(
    ("paths", "opening"),
    [
        ([], "**Passed:** no response was expected, so no measure was judged."),
        (["smoothness"], "**Passed:** the audit found 1 of 1 expected response."),
        (["smoothness", "constant"], "**Failed:** the audit found 1 of 2 expected responses."),
    ],
)
def test_an_audit_begins_with_its_verdict(songs, paths, opening):
    class Few(Planted):
        measures = Planted.measures[:2]

        def measure(self, case):
            values = super().measure(case)
            return {own.path: values[own.path] for own in self.measures}

    expected = [f"noise:planted.{path}" for path in paths]
    audit = audit_metrics(songs, metrics=[Few], probes="noise", expect=expected)
    assert audit.markdown().split("\n")[2] == opening
    assert audit.passed is opening.startswith("**Passed")
