"""Ways in which a command could pass without having checked what it was asked to."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import music_eval
from music_eval import InputError, MusicEvalWarning, UsageError, compare_runs, evaluate, load_report
from music_eval.cli.argument_files import expand_files
from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from tests.run.test_gates import run as given
from tests.signals import RATE, tone

GATE = ("--gate", "integrity.peak_dbfs<=-30")
TJA = "TITLE:t\nBPM:120\nWAVE:backing.wav\nCOURSE:Oni\n#START\n1212,\n1122,\n#END\n"
NOTES = "onset,offset,pitch\n0,1,60\n1,2,62\n"


@pytest.fixture
def folder(tmp_path):
    write_wave(tmp_path / "in/a.wav", tone(1), RATE)
    return tmp_path / "in"


def skipped(report):
    return {os.path.basename(file["path"]): file["reason"] for file in report.head["skipped"]}


def test_every_file_is_measured_or_listed(folder):
    for name in ("...and_justice.wav", " a.wav", ".draft.wav", ".old/b.wav", "no_suffix"):
        write_wave(folder / name, tone(1), RATE)
    for name in ("empty.mov", "notes.txt"):
        (folder / name).touch()
    (folder / "a.json").write_text('{"gen": {"steps": 50}}')
    (folder / "gone").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    os.mkfifo(folder / "pipe.json")
    with pytest.warns(MusicEvalWarning, match="gone was skipped"):
        report = evaluate(folder, metrics="integrity", output=folder / "out")
    assert report.columns.ids == [" a.wav", "...and_justice.wav", "a.wav", "empty.mov", "no_suffix"]
    assert report.summary["failed"] == 1
    assert skipped(report) == {
        "out": "it is the output folder",
        ".draft.wav": "it is hidden",
        ".old": "it is hidden",
        "gone": "it is a link to nothing",
        "loop": "it is a folder that was reached by another name",
        "pipe.json": "it is not a regular file",
        "a.json": "this type of file is not evaluated",
        "notes.txt": "this type of file is not evaluated",
    }
    assert "notes.txt" in report.markdown()


@pytest.mark.parametrize("suffix", ["ac3", "avi", "ts", "tta"])
def test_rarer_formats_in_a_folder_are_measured(folder, program, suffix):
    command = [program("ffmpeg"), "-v", "error", "-i", folder / "a.wav", folder / f"b.{suffix}"]
    subprocess.run(command, check=True)
    assert evaluate(folder, metrics="integrity").columns.ids == ["a.wav", f"b.{suffix}"]


def test_a_chart_owns_only_its_own_audio(folder):
    write_wave(folder / "charts/backing.wav", tone(1), RATE)
    (folder / "charts/song.tja").write_text(TJA)
    (folder / "about.json").write_text("{}")
    report = evaluate(folder)
    assert report.columns.ids == ["charts/song.tja:oni", "a.wav"]
    assert list(skipped(report)) == ["about.json"]


@pytest.mark.parametrize("arguments", [[""], ["in", "--reference", ""], ["in", "--output", ""]])
def test_an_empty_path_is_refused(cli, folder, arguments):
    done = cli("evaluate", *arguments)
    assert done.returncode == 2
    assert "empty" in done.stderr


def test_an_argument_file_is_read_as_a_shell_would(tmp_path):
    text = "# note\n--csv run#1.csv --gate 'a b'\"#c\" C:\\x '' \\\n last # it's over\n"
    (tmp_path / "args").write_text(text)
    words = ["--csv", "run#1.csv", "--gate", "a b#c", "C:\\x", "", "last"]
    assert expand_files([f"@{tmp_path / 'args'}"]) == words
    (tmp_path / "args").write_text("a\n'b")
    with pytest.raises(UsageError, match="line 2"):
        expand_files([f"@{tmp_path / 'args'}"])


def test_repeated_metrics_add_up_and_one_that_cannot_run_leaves_a_notice(cli, folder, tmp_path):
    cli(
        "evaluate",
        "in",
        "--metrics",
        "integrity,pairwise",
        "--metrics",
        "production_quality",
        "--output",
        "o",
    )
    (result,) = load_report(tmp_path / "o").results
    assert list(result["metrics"]) == ["integrity", "pairwise", "production_quality"]
    assert [(n["source"], n["code"]) for n in result["notices"]] == [
        ("production_quality", "low_cutoff"),
        ("pairwise", "not_run"),
    ]
    assert result["status"] == "pass"


def test_an_option_that_no_metric_has_is_refused(folder):
    with pytest.raises(UsageError, match='did you mean "silence_dbfs"'):
        evaluate(folder, options={"*.silence_db": -60})


def test_warn_and_ignore_move_findings_but_no_failure(folder):
    write_wave(folder / "a.wav", tone(1) + 0.2, RATE)
    arguments = {"metrics": "integrity,pairwise", "gates": GATE[1]}
    with pytest.warns(MusicEvalWarning, match="applies to no case"):
        (result,) = evaluate(
            folder, warn="not_run", ignore=["integrity:dc_offset", "gate"], **arguments
        ).results
    assert [(f["code"], f["severity"]) for f in result["findings"]] == [
        ("gate", "failure"),
        ("not_run", "warning"),
    ]
    assert [found["code"] for found in result["notices"]] == ["dc_offset"]


@pytest.mark.parametrize("about", ["a case", "the run"])
def test_fail_on_warning_fails_every_report(cli, folder, tmp_path, about):
    if about == "a case":
        write_wave(folder / "a.wav", tone(1) + 0.2, RATE)
    else:
        (folder / "gone").symlink_to("nowhere")
    assert cli("evaluate", "in").returncode == 0
    assert (
        cli("evaluate", "in", "--fail-on-warning", "--output", "o", "--junit", "j.xml").returncode
        == 1
    )
    assert not load_report(tmp_path / "o").passed
    assert "**Failed" in (tmp_path / "o/report.md").read_text()
    assert 'class="verdict fail"' in (tmp_path / "o/report.html").read_text()
    assert "<failure" in (tmp_path / "j.xml").read_text()


def test_cases_that_are_gone_fail_a_comparison_unless_that_is_allowed():
    before, after = given([{"x": 1}] * 4), given([{"x": 1}] * 2)
    for checks in ({"fail_on_new_failures": True}, {"gates": "delta(given.x)>=0"}):
        assert not compare_runs(before, after, **checks).passed
        assert compare_runs(before, after, allow_removed=True, **checks).passed
    shard = given([{"x": 1}] * 4, shard=(1, 2))
    assert not compare_runs(before, shard, fail_on_new_failures=True, allow_removed=True).passed


@pytest.mark.parametrize(("lacking", "passed"), [(1, True), (3, True), (4, False), (6, False)])
def test_a_delta_gate_counts_what_the_baseline_lacks(lacking, passed):
    before = given([{"x": None}] * lacking + [{"x": 1}] * (6 - lacking))
    comparison = compare_runs(before, given([{"x": 1}] * 6), gates="delta(given.x)>=0")
    assert comparison.passed is passed
    assert f"lacks {lacking} of 6 values, which leaves {6 - lacking}" in comparison["warnings"][0]


def test_a_label_like_an_id_gets_no_figures_but_is_still_gated():
    labels = [{"song": str(n), "half": str(n % 2)} for n in range(120)]
    before, after = (given([{"x": x}] + [{"x": 1}] * 119, labels) for x in (1, 0))
    comparison = compare_runs(before, after, gates="delta(given.x)>=-0.5", gate_by="song")
    assert list(comparison["groups"]) == ["half"]
    assert [g["group"]["value"] for g in comparison["gates"] if not g["passed"]] == ["0"]


def test_shards_of_different_builds_do_not_merge(folder, tmp_path):
    def shard(index, audio, run_id=None):
        cases = [{"id": name, "audio": str(tmp_path / audio)} for name in "ab"]
        return evaluate(cases, metrics="integrity", shard=(index, 2), run_id=run_id)

    write_wave(tmp_path / "old.wav", tone(1), RATE)
    assert music_eval.merge_reports([shard(1, "in/a.wav", "x"), shard(2, "in/a.wav", "x")]).passed
    with pytest.raises(InputError, match="their files"):
        music_eval.merge_reports([shard(1, "in/a.wav"), shard(2, "old.wav")])
    with pytest.raises(InputError, match="--run-id differs"):
        music_eval.merge_reports([shard(1, "in/a.wav", "x"), shard(2, "in/a.wav", "y")])


@pytest.mark.parametrize("mistake", [["--gate", "nonsense"], ["--no-such-flag"]])
def test_an_error_replaces_the_green_junit_file(cli, folder, tmp_path, mistake):
    assert cli("evaluate", "in", "--junit", "j.xml").returncode == 0
    assert cli("evaluate", "in", "--junit", "j.xml", *mistake).returncode == 2
    assert 'errors="1"' in (tmp_path / "j.xml").read_text()


@pytest.mark.parametrize(
    "flags",
    [
        ["--csv", "m.jsonl"],
        ["--junit", "./m.jsonl"],
        ["--junit", "in/a.wav"],
        ["--junit", "o/report.json"],
        ["--junit", "same", "--csv", "same"],
    ],
)
def test_no_input_or_report_is_written_over(cli, folder, tmp_path, flags):
    write_records(tmp_path / "m.jsonl", [{"id": "a", "audio": "in/a.wav"}])
    cli("evaluate", "m.jsonl", "--output", "o")
    kept = [tmp_path / name for name in ("m.jsonl", "in/a.wav", "o/report.json")]
    before = [path.read_bytes() for path in kept]
    assert cli("evaluate", "m.jsonl", "--output", "o", *flags).returncode == 2
    if "o/report.json" not in flags:
        kept[-1] = tmp_path / "o/stale-report.json"
    assert [path.read_bytes() for path in kept] == before


@pytest.fixture
def pieces(tmp_path):
    for name in ("r/piece0.csv", "e/piece0.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(NOTES)
    return "score-transcription", "--reference", "r", "--estimate", "m=e"


def test_a_reference_is_neither_replaced_nor_its_own_estimate(cli, pieces, tmp_path):
    assert cli(*pieces, "--csv", "r/piece0.csv").returncode == 2
    assert (tmp_path / "r/piece0.csv").read_text() == NOTES
    with pytest.raises(UsageError, match="only the references"):
        music_eval.score_transcription(str(tmp_path / "r/{piece}0.csv"), tmp_path / "r")
    (tmp_path / "r/piece0.csv").rename(tmp_path / "r/a_ref.csv")
    with pytest.raises(UsageError, match="only the references"):
        music_eval.score_transcription(str(tmp_path / "r/{piece}_ref.csv"), tmp_path / "r")


@pytest.mark.parametrize("second", ["r/out", "elsewhere"])
def test_an_output_inside_an_input_is_not_read_back(cli, pieces, tmp_path, second):
    for output in ("r/out", second):
        assert cli(*pieces, "--output", output).returncode == 0
        assert load_report(tmp_path / output).measures["transcription.standard.f1"]["mean"] == 1


def test_another_commands_attachments_go_and_the_users_files_stay(cli, folder, pieces, tmp_path):
    cli(*pieces, "--output", "o")
    (tmp_path / "o/table.tex").write_text("edited by hand")
    cli("evaluate", "in", "--output", "o")
    assert [path.name for path in (tmp_path / "o").glob("table.*")] == ["table.tex"]


def test_an_estimate_without_a_reference_is_a_warning_about_the_run(cli, pieces, tmp_path):
    (tmp_path / "e/stray.csv").write_text(NOTES)
    assert cli(*pieces).returncode == 0
    assert cli(*pieces, "--fail-on-warning").returncode == 1


def qa_row(name, reply, **changes):
    row = {
        "id": name,
        "task": "TSG",
        "question": "When?",
        "answer": "0:10",
        "generated_text": reply,
    }
    return {**row, **changes}


def test_rows_without_a_task_count_as_missing():
    rows = [qa_row("a", "0:10"), *(qa_row(str(n), "1:39", task=None) for n in range(9))]
    report = music_eval.score_qa(rows, gates=["mean(qa.tsg.hit)>=0.5", "qa.tsg.hit==true"])
    assert [gate["passed"] for gate in report.gates] == [False, False]
    assert report.measures["qa.tsg.hit"]["missing"] == 9


def test_a_repeated_row_counts_once():
    report = music_eval.score_qa([qa_row("a", "0:10")] * 19 + [qa_row("b", "1:39")])
    assert report.measures["qa.tsg.hit"]["mean"] == 0.5
    assert [found["code"] for found in report.findings] == ["rows_repeated"]


def test_a_system_of_one_vector_fails_the_comparison():
    vectors = np.random.default_rng(0).normal(size=(41, 3))
    systems = {"real": vectors[:20], "good": vectors[20:40], "lone": vectors[40:]}
    assert not music_eval.compare_distributions(systems, "real").passed


def test_init_manifest_tells_how_it_read_each_column(cli, folder, tmp_path):
    head = "id,max_dropout_second,integrity.longest_dropout_seconds,"
    head += "integrity.rms_dbfs,duration,bpm,genre"
    (tmp_path / "p.csv").write_text(f"{head}\na,0.5,0.5,>=-30|<=-10,1,120,folk\n")
    done = cli("init-manifest", "--system", "in", "--prompts", "p.csv")
    assert "column integrity.longest_dropout_seconds: gate" in done.stdout
    assert "column genre: label" in done.stdout
    assert [line.rpartition("mean ")[2] for line in done.stderr.splitlines()] == [
        '"max_dropout_seconds"?',
        '"duration_seconds"?',
        '"tempo_bpm"?',
    ]
    assert json.loads((tmp_path / "manifest.jsonl").read_text())["expectations"] == {
        "integrity.longest_dropout_seconds": {"max": 0.5},
        "integrity.rms_dbfs": {"min": -30, "max": -10},
    }


def test_a_closed_stdout_keeps_the_exit_code(folder, tmp_path):
    command = [
        "sh",
        "-c",
        '"$@" >&-',
        "sh",
        sys.executable,
        "-m",
        "music_eval",
        "evaluate",
        "in",
        *GATE,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (1, b"")


def test_control_characters_reach_no_page_or_annotation(cli, folder, tmp_path):
    case = {"id": "##[error]\x1b[31m\u202eabc\\u001b", "audio": "in/a.wav", "seed": 3456.0}
    write_records(tmp_path / "m.jsonl", [case])
    done = cli("evaluate", "m.jsonl", "--github", "--output", "o", *GATE)
    assert "##[" not in done.stdout
    page = (tmp_path / "o/report.html").read_text()
    index = json.loads(page.split('id="index">')[1].split("</script>")[0])
    assert not {"\x1b", "\u202e"} & set(page + index["cases"][0][0])
    assert load_report(tmp_path / "o").results[0]["seed"] == 3456


def test_a_table_past_the_note_limit_is_refused_before_it_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr("music_eval.core.limits.NOTES", 5)
    monkeypatch.setattr("music_eval.kinds.notes.readers.notes.parse_note_text", None)
    (tmp_path / "a.csv").write_text(NOTES + "2,3,60\n" * 9)
    with pytest.raises(InputError, match="more than 5 notes"):
        music_eval.open_notes(tmp_path / "a.csv")


def test_an_audit_and_an_embedding_list_what_they_skipped(folder):
    class Level(music_eval.Encoder):
        name = "level"

        def embed(self, clips):
            return np.ones((len(clips), 2))

    (folder / "notes.txt").touch()
    audit = music_eval.audit_metrics(folder, metrics="integrity", probes="noise")
    assert [os.path.basename(file["path"]) for file in audit["skipped"]] == ["notes.txt"]
    assert "Skipped files" in audit.markdown()
    assert list(skipped(music_eval.embed({"a": folder}, Level()).report)) == ["notes.txt"]


def test_a_named_metric_that_runs_on_no_case_warns(folder):
    with pytest.warns(MusicEvalWarning, match='"pairwise" applies to no case'):
        assert not evaluate(folder, metrics="integrity,pairwise", fail_on_warning=True).passed


def test_a_field_that_nothing_measures_warns(folder):
    (folder / "a.csv").write_text(NOTES)
    (result,) = evaluate({"id": "a", "audio": folder / "a.wav", "notes": folder / "a.csv"}).results
    assert [found["message"] for found in result["findings"]] == [
        '"notes" was not measured: the case has no "reference_notes"'
    ]


@pytest.mark.parametrize(
    ("text", "words"), [(" \n", "is empty"), ("\n--gate “a.b>=1”", "line 2: this “ is a curly")]
)
def test_an_argument_file_that_lost_its_gates_is_refused(tmp_path, text, words):
    (tmp_path / "gates").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=words):
        expand_files([f"@{tmp_path}/gates"])


def test_a_kind_without_references_refuses_one(folder):
    class Waves(music_eval.Kind):
        name, fields, suffixes = "wave", (music_eval.Field("wave", files="one"),), (".wav",)

    files = [music_eval.FoundFile(folder / "a.wav", "a.wav")]
    with pytest.raises(UsageError, match="wave cases take no --reference"):
        list(Waves().discover(files, music_eval.References(folder)))


def test_a_system_without_the_gated_stem_does_not_escape():
    class Peaks(music_eval.Metric):
        name, needs = "peaks", ("extra",)
        measures = (music_eval.Measure("{stem}.peak", "a stem's peak"),)

        def measure(self, case):
            return {stem: {"peak": 1.0} for stem in case.extra}

    cases = [
        {"id": name, "transcript": "", "extra": dict.fromkeys(stems, 0), "labels": {"system": name}}
        for name, stems in {"a": ["vocals", "drums"], "b": ["vocals"]}.items()
    ]
    named = evaluate(cases, metrics=[Peaks], gates="mean(peaks.drums.peak)<=1")
    assert [gate["group"]["value"] for gate in named.gates if not gate["passed"]] == ["b"]
    assert evaluate(cases, metrics=[Peaks], gates="mean(peaks.*.peak)<=1").passed


def test_the_scoring_functions_move_findings_too():
    voice = tone(2)
    truth = {"song": {"vocals": (voice, RATE)}}
    ours = {"ours": {"song": {"vocals": (0.9 * voice, RATE), "piano": (voice, RATE)}}}
    (warned,) = music_eval.score_separation(truth, ours).results
    codes = [found["code"] for found in warned["findings"]]
    assert warned["status"] == "warning"
    assert music_eval.score_separation(truth, ours, ignore=codes).results[0]["status"] == "pass"
