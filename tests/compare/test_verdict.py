"""What a comparison says, on numbers whose changes are planted."""

import json

import numpy as np
import pytest

from music_eval import (
    Finding,
    Measure,
    Metric,
    Missing,
    UsageError,
    Value,
    compare_runs,
    evaluate,
    load_report,
)
from music_eval.compare.changes import find_changes
from music_eval.io.wav import write_wave
from tests.conftest import ROOT
from tests.signals import tone
from tests.toy_encoder import FAD, cases, distances, vectors

COUNT = 24
FOLK = np.arange(COUNT) % 2 == 0


class Planted(Metric):
    name, version, needs = "planted", "1", ("extra",)
    measures = (
        Measure("rms", "level", "dBFS", headline=True, title="RMS level"),
        Measure(
            "lufs",
            "loudness",
            "LUFS",
            headline=True,
            title="Loudness",
            comparatives=("quieter", "louder"),
        ),
        Measure("peak", "peak", "dBFS", title="Peak"),
        Measure("cutoff", "bandwidth", "Hz", title="Cutoff"),
        Measure("clicks", "clicks", "", "lower", int, title="Clicks"),
        Measure("{stem}.sdr", "ratio", "dB", "higher", title="SDR"),
    )

    def measure(self, case):
        for path, value in case.extra.items():
            if path == "finding":
                yield Finding(*value, "planted")
            else:
                path = path.replace("_", ".")
                yield Missing(path, "planted") if value is None else Value(path, value)


def run(findings=None, shard=None, labelled=True, **columns):
    generator = np.random.default_rng(0)
    level = generator.normal(-18, 3, COUNT)
    base = {
        "rms": level - 2,
        "lufs": level,
        "peak": level + 12,
        "cutoff": generator.normal(16_000, 500, COUNT),
        "clicks": np.zeros(COUNT, int),
    }
    for path, change in columns.items():
        base[path] = np.full(COUNT, None) if change is None else base.get(path, 0) + change
    rows = [{path: own.tolist()[n] for path, own in base.items()} for n in range(COUNT)]
    for n, finding in (findings or {}).items():
        rows[n]["finding"] = finding
    labels = [
        {"genre": "folk" if folk else "rock", "take": str(n % 3)} for n, folk in enumerate(FOLK)
    ]
    listed = [
        {"id": f"c{n}", "transcript": "", "extra": rows[n], "labels": labels[n] if labelled else {}}
        for n in range(COUNT)
    ]
    return evaluate(listed, metrics=[Planted], shard=shard)


def told(comparison):
    return [f"{point.tag} {point.text}" for point in comparison.verdict.points]


def jitter(seed, size):
    return np.random.default_rng(seed).uniform(-size, size, COUNT)


QUIETER = -3.1 * FOLK + jitter(1, 0.4) - jitter(1, 0.4)[FOLK].mean() * FOLK
LEVELS = dict.fromkeys(("rms", "lufs", "peak"), QUIETER)


def test_one_fact_is_told_once_for_the_genre_that_has_it():
    after = run({3: ("dropout_detected", "warning")}, clicks=np.arange(COUNT) == 5, **LEVELS)
    comparison = compare_runs(
        run({7: ("hum", "warning")}),
        after,
        gates="delta(planted.lufs)>=-2",
        gate_by="genre",
        names=("main", "pr"),
    )
    assert str(comparison.verdict) == "Failed: pr fails 1 of 3 gates against main."
    assert told(comparison) == [
        "FAIL gate delta(planted.lufs)>=-2 for genre=folk: a change of -3.1 LU is below limit -2",
        "changed folk is 3.1 LU quieter (12 cases)",
        "new 1 case has a new dropout warning",
        'gone 1 case no longer has the warning "hum"',
    ]
    assert sorted(comparison["changes"][0]["moves_with"]) == ["planted.peak", "planted.rms"]
    assert [own["cases"] for own in comparison["finding_changes"]] == [["c3"], ["c7"]]
    first = comparison["cases"]["moved_most"][:12]
    assert {(int(own["id"][1:]) % 2, own["measure"]) for own in first} == {(0, "planted.lufs")}
    assert comparison.markdown().count("quieter") == 1


def test_two_facts_about_the_same_cases_stay_two():
    after = run(cutoff=FOLK * (jitter(2, 300) - 8000), **LEVELS)
    assert [change["measure"] for change in compare_runs(run(), after)["changes"]] == [
        "planted.lufs",
        "planted.cutoff",
    ]


def test_the_other_genre_s_jitter_makes_no_case_stand_out():
    change = -3 * FOLK + np.linspace(-1.2, 1.2, COUNT)
    comparison = compare_runs(run(), run(lufs=change))
    assert [point.tag for point in comparison.verdict.points] == ["changed"]


def test_a_side_effect_that_is_significant_only_for_the_run_is_folded_too():
    review = compare_runs(run(), run(lufs=QUIETER, peak=QUIETER))._review
    review.data["groups"]["genre"]["folk"]["measures"]["planted.peak"]["verdict"] = "too few cases"
    (change,) = find_changes(
        review.data, review.moves.paired, review.declared, review.pairing.groups, review.chief
    )
    assert change.value == "folk"
    assert [(own.path, own.value) for own in change.followers] == [("planted.peak", None)]


def test_a_change_of_all_cases_names_no_label_and_a_worse_one_leads():
    comparison = compare_runs(run(), run(lufs=2, clicks=4))
    assert told(comparison) == [
        "worse clicks rose by 4 (24 cases)",
        "changed the candidate is 2 LU louder (24 cases)",
    ]
    assert "no gate was set" in str(comparison.verdict)


def test_one_case_that_moved_alone_is_named():
    after = run(cutoff=-12_000 * (np.arange(COUNT) == 9), lufs=np.linspace(-0.2, 0.2, COUNT))
    (point,) = compare_runs(run(), after).verdict.points
    assert point.text == "in 1 of 24 cases, cutoff fell by 12000 Hz"
    assert point.examples == [("c9", "cutoff went from 16300 to 4300 Hz")]


@pytest.mark.parametrize("seed", range(5))
def test_noise_alone_is_no_change(seed):
    after = run(lufs=jitter(10 + seed, 2), cutoff=jitter(20 + seed, 400))
    assert told(compare_runs(run(), after)) == [
        "note 24 of 24 cases moved; no measure changed by more than chance explains"
    ]


def test_a_value_that_neither_run_has_is_not_lost_but_fails_its_gate():
    report = run(cutoff=None)
    comparison = compare_runs(report, report)
    assert comparison["measures"]["planted.cutoff"]["lost"] == 0
    assert "lost" not in comparison.markdown()
    gated = compare_runs(report, report, gates="delta(planted.cutoff)>=0")
    assert [(gate["passed"], gate["message"]) for gate in gated["gates"]] == [
        (False, "neither run has a value for 24 cases")
    ]
    half = run(cutoff=np.zeros(COUNT))
    half.columns.values("planted.cutoff")[0] = np.nan
    half.columns.missing("planted.cutoff")[0] = True
    assert not compare_runs(half, half, gates="delta(planted.cutoff)>=0").passed


def test_intervals_that_would_puzzle_are_explained_or_cut():
    uneven = -np.where(np.arange(COUNT) < 2, 40, 0.5)
    comparison = compare_runs(run(labelled=False), run(labelled=False, lufs=uneven))
    entry = comparison["measures"]["planted.lufs"]
    assert entry["verdict"] == "lower"
    assert entry["ci95"][1] > 0
    assert told(comparison)[0].endswith("mostly in 2 of them: 40 LU quieter")
    assert "and spans 0 because a few cases moved much more" in comparison.markdown()
    comparison = compare_runs(run(), run(clicks=9 * (np.arange(COUNT) == 0)))
    assert comparison["measures"]["planted.clicks"]["ci95"][0] < 0
    row = next(line for line in comparison.markdown().split("\n") if line.startswith("| Clicks"))
    assert "| 0 to 1.2 |" in row


def test_an_unmerged_shard_is_said_to_be_one():
    comparison = compare_runs(run(), run(shard=(1, 2)))
    assert "warn the candidate is only shard 1/2 of its run" in " ".join(told(comparison))


def test_a_wildcard_gates_every_instance():
    before = run(bass_sdr=np.ones(COUNT), voice_sdr=np.ones(COUNT))
    after = run(bass_sdr=np.ones(COUNT), voice_sdr=-np.ones(COUNT))
    comparison = compare_runs(before, after, gates="delta(planted.*.sdr)>=-1")
    assert [gate["passed"] for gate in comparison["gates"]] == [True, False]
    assert "worse SDR (voice) fell by 2 dB (24 cases)" in told(comparison)


def test_a_measure_of_the_whole_set_is_told_and_gated(tmp_path):
    before, after = (distances(cases(vectors(1, 40, shift)), vectors(0, 60)) for shift in (0, 2))
    comparison = compare_runs(before, after, gates=f"delta({FAD})<=0.01", output=tmp_path)
    assert not comparison.passed
    assert FAD in [own["measure"] for own in comparison["changes"] if own["verdict"] == "worse"]
    assert "Measures of the whole set" in after.markdown()
    assert "\n- **set** " in after.markdown()


def test_reports_of_the_first_release_compare_and_render(tmp_path):
    stored = ROOT / "tests/samples/1/baseline.json"
    comparison = compare_runs(stored, load_report(stored), output=tmp_path)
    assert told(comparison) == ["note no clip's values differ"]
    assert comparison["runs"]["baseline"]["name"] == "baseline"
    assert load_report(stored).write(tmp_path / "again")[-1].stat().st_size


def folder_run(folder, *names):
    for name in names:
        write_wave(folder / name, tone(0.1), 48_000)
    return evaluate(folder, metrics="integrity")


def test_files_pair_without_their_extension_where_that_is_unambiguous(tmp_path):
    before = folder_run(tmp_path / "a", "c1.wav", "sub/c2.wav", "c3.wav", "c3.wave", "same.wav")
    after = folder_run(tmp_path / "b", "c1.bwf", "sub/c2.bwf", "c3.bwf", "same.wav")
    comparison = compare_runs(before, after)
    assert comparison["summary"]["pairs"] == 3
    assert comparison["cases"]["removed"] == ["c3.wav", "c3.wave"]

    takes = (
        evaluate([{"id": name, "audio": tmp_path / "a/c1.wav"}], metrics="integrity")
        for name in ("take.1", "take.2")
    )
    with pytest.raises(UsageError, match="share no case"):
        compare_runs(*takes)


def test_rounding_is_not_told_as_a_change_but_a_gate_still_sees_it():
    comparison = compare_runs(run(), run(lufs=-1e-7))
    assert told(comparison) == ["note no case's values differ by more than rounding"]
    assert comparison["cases"]["moved_most"] == []
    assert not compare_runs(run(), run(lufs=-1e-7), gates="delta(planted.lufs)>=0").passed
    assert len(compare_runs(run(), run(lufs=-1e-3))["cases"]["moved_most"]) == 20


def test_a_notice_is_not_new_against_a_release_that_recorded_none(tmp_path):
    stored = run().to_dict()
    for result in stored["results"]:
        del result["notices"]
    (tmp_path / "report.json").write_text(json.dumps(stored))
    after = run({1: ("fade", "notice"), 2: ("hum", "warning")})
    for before, codes in ((tmp_path, ["hum"]), (run(), ["hum", "fade"])):
        assert [own["code"] for own in compare_runs(before, after)["finding_changes"]] == codes


def test_a_change_that_only_the_run_can_prove_names_the_cases_that_hold_it():
    take = np.arange(COUNT) % 3 == 0
    side_effects = {f"s{n}_sdr": jitter(n, 1) for n in range(8)}
    change = np.where(take, np.where(FOLK, -8700, -9300), -1500)
    before = run(**dict.fromkeys(side_effects, np.zeros(COUNT)))
    comparison = compare_runs(before, run(cutoff=change, **side_effects))
    assert comparison["groups"]["take"]["0"]["measures"]["planted.cutoff"]["verdict"] != "lower"
    point = comparison.verdict.points[0]
    assert point.text == (
        "cutoff fell by 4000 Hz (24 cases), mostly in take=0: 9000 Hz lower (8 cases)"
    )
    assert point.address["label"] == "take: 0"
    even = compare_runs(run(), run(cutoff=jitter(2, 2000) - 3000))
    assert "mostly" not in even.verdict.points[0].text


def test_a_genre_s_small_side_effects_make_no_outliers_but_a_fault_within_it_does():
    side_effect = FOLK * np.where(np.arange(COUNT) % 4, 3.0, -3.0)
    quieter = {"lufs": -3.0 * FOLK, "cutoff": 50 * side_effect}
    assert [p.tag for p in compare_runs(run(), run(**quieter)).verdict.points] == ["changed"]
    faulty = run(peak=-60.0 * (np.arange(COUNT) == 4), lufs=-3.0 * FOLK, cutoff=50 * side_effect)
    assert [name for name, _ in compare_runs(run(), faulty).verdict.points[1].examples] == ["c4"]


def test_a_lost_value_is_named():
    lost = compare_runs(run(), run(cutoff=None)).verdict.points[0]
    assert lost.text == "24 cases lack a value that the baseline has"
    assert lost.examples[0] == ("c0", "cutoff")


@pytest.mark.parametrize(
    ("sign", "reason"), [(1, "1 case has a worse score."), (-1, "was only compared with old.")]
)
def test_an_unjudged_comparison_opens_with_a_large_move_for_the_worse(sign, reason):
    class Errors(Planted):
        measures = (Measure("errors", "mistakes", "", "lower", headline=True, title="Errors"),)

    def counted(first):
        rows = [{"errors": float(errors)} for errors in (first, 10, 11)]
        listed = [{"id": str(n), "transcript": "", "extra": row} for n, row in enumerate(rows)]
        return evaluate(listed, metrics=[Errors])

    comparison = compare_runs(counted(12), counted(12 + 10 * sign), names=("old", "new"))
    assert str(comparison.verdict).endswith(reason)


@pytest.mark.parametrize(("last", "is_told"), [(0.1, True), (2.0, False)])
def test_a_case_that_stands_still_hides_no_move_of_the_others(last, is_told):
    def of_six(values):
        listed = [
            {"id": str(n), "transcript": "", "extra": {"rms": x}} for n, x in enumerate(values)
        ]
        return evaluate(listed, metrics=[Planted])

    before = np.array([-18.0, -19, -17, -18.5, -17.5, -18])
    after = before + np.array([-2.3, -6.2, -3.9, -4, -5.2, last])
    lines = told(compare_runs(of_six(before.tolist()), of_six(after.tolist())))
    assert ("moved in 5 of 6 cases, RMS level fell by 2.3 to 6.2 dB" in lines) is is_told, lines
