"""Things are known by their content."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import pytest

import music_eval
from music_eval import InputError, Measure, Metric, UsageError, compare_runs, evaluate
from music_eval.core.declarations import builtin_fields, sides_of
from music_eval.io.wav import write_wave
from music_eval.run.catalog import Catalog
from tests.evidence import codes
from tests.invariants.samples import METRICS, RATE, good_case, music, noisy, of_single_cases
from tests.run.test_gates import run
from tests.toy_encoder import FAD, Samples, distances, folder_of, vectors

pytestmark = pytest.mark.filterwarnings("ignore::music_eval.MusicEvalWarning")
CLIP = music(0)[:RATE]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file_sides(name):
    metric = Catalog()[name]
    subject, others = sides_of(metric)
    files = [own for own in others if own in metric.needs and builtin_fields()[own].files != "none"]
    return [subject, *files] if files else []


WITH_REFERENCES = list(filter(file_sides, of_single_cases(METRICS)))


@pytest.mark.parametrize("name", WITH_REFERENCES)
def test_one_file_is_never_scored_against_itself(name, tmp_path):
    _, line = good_case(name, tmp_path)
    write_wave("a.wav", CLIP, RATE)
    os.symlink("a.wav", "b.wav")
    for field, path in zip(file_sides(name), ("a.wav", "b.wav"), strict=False):
        line[field] = {"vocals": path} if builtin_fields()[field].files == "mapping" else path
    with pytest.raises(InputError, match="would be scored against itself"):
        evaluate(line, metrics=name)


@pytest.mark.parametrize("name", WITH_REFERENCES)
def test_runs_are_compared_if_and_only_if_their_references_are_the_same(name, tmp_path):
    lines = []
    for seed in range(2):
        Path(str(seed)).mkdir()
        lines.append(good_case(name, tmp_path / str(seed), seed)[1])
    subject, reference = file_sides(name)[:2]
    before = evaluate(lines[0], metrics=name)
    for field in (subject, reference):
        after = evaluate({**lines[0], field: lines[1][field]}, metrics=name)
        hashes = (
            [f["sha256"] for a, f in own.results[0]["inputs"].items() if a.startswith(reference)]
            for own in (before, after)
        )
        assert (name in compare_runs(before, after)["not_compared"]) is (
            next(hashes) != next(hashes)
        )


def test_other_references_are_neither_compared_nor_tabulated_and_a_copy_is():
    for name, samples in {"ours": CLIP, "far": noisy(CLIP, 0), "near": 0.99 * CLIP}.items():
        write_wave(f"{name}/a.wav", samples, RATE)
    shutil.copytree("far", "copy")
    far, near, copy = (
        evaluate("ours", reference=name, metrics="integrity,fidelity")
        for name in ("far", "near", "copy")
    )
    gate = "delta(fidelity.sdr_db)>=0"
    assert compare_runs(far, copy, gates=gate).passed
    comparison = compare_runs(far, near, gates=gate)
    assert "the references differ in 1 case" in comparison["gates"][0]["message"]
    assert list(comparison["not_compared"]) == ["fidelity"]
    assert music_eval.tabulate_runs({"a": far, "b": copy}, measures="fidelity.sdr_db").rows()
    with pytest.raises(UsageError, match=r"references differ in 1 case"):
        music_eval.tabulate_runs({"a": far, "b": near}, measures="fidelity.sdr_db")
    assert evaluate("copy", reference="far", gates="fidelity.sdr_db>=160").passed


@pytest.mark.parametrize("form", ["audio", "embeddings", "vectors"])
@pytest.mark.parametrize("shared", [0, 3])
def test_a_copy_of_a_reference_clip_is_found(tmp_path, form, shared):
    rows = vectors(0, 12)
    reference = folder_of(tmp_path / "real", rows)
    if form == "embeddings":
        music_eval.embed({"real": reference}, Samples(), output=(reference := "real.jsonl"))
    ours = folder_of(tmp_path / "ours", [*vectors(1, 8), *rows[:shared]])
    report = distances(ours, rows + 1e-7 if form == "vectors" else reference)
    found = [own["message"] for own in report.findings if own["code"] == "in_reference_set"]
    assert [text[:7] for text in found] == ["3 of 11"] * bool(shared)


def test_stored_embeddings_that_overlap_are_named():
    rows = vectors(0, 12)
    found = music_eval.compare_distributions({"real": rows, "ours": rows.copy()}, "real")
    assert any("in_reference_set" in text for text in found["warnings"])


def test_one_fad_has_one_signature_by_either_command(tmp_path):
    systems = {n: folder_of(tmp_path / n, vectors(s, 12)) for s, n in enumerate(("real", "ours"))}
    music_eval.embed(systems, Samples(), output="all.jsonl")
    runs = {
        "direct": distances(systems["ours"], systems["real"]),
        "stored": music_eval.compare_distributions("all.jsonl", "real"),
    }
    one, other = music_eval.tabulate_runs(runs, measures=FAD).rows()
    assert one["signature"] == other["signature"]
    assert one["mean"] == pytest.approx(other["mean"])


class Meddler(Metric):
    name, version, reads, measures = "meddler", "1", (), (Measure("x", "nothing"),)

    def __init__(self, act):
        self.act = act

    def measure(self, case):
        self.act()
        return {"x": 1}


@pytest.mark.parametrize(
    ("act", "expected"),
    [
        (lambda: write_wave("a.wav", CLIP / 2, RATE), ["wav_decode"]),
        (lambda: os.link("a.wav", "b.wav"), []),
    ],
)
def test_a_file_that_is_rewritten_meanwhile_fails_its_case(act, expected):
    write_wave("a.wav", CLIP, RATE)
    (result,) = evaluate("a.wav", metrics=["integrity", Meddler(act)]).results
    assert codes(result) == expected
    assert (result["status"] == "fail", not result["metrics"]) == (bool(expected),) * 2


ENCODER = """
from music_eval import Encoder, Value
from scale import SCALE

class Edited(Encoder):
    name, version = "edited", "1"

    def measure(self, case):
        yield Value("vectors", case.load("audio").samples.T * SCALE * {})
"""


def test_an_edit_of_a_plugin_or_its_helper_refreshes_the_cache(tmp_path, cli):
    folder_of(tmp_path / "real", vectors(0, 8))
    folder_of(tmp_path / "ours", vectors(1, 8))
    line = "evaluate ours --metrics distributions --reference-set real --output o --jobs 1 --set"

    def measured(own, helper):
        Path("edited.py").write_text(ENCODER.format(own))
        Path("scale.py").write_text(f"SCALE = {helper}")
        cli(*line.split(), "distributions.encoder=edited:Edited")
        report = music_eval.load_report("o")
        return report.set_measures[FAD]["value"], report.head["run"]["outcomes"]["cached"]

    first, _ = measured(1, 1)
    assert measured(1, 1) == (first, 16)
    assert measured(10, 1) == (pytest.approx(100 * first), 0)
    assert measured(10, 10) == (pytest.approx(10_000 * first), 0)


def test_a_system_with_missing_values_gets_no_mark():
    runs = {"a": [1.0] * 8, "b": [0.5] * 8, "lucky": [9.0] * 2 + [None] * 6}
    reports = {name: run([{"x": x} for x in values]) for name, values in runs.items()}
    rows = music_eval.tabulate_runs(reports, measures="given.x").rows()
    assert [row["standing"] for row in rows] == ["best", "worse", None]
