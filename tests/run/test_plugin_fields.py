"""Plugins bring fields, open measure paths, kinds of case and defaults, as built-in code does."""

import json

import numpy as np
import pytest

import music_eval
from music_eval import (
    Field,
    InputError,
    Kind,
    Measure,
    Metric,
    Unmeasurable,
    UsageError,
    Value,
    compare_runs,
    evaluate,
    open_audio,
)
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from music_eval.testing import check_metric
from tests.plugins import install
from tests.signals import RATE, tone

TAKES = Field("takes", files="mapping", reader=open_audio)
SCORE = Field("score", files="one", reader=lambda path: path.read_text())


class Peaks(Metric):
    name, version, needs, reads = "peaks", "1", (TAKES,), ("prompt",)
    measures = (Measure("{take}.peak", "largest sample", "FS", "lower"),)

    def measure(self, case):
        if case.prompt == "give up":
            raise Unmeasurable("planted")
        for name, audio in case.load(TAKES).items():
            yield Value(f"{name}.peak", audio.samples.max())


class Bars(Metric):
    name, version, needs, reads = "bars", "1", (SCORE,), ()
    measures = (Measure("count", "bar lines", type=int),)

    def measure(self, case):
        return {"count": case.load(SCORE).count("|")}


class Scores(Kind):
    name, fields, suffixes = "scores", (SCORE,), (".abc",)


def takes(name, prompt=None, **peaks):
    given = {take: (np.full(10, peak), RATE) for take, peak in peaks.items()}
    return {"id": name, "prompt": prompt, "takes": given}


def test_instances_of_an_open_path_are_summarised_gated_and_compared():
    cases = [takes("a", voice=0.25, bass=0.5), takes("b", voice=0.75)]
    gates = ["peaks.bass.peak<=0.5", "mean(peaks.voice.peak)<=0.4", "peaks.drums.peak<=1"]
    report = evaluate(cases, metrics=[Peaks], gates=gates)
    assert [(g["passed"], g["n"]) for g in report.gates] == [(True, 1), (False, 2), (False, 0)]
    assert report.measures["peaks.voice.peak"]["mean"] == 0.5
    assert report.declarations["peaks.bass.peak"].unit == "FS"
    assert set(report.results[0]["inputs"]) == {"takes.voice", "takes.bass"}
    louder = evaluate([takes("a", voice=0.5, bass=0.5), takes("b", voice=1)], metrics=[Peaks])
    comparison = compare_runs(report, louder, gates="delta(peaks.voice.peak)<=0.1")
    assert comparison["measures"]["peaks.voice.peak"]["direction"] == "lower"
    assert comparison["gates"][0]["value"] == 0.25
    pytest.importorskip("jsonschema").validate(report.to_dict(), music_eval.report_schema())


@pytest.mark.parametrize(
    "lost", [takes("b", "give up", voice=0), {"id": "b", "takes": {"voice": "no.wav"}}]
)
def test_a_case_that_gave_nothing_misses_every_instance(lost):
    gates = ["peaks.voice.peak<=1", "mean(peaks.voice.peak)<=1"]
    report = evaluate([takes("a", voice=0.25), lost], metrics=[Peaks], gates=gates)
    assert [gate["passed"] for gate in report.gates] == [False, False]
    ungated = evaluate([takes("a", voice=0.25), lost], metrics=[Peaks])
    assert ungated.measures["peaks.voice.peak"]["missing"] == 1


def test_each_file_of_a_mapping_is_in_the_key(tmp_path):
    case = {"id": "a", "takes": {"one": tmp_path / "1.wav", "two": tmp_path / "2.wav"}}
    write_wave(tmp_path / "1.wav", [0.5], RATE)
    for peak, cached in ((0.25, 0), (0.25, 1), (0.125, 0)):
        write_wave(tmp_path / "2.wav", [peak], RATE)
        report = evaluate(case, metrics=[Peaks], cache=tmp_path / "cache")
        assert report.rows()[0]["peaks.two.peak"] == peak
        assert report.head["run"]["outcomes"]["cached"] == cached


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("a.wav", "an object of name → file"),
        ({"a.b": "x", "a_b": "y"}, 'both become "a_b"'),
        ({"a": ""}, "a file path"),
    ],
)
def test_a_bad_mapping_is_refused(value, words):
    with pytest.raises(InputError, match=words):
        evaluate({"id": "a", "takes": value}, metrics=[Peaks])


def test_check_metric_notices_a_file_in_a_plain_field(tmp_path):
    class Careless(Bars):
        needs = (Field("score"),)

        def measure(self, case):
            return {"count": len(case["score"])}

    (tmp_path / "a.abc").write_text("|")
    case = {"id": "a", "score": str(tmp_path / "a.abc")}
    check_metric(Bars, [case])
    with pytest.raises(AssertionError, match='declare it with files="one"'):
        check_metric(Careless, [case])


def test_a_plugin_brings_a_kind_and_its_default_metric(cli, tmp_path):
    here = "tests.run.test_plugin_fields"
    env = install(
        tmp_path,
        f"[music_eval.kinds]\nscores = {here}:Scores\n"
        f"[music_eval.default_metrics]\nbars = {here}:Bars\n",
    )
    write_wave(tmp_path / "in/a.wav", tone(1), RATE)
    (tmp_path / "in/b.abc").write_text("|C|D|")
    assert cli("evaluate", "in", "--output", "out", env=env).returncode == 0
    rows = {row["id"]: row for row in music_eval.load_report(tmp_path / "out").rows()}
    assert rows["b.abc"]["bars.count"] == 3
    assert "bars.count" not in rows["a.wav"]


def test_a_broken_default_plugin_fails_under_its_name(cli, tmp_path):
    env = install(tmp_path, "[music_eval.default_metrics]\nlost = no_such_module:Lost\n")
    write_wave(tmp_path / "a.wav", tone(1), RATE)
    done = cli("evaluate", "a.wav", env=env)
    assert done.returncode == 1
    assert "lost:plugin_error" in done.stdout


def test_name_clashes_name_both(cli, tmp_path):
    env = install(tmp_path, "[music_eval.metrics]\nintegrity = mine:Own\ntwice = mine:Twice\n")
    install(tmp_path, "[music_eval.metrics]\ntwice = other:Twice\n", "other")
    write_wave(tmp_path / "a.wav", tone(1), RATE)
    for more, owners in (([], ["music-eval", "mine"]), (["--metrics", "twice"], ["mine", "other"])):
        done = cli("evaluate", "a.wav", *more, env=env)
        assert done.returncode == 2
        assert all(f"{owner} (" in done.stderr for owner in owners)
    with pytest.raises(UsageError, match=r"integrity\.Integrity and .*Own"):
        evaluate("x", metrics=[type("Own", (Bars,), {"name": "integrity"})])
    other = type("Other", (Bars,), {"name": "other", "needs": (Field("score"),)})
    with pytest.raises(
        UsageError, match='metric "bars" and metric "other" declare the field "score"'
    ):
        evaluate("x", metrics=[Bars, other])


@pytest.fixture
def backing(tmp_path):
    """A plugin with a file field of its own, installed, and a manifest for it."""
    write_wave(tmp_path / "part.wav", tone(1, -26), RATE)
    write_wave(tmp_path / "backing.wav", tone(2, -20), RATE)
    write_records(
        tmp_path / "m.jsonl", [{"id": "a", "audio": "part.wav", "backing": "backing.wav"}]
    )
    return install(tmp_path, "[music_eval.default_metrics]\nbalance = tests.backing_plugin:Balance")


def test_the_example_field_is_hashed_cached_and_dry_run(cli, backing, tmp_path):
    def run():
        assert cli("evaluate", "m.jsonl", "--output", "out", env=backing).stderr == ""
        report = json.loads((tmp_path / "out/report.json").read_text())
        result = report["results"][0]
        level = round(result["metrics"]["balance"]["level_db"], 2)
        return level, report["run"]["outcomes"]["measured"], result["inputs"]["backing"]["sha256"]

    first = run()
    assert first[0] == -6
    assert run() == (-6, 0, first[2])
    write_wave(tmp_path / "backing.wav", tone(2, -23), RATE)
    assert run()[:2] == (-3, 1)
    (tmp_path / "backing.wav").unlink()
    done = cli("evaluate", "m.jsonl", "--dry-run", env=backing)
    assert done.returncode == 2
    assert "backing backing.wav: no such file" in done.stderr


def test_the_example_field_plays(cli, backing, page, tmp_path):
    cli("evaluate", "m.jsonl", "--output", "out", env=backing)
    page.goto((tmp_path / "out/report.html").as_uri())
    page.evaluate("document.querySelector('#list details').open = true")
    page.get_by_role("button", name="backing").click()
    page.evaluate("document.querySelector('audio').play()")
    page.wait_for_function("document.querySelector('audio').duration === 2")
