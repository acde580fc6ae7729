"""The cache never gives a metric a number that it would not compute afresh."""

import os
import shutil
import subprocess
import warnings
from dataclasses import replace

import pytest

from music_eval import Measure, Metric, MusicEvalWarning, Option, evaluate, make_case, open_audio
from music_eval.io.wav import write_wave
from music_eval.testing import check_metric
from tests.signals import RATE, tone


def _prompt(case):
    return case.prompt


# How to look at a case, and what declares that.
LOOKS = {
    "prompt": (_prompt, "prompt"),
    "derived": (lambda case: case.derive(_prompt), "prompt"),
    "copied": (lambda case: case.with_fields(seed=1).prompt, "prompt"),
    "presence": (lambda case: "key" in case, "key"),
    "seed": (lambda case: case.fields["seed"], "seed"),
    "id": (lambda case: case.id, "id"),
    "source": (lambda case: case.source, "source"),
    "labels": (lambda case: case.labels["genre"], "labels"),
    "expectation": (lambda case: case.expectations.get("sample_rate"), "expectations.sample_rate"),
    "extra": (lambda case: case.extra["n"], "extra"),
    "written": (lambda case: case["audio"], "audio:name"),
    "stem": (lambda case: case.path("audio").stem, "audio:name"),
    "text": (lambda case: f"{case.path('audio')}", "audio:name"),
    "by a reader": (lambda case: case.load("audio", lambda path: path.name), "audio:name"),
}


def looking(look, reads=(), **attributes):
    def measure(self, case):
        return {"seen": str(look(case))}

    declared = {"name": "look", "version": "1", "reads": reads, "measure": measure, **attributes}
    return type("Look", (Metric,), {"measures": (Measure("seen", "it", type=str),), **declared})


@pytest.fixture
def twins(tmp_path):
    """Two cases with the same samples, which differ in everything else."""
    cases = []
    for n, name in enumerate("ab"):
        write_wave(tmp_path / f"{name}.wav", tone(0.1), RATE)
        record = {"id": name, "audio": f"{name}.wav", "prompt": name, "seed": n, "extra": {"n": n}}
        record.update(labels={"genre": name}, expectations={"sample_rate": RATE} if n else {})
        cases.append(make_case({**record, "key": "C major" if n else None}, folder=tmp_path))
    return cases


@pytest.fixture
def run(twins, tmp_path):
    def seen(metric, cases=twins, **arguments):
        report = evaluate(cases, metrics=[metric], cache=tmp_path / "cache", **arguments)
        values = [result["metrics"]["look"]["seen"] for result in report.results]
        return values, report.head["run"]["outcomes"]["cached"]

    with warnings.catch_warnings():
        warnings.simplefilter("error", MusicEvalWarning)
        yield seen


def test_a_path_as_a_key_is_no_look_at_its_name(twins):
    metric = looking(lambda case: {case.path("audio"): "found"}[case.path("audio")])
    results = evaluate(twins, metrics=[metric]).results
    assert [result["metrics"]["look"]["seen"] for result in results] == ["found", "found"]


@pytest.mark.parametrize("name", LOOKS)
def test_an_undeclared_read_fails_its_case_and_names_its_fix(twins, name):
    look, declaration = LOOKS[name]
    for result in evaluate(twins, metrics=[looking(look)]).results:
        assert (result["status"], "look" in result["metrics"]) == ("fail", False)
        assert f'add "{declaration}" to its reads' in result["findings"][-1]["message"]
    with pytest.raises(AssertionError, match=f'add "{declaration}" to its reads'):
        check_metric(looking(look), twins)


@pytest.mark.parametrize("name", LOOKS)
@pytest.mark.parametrize("everything", [False, True], ids=["declared", "reads=None"])
def test_a_declared_read_is_cached_case_by_case(twins, run, name, everything):
    look, declaration = LOOKS[name]
    metric = looking(look, None if everything else (declaration,))
    truth = [str(look(case)) for case in twins]
    assert run(metric) == (truth, 0)
    assert run(metric) == (truth, 3)  # the expectation of one case adds integrity


def test_equal_content_is_measured_once_unless_the_metric_saw_the_path(twins, run):
    plain = [replace(case, expectations={}) for case in twins]
    assert run(looking(lambda case: case.load("audio", open_audio).frames), plain)[1] == 1
    by_path = looking(lambda case: os.path.basename(case.path("audio")), version="2")
    assert run(by_path, plain) == (["a.wav", "b.wav"], 0)
    assert run(by_path, plain) == (["a.wav", "b.wav"], 2)


def test_a_read_that_another_metric_derived_first_still_counts(twins, tmp_path):
    first = looking(LOOKS["derived"][0], ("prompt",), name="first")
    report = evaluate(twins, metrics=[first, looking(LOOKS["derived"][0])])
    assert [found["source"] for found in report.results[0]["findings"]] == ["look"]


@pytest.mark.parametrize("start", ["manifest", "working folder"])
def test_a_file_in_extra_is_hashed(twins, run, tmp_path, monkeypatch, start):
    folder = tmp_path if start == "manifest" else tmp_path / "work"
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    case = twins[0].with_fields(extra={"more": [{"file": "noise.txt"}]})
    metric = looking(lambda own: (folder / own.extra["more"][0]["file"]).read_text(), ("extra",))
    for text, cached in (("old", 0), ("old", 1), ("new", 0)):
        (folder / "noise.txt").write_text(text)
        assert run(metric, [case]) == ([text], cached)


def test_a_folder_in_extra_and_a_file_beside_the_audio_are_never_cached(twins, run, tmp_path):
    beside = looking(lambda case: case.path("audio").with_suffix(".txt").read_text(), None)
    inside = looking(lambda case: (case.folder / "a.txt").read_text(), ("extra",))
    for text in ("old", "new"):
        (tmp_path / "a.txt").write_text(text)
        assert run(beside, twins[:1]) == ([text], 0)
        assert run(inside, [twins[0].with_fields(extra={"in": str(tmp_path)})]) == ([text], 0)


def test_a_file_in_an_option_is_hashed(twins, run, tmp_path):
    file = tmp_path / "table.txt"
    metric = looking(lambda _: file.read_text(), table=Option(str(file), "a file"))
    for text, cached in (("old", 0), ("old", 1), ("new", 0)):
        file.write_text(text)
        assert run(metric, twins[:1]) == ([text], cached)


def test_new_findings_and_measures_refresh_the_cache_and_keep_the_signature(twins, run):
    more = (Measure("seen", "it", type=str), Measure("other"))
    versions = [looking(bool), looking(bool, revision_of_findings=1), looking(bool, measures=more)]
    versions = [type("Look", (m,), {"measure": lambda *_: {"seen": "x"}}) for m in versions]
    assert [run(metric, twins[:1])[1] for metric in (*versions, versions[0])] == [0, 0, 0, 1]
    assert len({metric().signature for metric in versions}) == 1


def test_the_decoder_is_in_the_key(twins, program, tmp_path, monkeypatch):
    command = [program("ffmpeg"), "-v", "error", "-i", tmp_path / "a.wav", tmp_path / "a.m4a"]
    subprocess.run(command, check=True)
    files = [tmp_path / "a.wav", tmp_path / "a.m4a"]
    assert evaluate(files, metrics="integrity", cache=tmp_path / "cache").passed
    monkeypatch.setenv("PATH", "")
    report = evaluate(files, metrics="integrity", cache=tmp_path / "cache")
    assert report.columns.statuses == ["pass", "fail"]
    assert report.head["run"]["outcomes"]["cached"] == 1


def test_the_expected_duration_is_in_the_key(twins, tmp_path):
    cases = [replace(c, expectations={"duration_seconds": n}) for n, c in enumerate(twins, 1)]
    report = evaluate(cases, metrics="integrity", cache=tmp_path / "cache")
    assert list(report.columns.values("integrity.duration_error_seconds")) == [0.9, 1.9]


def test_a_renamed_chart_is_held_to_the_calibration_anew(data, tmp_path):
    from music_eval import calibrate_charts

    charts = sorted((data / "charts").rglob("*.tja"))[:4]
    for chart in charts[:3]:
        (tmp_path / "human").mkdir(exist_ok=True)
        shutil.copy(chart, tmp_path / "human")
    with pytest.warns(MusicEvalWarning, match="rough"):
        calibration = calibrate_charts(tmp_path / "human", output=tmp_path / "c.json")
    course = next(iter(calibration.courses))
    (tmp_path / "new.json").write_text(str([[n / 4, "don"] for n in range(40)]).replace("'", '"'))
    shutil.copy(tmp_path / "new.json", tmp_path / f"{charts[0].stem}.json")
    cases = [
        {"id": name, "chart": tmp_path / f"{name}.json", "course": course, "bpm": 120}
        for name in ("new", charts[0].stem)
    ]
    options = {"*.calibration": tmp_path / "c.json"}
    report = evaluate(cases, metrics="chart_grammar", options=options, cache=tmp_path / "cache")
    assert ["core:chart_song_in_calibration" in own for own in report.columns.finding_codes] == [
        False,
        True,
    ]
