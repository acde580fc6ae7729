"""A check is never lost."""

from __future__ import annotations

import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import music_eval
from music_eval import InputError, UsageError, compare_runs, evaluate, init_gates
from music_eval.cli.dispatch import given_keywords
from music_eval.cli.main import main
from music_eval.cli.parser import commands
from music_eval.core.json_input import refuse_unknown_keys
from music_eval.core.measure import OPEN_PART
from music_eval.io.wav import write_wave
from music_eval.reports.verdict import run_verdict
from music_eval.testing import check_metric
from tests.evidence import codes
from tests.invariants.samples import (
    METRICS,
    RATE,
    good_case,
    least_words,
    music,
    of_single_cases,
    words_for,
)
from tests.plugins import install
from tests.run.test_gates import Given, run
from tests.toy_encoder import FAD, cases, distances, vectors

pytestmark = pytest.mark.filterwarnings("ignore::music_eval.MusicEvalWarning")
G = "integrity.longest_interruption_seconds<=0.05"
NOTES = "onset,offset,pitch\n0,1,60\n1,2,62\n"
CLIP = music(0)[: 2 * RATE]
HOLED = np.concatenate([CLIP[: RATE // 4], np.zeros(RATE), CLIP[RATE // 4 :]])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("good", "hole"):
        for name in "abc":
            write_wave(f"{folder}/{name}.wav", HOLED if folder + name == "holec" else CLIP, RATE)


def checks_of(name):
    return [own for own in commands()[name].parameters if own.adds_up]


@pytest.mark.parametrize("name", list(filter(checks_of, commands())))
def test_no_flag_and_no_subfolder_drops_a_stored_check(name, tmp_path, monkeypatch):
    command, generator = commands()[name], random.Random(name)
    stored = {own: [f"x{generator.random()}" for _ in range(2)] for own in checks_of(name)}
    lines = [f"{own.key} = {json.dumps(texts)}" for own, texts in stored.items()]
    switches = [own for own in command.parameters if own.key.startswith("fail-on")]
    lines += [f"{own.key} = true" for own in switches]
    Path("music-eval.toml").write_text("\n".join([f"[{name}]", *lines]))
    for flag in (own for own in command.parameters if own.is_flag and not own.required):
        monkeypatch.chdir(tmp_path / generator.choice(["", "good"]))
        given = given_keywords(command, [*least_words(name), *words_for(flag)])
        assert all(set(texts) <= set(given[own.python_name]) for own, texts in stored.items())
        assert all(given[own.python_name] for own in switches)


@pytest.mark.parametrize("name", commands())
def test_every_list_of_checks_adds_up(name):
    keys = {"gate", "gate-by", "warn", "ignore", "expect"}
    assert not [p.key for p in commands()[name].parameters if p.key in keys and not p.adds_up]


@pytest.mark.parametrize("name", of_single_cases(METRICS))
def test_no_system_escapes_a_gate_on_any_metric(name, tmp_path):
    metric, line = good_case(name, tmp_path)
    numbers = [own.path for own in metric.measures if own.is_numeric and own.type is not bool]
    path = f"{name}.{OPEN_PART.sub('*', random.Random(name).choice(numbers))}"
    lines = [
        {**line, "labels": {"system": "judged"}},
        {"id": "other", "transcript": "", "extra": {"x": 1}, "labels": {"system": "other"}},
    ]
    gates = [f"{path}<=1e+30", f"mean({path})<=1e+30"]
    options = {"copies.corpus": "good"} if name == "copies" else {}
    outcomes = evaluate(lines, metrics=[name, Given], gates=gates, options=options).gates
    assert {own["gate"] for own in outcomes if not own["passed"]} >= set(gates)


@pytest.mark.parametrize("seed", range(20))
def test_a_gate_passes_only_if_each_system_has_a_judged_case(seed):
    generator = random.Random(seed)
    systems = [generator.choice("abc") for _ in range(5)]
    extras = [generator.choice([{"x": 1}, {"x": 1}, {"y": 1}]) for _ in systems]
    counts = dict.fromkeys(sorted(systems), 0)
    for system, extra in zip(systems, extras, strict=True):
        counts[system] += "x" in extra
    for gate in ("mean(given.x)>=1", "given.x>=1"):
        report = run(extras, [{"system": own} for own in systems], gates=gate)
        assert report.passed is all(counts.values())
    assert report.gates[0].get("systems") == (counts if len(counts) > 1 else None)


def test_a_mono_system_fails_a_stereo_gate():
    sides = {"stereo": np.column_stack([CLIP, CLIP]), "mono": CLIP}
    lines = [{"id": n, "audio": (x, RATE), "labels": {"system": n}} for n, x in sides.items()]
    report = evaluate(lines, metrics="integrity", gates="integrity.stereo_correlation>=-0.5")
    assert [(own["passed"], own["message"]) for own in report.gates] == [
        (
            True,
            "the one case that it covers passes; it does not apply to 1 other; "
            "it judged 0 of mono, 1 of stereo",
        ),
        (False, "it covers no case of mono"),
    ]


@pytest.mark.parametrize("given", [["good", "hole"], ["good.jsonl", "hole.jsonl"]])
def test_each_folder_or_manifest_must_pass_by_itself(given):
    for name in ("good", "hole"):
        lines = (json.dumps({"id": name + n, "audio": f"{name}/{n}.wav"}) for n in "abc")
        Path(f"{name}.jsonl").write_text("\n".join(lines))
    gate = "mean(integrity.longest_interruption_seconds)<=0.25"
    report = evaluate(given, metrics="integrity", gates=gate)
    assert [(own["group"] and own["group"]["value"], own["passed"]) for own in report.gates] == [
        (None, True),
        (given[0], True),
        (given[1], False),
    ]


def test_a_clip_that_one_system_lacks_is_a_failed_case():
    Path("hole/c.wav").unlink()
    write_wave("real/other.wav", CLIP, RATE)
    music_eval.build_manifest({"old": "good", "new": "hole", "real": "real"}, output="m.jsonl")
    results = evaluate("m.jsonl", metrics="integrity").results
    assert [own["id"] for own in results if own["status"] == "fail"] == ["new/c"]


def test_the_verdict_says_how_many_cases_a_gate_judged():
    lines = [
        {"id": "both", "lyrics": "la di da", "transcript": "la di da"},
        {"id": "lone", "transcript": "la di da"},
        {"id": "neither"},
    ]
    report = evaluate(
        [{**line, "audio": "good/a.wav"} for line in lines],
        gates="lyrics_adherence.wer<=0.1",
        options={"lyrics_adherence.normaliser": "basic"},
    )
    assert "every gate holds, on 1 of 3 clips" in str(run_verdict(report))
    assert ["unused_field" in codes(result) for result in report.results] == [False, True, False]


@pytest.mark.parametrize(
    "extra",
    [
        {"task": "beat", "reference_annotation": "a.csv"},
        {"reference_notes": "a.csv"},
        {"mixture": "good/b.wav"},
    ],
)
def test_every_field_that_nothing_reads_is_named(extra):
    Path("a.csv").write_text(NOTES)
    (result,) = evaluate({"id": "a", "audio": "good/a.wav", "prompt": "p", **extra}).results
    unused = [own["message"] for own in result["findings"] if own["code"] == "unused_field"]
    assert sorted(text.split('"')[1] for text in unused) == sorted(extra)


def test_a_failed_report_or_comparison_is_false():
    good, hole = (evaluate(name, metrics="integrity", gates=G) for name in ("good", "hole"))
    assert (bool(good), bool(hole)) == (True, False)
    assert compare_runs(good, good, fail_on_new_failures=True)
    assert not compare_runs(good, hole, fail_on_new_failures=True)


def holds(baseline, candidate):
    return compare_runs(baseline, candidate, fail_on_new_failures=True).passed


@pytest.mark.parametrize("seed", range(30))
def test_a_comparison_does_not_depend_on_which_run_has_a_gate(seed):
    generator = random.Random(seed)
    gate = generator.choice(["given.x>=1", "mean(given.x)>=1.5", "min(given.x)>=1"])
    old, new = ([{"x": generator.choice([0, 1, 2, 2, 3, None])} for _ in range(3)] for _ in "ab")
    if "(" in gate:  # a baseline with no value at all cannot be said to have failed
        old[0] = {"x": 2}
    before, after = run(old, gates=gate), run(new, gates=gate)
    if "(" in gate:
        expected = after.passed or not before.passed
    else:
        pairs = zip(before.columns.statuses, after.columns.statuses, strict=True)
        expected = ("pass", "fail") not in list(pairs)
    both = (holds(before, after), holds(before, run(new)), holds(run(old), after))
    assert both == (expected,) * 3


def test_a_gate_that_only_one_run_has_judges_both():
    def audio(folder, metrics="integrity", **checks):
        return evaluate(folder, metrics=metrics, **checks)

    assert not holds(audio("good", gates=G), audio("hole"))
    assert not holds(audio("good", gates=G), audio("good", "production_quality"))
    assert not holds(audio("good", fail_on_warning=True), audio("hole"))
    same = compare_runs(audio("hole"), audio("hole", gates=G), fail_on_new_failures=True)
    assert (same.passed, same["summary"]["newly_failing"], same["finding_changes"]) == (True, 0, [])


def test_a_gate_on_a_set_judges_both_runs_too():
    real = cases(vectors(0, 20))
    near, far = (cases(vectors(1, 20, shift)) for shift in (0, 5))
    assert not holds(distances(near, real, gates=f"{FAD}<=0.1"), distances(far, real))
    assert not holds(distances(near, real), distances(far, real, gates=f"{FAD}<=0.1"))
    assert holds(distances(far, real), distances(far, real, gates=f"{FAD}<=0.1"))


def test_a_shard_cannot_be_stored():
    Path("music-eval.toml").write_text('[evaluate]\nshard = "1/8"')
    assert main(["evaluate", "good"]) == 2
    with pytest.raises(InputError, match=r"line 2: .* shard would let every run pass on a part"):
        evaluate("good", config=True)


def transcriptions():
    for name in ("truth", "ours", "bad"):
        Path(name).mkdir()
        Path(name, "a.csv").write_text(NOTES.replace("6", "7") if name == "bad" else NOTES)


def test_gates_go_to_the_table_of_the_command_that_made_the_report():
    transcriptions()
    for side, gain in (("stems", 1), ("fair", 0.9), ("poor", 3)):
        write_wave(f"{side}/song/vocals.wav", gain * CLIP / 2, RATE)
    for function, truth, good, bad in (
        (music_eval.score_transcription, "truth", "ours", "bad"),
        (music_eval.score_separation, "stems", "fair", "poor"),
    ):
        init_gates(function(truth, good), output="music-eval.toml", force=True)
        assert function(truth, good, config=True).passed
        assert not function(truth, bad, config=True).passed
    assert not music_eval.score_transcription("truth", "bad", config=True).passed


@pytest.mark.parametrize(
    "gates",
    [
        '["integrity.channels>=1"]',
        '"integrity.channels>=1"',
        '[\n  # ours\n  "integrity.channels>=1"  # always\n]',
    ],
)
def test_init_gates_replaces_only_its_own_gates(gates):
    file = Path("music-eval.toml")
    others = "[compare-runs]\nfail-on-new-failures = true  # why\n"
    file.write_text(f"# Team\n[evaluate]\nfail-on-warning = true\ngate = {gates}\n\n{others}")
    for folder in ("hole", "good", "good"):
        before = file.read_text()
        report = evaluate(folder, options={"integrity.silence_dbfs": -61})
        proposed = init_gates(report, output=file, force=True)
    given = given_keywords(commands()["evaluate"], ["good"])
    assert given["gates"] == [*proposed.gates, "integrity.channels>=1"]
    assert given["fail_on_warning"]
    assert float(given["options"]["integrity.silence_dbfs"]) == -61
    assert all(text in before for text in ("# Team", others, *gates.split()[1:3]))
    assert file.read_text() == before


@pytest.mark.parametrize("place", [".", "good"])
def test_init_gates_hides_no_other_project_file(place):
    Path("pyproject.toml").write_text(f'[tool.music-eval.evaluate]\ngate = ["{G}"]')
    with pytest.raises(UsageError, match="a second file would hide it"):
        init_gates(evaluate("good"), output=Path(place, "music-eval.toml"))


def test_the_levels_of_a_scoring_command_apply():
    transcriptions()
    shutil.copy("ours/a.csv", "ours/stray.csv")
    line = "score-transcription --reference truth --estimate ours --fail-on-warning --jobs 1"
    assert main(line.split()) == 1
    assert main([*line.split(), "--ignore", "estimate_unpaired"]) == 0


def test_python_takes_the_keys_that_the_command_line_does():
    keys = 'jobs = "2"\nrun-id = 123\nprogress = true\nmetrics = "integrity"'
    Path("music-eval.toml").write_text(f"[evaluate]\n{keys}")
    assert main(["evaluate", "good"]) == 0
    assert evaluate("good", config=True, gates=None).passed


def test_wrong_arguments_get_our_own_errors(capsys):
    transcriptions()
    with pytest.raises(UsageError, match="unexpected keyword argument 'shard'"):
        music_eval.score_transcription("truth", "ours", shard=(1, 2))
    for key in ("output", "junit", "csv", "reference"):
        Path("music-eval.toml").write_text(f'[evaluate]\n{key} = "a\\u0000b"')
        assert main(["evaluate", "good"]) == 2
        assert "NUL" in capsys.readouterr().err
    with pytest.raises(InputError, match='unknown key "k0"'):
        refuse_unknown_keys({f"k{n}": 0 for n in range(50)}, ["id"])


def test_an_audit_takes_output_and_config():
    Path("music-eval.toml").write_text('[audit-metrics]\nmetrics = "integrity"\nprobes = "noise"')
    music_eval.audit_metrics("good/a.wav", config=True, output="audit")
    assert list(json.loads(Path("audit/report.json").read_text())["probes"]) == ["noise"]


def test_an_error_at_a_plugins_import_names_its_line(tmp_path, monkeypatch):
    install(tmp_path, "[music_eval.metrics]\nfaulty = faulty_plugin:Faulty")
    Path("site/faulty_plugin.py").write_text("x = 1\ny = x / 0\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    with pytest.raises(AssertionError, match=r"^ZeroDivisionError.*\(faulty_plugin.py, line 2\)"):
        check_metric("faulty")


def test_no_system_escapes_a_gate_on_a_difference():
    both = run([{"x": 1}, {"y": 1}], [{"system": "a"}, {"system": "b"}])
    gates = compare_runs(both, both, gates="delta(given.x)>=0")["gates"]
    assert [own["group"]["value"] for own in gates if not own["passed"]] == ["b"]


def test_a_nearer_file_for_another_command_hides_no_gate(monkeypatch):
    Path("music-eval.toml").write_text(f'[evaluate]\ngate = ["{G}"]\njobs = 1')
    monkeypatch.chdir("hole")
    Path("music-eval.toml").write_text("[compare-runs]\nallow-removed = true")
    assert main(["evaluate", "."]) == 1
    assert not evaluate(".", config=True).passed
    Path("music-eval.toml").write_text("[evalute]\njobs = 1")
    assert main(["evaluate", "."]) == 2
