import shutil

import numpy as np
import pytest

from music_eval import InputError, compare_runs, evaluate, generate_takes, make_case, tabulate_runs
from music_eval.kinds.audio.generation import longest_stall_seconds
from tests.conftest import ROOT
from tests.generate.mock_server import RATE, tone


def run(*values, gates=(), **keywords):
    cases = [
        {"id": str(number), "audio": (tone(), RATE), "values": own}
        for number, own in enumerate(values)
    ]
    return evaluate(cases, gates=gates, **keywords)


def test_a_value_is_gated():
    report = run({"vram_gb": 7.5}, {"vram_gb": np.float32(9)}, gates="values.vram_gb<=8")
    assert [result["status"] == "fail" for result in report.results] == [False, True]
    assert report.measures["values.vram_gb"]["mean"] == 8.25


@pytest.mark.parametrize("lacking", [None, {}, {"steps": 8}, {"vram_gb": None}])
@pytest.mark.parametrize("gate", ["values.vram_gb<=8", "mean(values.vram_gb)<=8"])
@pytest.mark.parametrize("metrics", [None, "integrity"])
def test_a_case_that_lacks_a_gated_value_fails(lacking, gate, metrics):
    assert run({"vram_gb": 7}, {"vram_gb": 7}, gates=gate, metrics=metrics).passed
    assert not run({"vram_gb": 7}, lacking, gates=gate, metrics=metrics).passed


def test_a_value_that_is_not_gated_may_be_absent():
    assert run({"vram_gb": 7}, {"steps": 8}, None).passed
    assert run({"a": 1, "b": 9}, {"a": 2}, gates="values.a*<=8").passed
    assert not run({"a": 1}, {"b": 2}, gates="values.*<=8").passed
    assert not run({"a": 1}, None, gates="values.*<=8").passed


def test_values_are_compared_and_tabulated():
    old, new = (run(*({"vram_gb": base + n} for n in range(6))) for base in (7, 9))
    assert not compare_runs(old, new, gates=["delta(values.vram_gb)<=1"]).passed
    assert compare_runs(old, new, gates=["delta(values.vram_gb)<=2.5"]).passed
    table = tabulate_runs({"old": old, "new": new}, measures="values.vram_gb")
    assert sorted(row["mean"] for row in table.rows()) == [9.5, 11.5]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"values": {"vram_gb": "7"}}, "must be a finite number"),
        ({"values": {"vram_gb": float("nan")}}, "must be a finite number"),
        ({"values": [1]}, "an object of name → number"),
        ({"generation": {"second": 1}}, 'did you mean "seconds"'),
        ({"generation": {"seconds": -1}}, "at least 0"),
        ({"generation": {"seconds": 1, "chunks": [[2, 1], [1, 2]]}}, "rising pairs"),
        ({"generation": {"schema_version": 2, "seconds": 1}}, "schema_version 2"),
    ],
)
def test_faulty_fields_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        make_case({"id": "a", "audio": "a.wav", **fields})


def test_a_case_without_times_fails_a_gate_on_them():
    timed = {"id": "a", "audio": (tone(2), RATE), "generation": {"seconds": 0.5}}
    gate = "p95(generation.real_time_factor)<=0.25"
    assert evaluate([timed], gates=gate).passed
    assert not evaluate([timed, {"id": "b", "audio": (tone(), RATE)}], gates=gate).passed


@pytest.mark.parametrize("seed", range(10))
def test_the_stall_is_that_of_a_player_simulated_tick_by_tick(seed):
    arrivals, ends = np.random.default_rng(seed).integers(1, 20, (2, 8)).cumsum(axis=1)
    played = waiting = longest = 0
    for tick in range(arrivals[0], arrivals[-1]):
        has_audio = played < ends[arrivals <= tick].max()
        played, waiting = played + has_audio, 0 if has_audio else waiting + 1
        longest = max(longest, waiting)
    assert longest_stall_seconds(list(zip(arrivals, ends, strict=True))) == longest


def test_a_stored_folder_of_takes_opens_and_is_known_as_ours(tmp_path):
    folder = shutil.copytree(ROOT / "tests/samples/3/takes", tmp_path / "takes")
    made, failed = evaluate(folder / "manifest.jsonl", metrics="generation").results
    assert made["metrics"]["generation"]["first_audio_seconds"] > 0
    assert "out of memory" in failed["findings"][0]["message"]
    assert generate_takes(["a"], folder, function=lambda: (tone(), RATE)).made == 1
