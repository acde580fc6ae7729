import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
import wave as plain_wave

import numpy as np
import pytest

from music_eval import InputError, UsageError, evaluate, generate_takes, open_audio
from music_eval.run.catalog import Catalog
from music_eval.run.sources import gather_cases
from tests.evidence import codes
from tests.generate.mock_server import RATE, tone, wave

SCRIPT = """
import json, sys, wave
*said, out = sys.argv[1:]
if said[0] == "crash":
    sys.exit("RuntimeError: no such checkpoint")
open("said.jsonl", "a").write(json.dumps(said) + "\\n")
with wave.open(out, "wb") as file:
    file.setparams((1, 2, 8000, 0, "NONE", ""))
    file.writeframes(bytes(range(200)) * 80)
"""


def rows_of(done):
    return [json.loads(line) for line in done.manifest.read_text().splitlines()]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "infer.py").write_text(SCRIPT)
    return lambda prompts, **keywords: generate_takes(prompts, **{"warm_up": 0, **keywords})


def infer(*words):
    return [sys.executable, "-S", "infer.py", *words]


def seeded(prompt, seed=0):
    return tone(hz=200 + seed % 100 + len(prompt)), RATE


def test_a_prompt_stays_one_argument_and_meets_no_shell(run, tmp_path):
    prompts = ["a b  c", "'; touch made; $(touch made) `touch made`", '{audio} "{id}"\n*', "é 歌"]
    done = run(prompts, command=f"{sys.executable} -S infer.py {{prompt}} '{{\"a\": 1}}' {{audio}}")
    said = [json.loads(line) for line in (tmp_path / "said.jsonl").read_text().splitlines()]
    assert said == [[prompt, '{"a": 1}'] for prompt in prompts]
    assert (done.made, done.failures, (tmp_path / "made").exists()) == (4, {}, False)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sh -c 'infer {prompt} {audio}'", "would run the text of {prompt}"),
        ("env A=1 bash -lc 'infer {prompt}'", "would run the text of {prompt}"),
        ("cat {prompt} > {audio}", "not run by a shell"),
        ("no-such-program {audio}", "no program"),
        ("A=1 cat {audio}", "start it with env"),
        ("env A=1 ssh host infer {prompt}", "would run the text of {prompt}"),
        ("timeout -k 5 600 ssh host infer {prompt}", "would run the text of {prompt}"),
        ("bash -c -e -o pipefail 'infer {prompt}'", "would run the text of {prompt}"),
        ("sh -c -- 'infer {prompt}'", "would run the text of {prompt}"),
        ("cat 'open", "cannot be split"),
        ("cat {promt}", 'did you mean "prompt"'),
        ("cat {seed}", "give --seeds"),
    ],
)
def test_a_faulty_command_is_refused_and_writes_nothing(run, tmp_path, command, message):
    with pytest.raises(UsageError, match=message):
        run(["a"], command=command)
    assert not (tmp_path / "takes").exists()


def test_every_field_can_be_sent_and_files_stay_found(run, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "guide.wav").write_bytes(wave(tone()))
    row = {
        "id": "../Up/One",
        "audio": "old.wav",
        "reference": "guide.wav",
        "lyrics": "la\nla",
        "labels": {"genre": "Jazz"},
        "extra": {"steps": 8},
        "expectations": {"duration_seconds": 1.0},
    }
    (tmp_path / "in" / "suite.jsonl").write_text(json.dumps(row))
    words = "{id} {reference} {lyrics} {genre} --steps={extra.steps} {duration_seconds} {audio}"
    done = run("in/suite.jsonl", command=infer(*words.split()))
    guide = str(tmp_path.resolve() / "in" / "guide.wav")
    said = json.loads((tmp_path / "said.jsonl").read_text())
    assert said == ["../Up/One", guide, "la\nla", "Jazz", "--steps=8", "1"]
    (made,) = rows_of(done)
    assert made["reference"] == "../in/guide.wav"
    assert (tmp_path / "takes" / made["audio"]).resolve().parent.name == "audio"


@pytest.mark.parametrize("place", ["{folder}/own-name.wav", "{audio}.wav"])
def test_a_program_may_choose_its_files_name(run, place):
    assert run(["a"], command=infer("{prompt}", place)).made == 1


def test_a_program_may_print_its_audio_and_read_text_from_a_file(run, tmp_path, program):
    (tmp_path / "a.wav").write_bytes(wave(tone()))
    script = 'test "$(cat "$1")" = "la la" && cat a.wav'
    command = [program("sh"), "-c", script, "sh", "{lyrics:file}"]
    done = run([{"lyrics": "la la"}, {"lyrics": "other"}], command=command)
    assert (done.made, list(done.failures)) == (1, ["prompt-002"])


def test_a_crash_fails_its_case_with_the_programs_words(run):
    done = run(["crash", "fine"], command=infer("{prompt}", "{audio}"))
    first, second = evaluate(done.manifest, metrics=["generation"], jobs=1).results
    assert "exit code 1: RuntimeError: no such checkpoint" in first["findings"][0]["message"]
    assert (first["status"], second["status"]) == ("fail", "pass")


def test_a_timeout_ends_the_program_and_its_children(run, tmp_path, program):
    command = [program("sh"), "-c", "(sleep 1; touch late) & wait", "{audio}"]
    assert (
        "--timeout of 0.1 s"
        in run(["a"], command=command, timeout_seconds=0.1).failures["prompt-001"]
    )
    time.sleep(1.2)
    assert not (tmp_path / "late").exists()


def test_a_function_that_hangs_does_not_hang_the_run(run):
    release = threading.Event()
    done = run(list("abcdef"), function=lambda: release.wait(), timeout_seconds=0.05)
    release.set()
    assert len(done.failures) == 6


def test_times_are_those_of_each_take_alone(run, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("music_eval.generate.function.time.perf_counter", lambda: clock[0])

    def stream():
        for _ in range(5):
            clock[0] += next(delays) if clock[0] else 500
            yield tone(1.0), RATE

    delays = iter([0, 0, 0, 0, *[2, 0.25, 3, 1.5, 0.25] * 2])
    done = run(["a", "b"], function=stream, warm_up=1)
    for result in evaluate(done.manifest, metrics=["generation"], jobs=1).results:
        # The player starts at 2 s and has 2 s of audio, so it waits from 4 s to 5.25 s.
        assert result["metrics"]["generation"] == {
            "seconds": 7,
            "real_time_factor": 1.4,
            "first_audio_seconds": 2,
            "longest_stall_seconds": 1.25,
            "longest_gap_seconds": 3,
            "concurrency": 1,
            "attempts": 1,
        }
    assert rows_of(done)[0]["joins_seconds"] == [1, 2, 3, 4]


@pytest.mark.parametrize("chunk_seconds", [0.04, 0.25, 2])
def test_a_streams_seams_are_checked_and_good_ones_raise_no_alarm(run, data, chunk_seconds):
    music = open_audio(data / "generated" / "musicgen-large-p000_seed02.wav")
    rate = music.sample_rate
    size = round(chunk_seconds * rate)

    def stream(prompt):
        for start in range(0, 8 * rate, size):
            gain = 0.03 if prompt == "torn" and start >= 4 * rate else 1
            yield gain * music.samples[start : start + size], rate

    done = run(["whole", "torn"], function=stream)
    whole, torn = evaluate(done.manifest, metrics=["joins"]).results
    assert not whole["findings"]
    if chunk_seconds == 2:
        steps = [r["metrics"]["joins"]["each"][1]["level_step_db"] for r in (whole, torn)]
        assert steps[1] - steps[0] == pytest.approx(-30, abs=2)


def test_takes_run_side_by_side_and_say_so(run):
    together = threading.Barrier(3, timeout=20)

    def model(prompt):
        together.wait()
        return seeded(prompt)

    done = run(list("abcdef"), function=model, concurrency=3)
    assert [row["generation"]["concurrency"] for row in rows_of(done)] == [3] * 6
    assert not done.failures


def test_a_function_may_give_a_pipelines_dict_a_path_or_bytes(run, tmp_path):
    (tmp_path / "own.wav").write_bytes(wave(tone()))
    loud = {"audio": 5 * tone()[None, None], "sampling_rate": RATE, "values": {"vram_gb": 7.5}}
    given = {"dict": loud, "path": tmp_path / "own.wav", "bytes": wave(tone()), "bare": tone()}
    done = run(list(given), function=lambda prompt: given[prompt])
    rows = rows_of(done)
    peaks = [open_audio(tmp_path / "takes" / row["audio"]).samples.max() for row in rows[:3]]
    assert peaks == pytest.approx([1.5, 0.3, 0.3], abs=1e-3)
    assert rows[0]["values"] == {"vram_gb": 7.5}
    assert "give (samples, rate)" in done.failures["prompt-004"]
    assert (tmp_path / "own.wav").exists()


_COUNT = itertools.count()


@pytest.mark.parametrize(
    ("model", "honoured"),
    [
        (seeded, [True, True]),
        (lambda seed: (tone(hz=200 + seed) + 1e-5 * (next(_COUNT) % 2), RATE), [True, True]),
        (lambda seed: (tone(hz=200 + next(_COUNT) % 99), RATE), [False, False]),
        (lambda seed: (tone(1 + next(_COUNT) % 2, 200 + seed), RATE), [False, False]),
        (lambda seed: (tone(), RATE), [True, False]),
    ],
)
def test_the_seed_check(run, model, honoured):
    done = run(["a"], function=model, seeds=[1, 2], check_seed=True)
    results = evaluate(done.manifest, metrics=["generation"], jobs=1).results
    assert [result["metrics"]["generation"]["seed_honoured"] for result in results] == honoured
    assert [codes(result) != ["seed_not_honoured"] for result in results] == honoured
    assert len(done.failures) == honoured.count(False)


def test_the_seed_check_needs_a_seed_that_is_sent(run):
    with pytest.raises(UsageError, match='is sent "seed"'):
        run(["a"], function=lambda prompt: None, seeds=[1], check_seed=True)


def test_a_killed_run_fails_as_it_stands_and_then_resumes(cli, tmp_path):
    (tmp_path / "prompts.txt").write_text("a\nb\nc\n")
    (tmp_path / "model.py").write_text(
        "import os, numpy\n"
        "def make(prompt):\n"
        "    open('calls', 'a').write(prompt)\n"
        "    if prompt == os.environ.get('DIE'):\n"
        "        os._exit(9)\n"
        "    return numpy.sin(numpy.arange(8000) / 5) / 3, 8000\n"
    )
    words = "generate", "prompts.txt", "--function", "model:make", "--warm-up", "0"
    assert cli(*words, env={"DIE": "c"}).returncode == 9
    assert not evaluate(
        tmp_path / "takes" / "manifest.jsonl", metrics=["generation"], jobs=1
    ).passed
    with open(tmp_path / "takes" / ".takes.jsonl", "a") as journal:
        journal.write('{"schema_version": 1, "fi')
    assert "made 1 take, kept 2 from before" in cli(*words).stdout
    assert (tmp_path / "calls").read_text() == "abcc"
    assert evaluate(tmp_path / "takes" / "manifest.jsonl", metrics=["generation"], jobs=1).passed
    assert len(list((tmp_path / "takes" / "audio").iterdir())) == 3


def test_a_second_run_into_one_folder_is_refused_and_harms_nothing(run, cli, tmp_path):
    (tmp_path / "p.txt").write_text("other\n")
    intruders = []

    def make(prompt):
        if prompt == "b":
            intruders.append(cli("generate", "p.txt", "--command", "cat {audio}"))
        return seeded(prompt)

    done = run(["a", "b"], function=make)
    assert intruders[0].returncode == 2
    assert "another run is generating into takes; wait for it" in intruders[0].stderr
    assert (done.made, done.failures) == (2, {})
    assert evaluate(done.manifest, metrics=["generation"], jobs=1).passed
    assert run(["a"], function=seeded).made == 1


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_the_program(tmp_path):
    (tmp_path / "p.txt").write_text("a\n")
    command = "sh -c 'echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 60' {audio}"
    words = [sys.executable, "-m", "music_eval", "generate", "p.txt", "--command", command]
    # A shell starts a background job with this signal ignored, and the child would inherit that.
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        words, cwd=tmp_path, stderr=subprocess.DEVNULL, preexec_fn=heed
    ) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", (tmp_path / "pid").read_text().strip()], capture_output=True
    )
    assert (process.returncode, state.stdout.strip()[:1] in (b"", b"Z")) == (130, True)


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        ({}, 2),
        ({"run_id": "v2"}, 0),
        ({"run_id": None}, 0),
        ({"concurrency": 2}, 0),
        ({"function": lambda prompt, seed: seeded(prompt)}, 0),
        ({"prompts": [{"prompt": "a", "seed": 1}, {"prompt": "b", "seed": 2}]}, 1),
        ({"prompts": [{"prompt": "a", "seed": 1}, {"prompt": "c", "seed": 1}]}, 1),
    ],
)
def test_only_a_take_of_the_same_request_and_run_is_kept(run, change, kept):
    prompts = [{"prompt": "a", "seed": 1}, {"prompt": "b", "seed": 1}]
    first = {"prompts": prompts, "function": seeded, "run_id": "v1"}
    run(**first)
    again = run(**{**first, **change})
    assert (again.kept, again.made) == (kept, 2 - kept)


def test_without_an_id_a_whole_run_is_made_afresh_and_a_changed_script_always(run, tmp_path):
    command = infer("{prompt}", "{audio}")
    assert [run(["a"], command=command).kept for _ in range(2)] == [0, 0]
    assert [run(["a", "crash"], command=command).kept for _ in range(2)] == [0, 1]
    (tmp_path / "infer.py").write_text(SCRIPT + "# changed\n")
    assert run(["a", "crash"], command=command).kept == 0


def test_a_failed_take_leaves_no_older_one_in_its_place_and_loses_none(run, tmp_path):
    run(["a"], function=seeded)
    for _ in range(2):
        run(["a"], function=lambda: 1 / 0)
    assert [path.name for path in (tmp_path / "takes/audio").iterdir()] == ["prompt-001.failed"]
    assert open_audio(tmp_path / "takes/.replaced/audio/prompt-001.wav").frames == RATE


@pytest.mark.parametrize("name", ["manifest.jsonl", "audio/prompt-001.wav", "audio/mine.wav"])
def test_a_users_file_is_not_replaced_unasked(run, tmp_path, name):
    run(["a"], function=seeded, run_id="v1")
    (tmp_path / "takes" / name).write_text("mine")
    with pytest.raises(UsageError, match="pass --force"):
        run(["a"], function=seeded, run_id="v1")
    assert (tmp_path / "takes" / name).read_text() == "mine"
    assert not run(["a"], function=seeded, run_id="v1", force=True).failures


def test_an_earlier_run_can_be_the_reference(run):
    run(["a"], output="eager", function=seeded)
    done = run(["a"], function=lambda prompt: (seeded(prompt)[0] / 2, RATE), reference="eager")
    assert rows_of(done)[0]["reference"] == "../eager/audio/prompt-001.wav"
    with pytest.raises(UsageError, match="would replace an input"):
        run(["a"], output="eager", function=seeded, reference="eager")


@pytest.mark.parametrize(
    ("name", "text", "ids"),
    [
        ("p.csv", "id,caption,genre\nx,warm keys,Jazz\n", ["x-seed5"]),
        ("p.csv", "prompt\nwarm keys\nwarm keys\n", ["prompt-001-seed5", "prompt-002-seed5"]),
        ("p.jsonl", '{"ytid": "x", "caption": "warm keys"}', ["x-seed5"]),
        ("p.jsonl", '{"id": "x", "prompt": "warm keys", "labels": {"a": "b"}}', ["x-seed5"]),
        ("p.json", '{"cases": [{"id": "x", "prompt": "warm keys"}]}', ["x-seed5"]),
        ("p.txt", "\ufeffwarm keys\r\n\r\n", ["prompt-001-seed5"]),
    ],
)
def test_each_form_of_prompts(run, tmp_path, name, text, ids):
    (tmp_path / name).write_text(text, encoding="utf-8")

    def model(prompt, seed, duration_seconds):
        assert (prompt, seed) == ("warm keys", 5)
        return tone(duration_seconds), RATE

    done = run(name, function=model, seeds=[5], duration_seconds=0.5)
    assert ([row["id"] for row in rows_of(done)], done.failures) == (ids, {})
    assert rows_of(done)[0]["expectations"]["duration_seconds"] == 0.5


def test_every_fault_of_the_prompts_is_listed_before_the_model_is_loaded(run, tmp_path):
    (tmp_path / "p.jsonl").write_text(
        '{"id": "a", "seed": "x"}\n{"id": "b", "reference": "gone.wav"}\n{"id": "b"}\n'
    )
    with pytest.raises(
        InputError, match=r"(?s)line 1: .*seed.*line 2: .*gone.*line 3: .*duplicate"
    ):
        run("p.jsonl", function="no_such_module:make")


def test_rows_from_python_may_hold_numpy_numbers_but_no_samples(run):
    assert rows_of(run(["a"], function=seeded, seeds=list(np.arange(3, 4))))[0]["seed"] == 3
    with pytest.raises(InputError, match="cannot be written to a manifest"):
        run([{"prompt": "a", "reference": (tone(), RATE)}], function=seeded)


def test_fluidsynth_as_a_command(run, tmp_path, program):
    mido = pytest.importorskip("mido")
    notes = [mido.Message("note_on", note=69), mido.Message("note_off", note=69, time=960)]
    mido.MidiFile(tracks=[mido.MidiTrack(notes)]).save(tmp_path / "a.mid")
    command = f"{program('fluidsynth')} -ni -r 22050 -F {{audio}} {{score}}"
    done = run([{"extra": {"score": "a.mid"}}], command=command)
    audio = open_audio(tmp_path / "takes" / rows_of(done)[0]["audio"])
    assert np.abs(np.fft.rfft(audio.samples[:22050, 0])).argmax() in (439, 440, 441)


@pytest.mark.parametrize(("cut", "found"), [(0, []), (1, ["streamed_header", "truncated"])])
def test_a_piped_wave_gets_its_size_unless_it_is_damaged(run, tmp_path, cut, found):
    data = bytearray(wave(tone()))
    data[4:8] = data[40:44] = b"\xff" * 4
    (tmp_path / "piped").write_bytes(data[: len(data) - cut])
    script = "import sys; sys.stdout.buffer.write(open('piped', 'rb').read())"
    run(["a"], command=[sys.executable, "-S", "-c", script])
    take = tmp_path / "takes/audio/prompt-001.wav"
    assert [finding.code for finding in open_audio(take).findings] == found
    with plain_wave.open(str(take)) as file:
        assert (file.getnframes() == RATE) == (not cut)


def test_a_functions_fault_says_where_it_is_and_what_to_give(run):
    (cause,) = run(["a"], function=lambda: {}["x"]).failures.values()
    assert "KeyError: 'x' (test_generating.py, line " in cause
    (cause,) = run(["a"], function=lambda: (RATE, tone())).failures.values()
    assert "gave (rate, samples)" in cause

    async def chunks():
        yield tone(), RATE

    with pytest.raises(UsageError, match="is async"):
        run(["a"], function=chunks)


@pytest.mark.parametrize("metric", ["integrity", "generation", "production_quality"])
def test_a_failed_take_has_a_code_of_its_own(run, metric):
    failed = run(["a"], output="failed", function=lambda: 1 / 0)
    (result,) = evaluate(failed.manifest, metrics=metric).results
    assert codes(result) == ["generation_failed"]


def test_so_has_a_reference_that_was_not_made(run):
    run(["a"], output="failed", function=lambda: 1 / 0)
    done = run(["a"], function=seeded, reference="failed")
    (result,) = evaluate(done.manifest, metrics="pairwise").results
    assert codes(result) == ["reference_generation_failed"]


def test_a_folder_of_takes_is_judged_by_its_manifest(run, tmp_path):
    pitches = itertools.count(200, 50)
    run(["a"], function=lambda seed: (tone(hz=next(pitches)), RATE), seeds=[1], check_seed=True)
    (result,) = evaluate("takes").results
    assert (result["id"], result["status"]) == ("prompt-001-seed1", "fail")
    assert "seed_not_honoured" in codes(result)
    (tmp_path / "takes/audio/mine.wav").write_bytes(wave(tone()))
    (finding,) = gather_cases("takes", None, Catalog()).all_findings()
    assert "mine.wav" in finding.message


def test_a_model_that_is_given_replaces_that_of_the_project_file(run, tmp_path):
    table = '[generate]\nendpoint = "no address"\napi = "speech"\nseeds = [4]\n'
    (tmp_path / "music-eval.toml").write_text(table)
    done = run(["a"], function=seeded, config=True)
    assert (done.failures, rows_of(done)[0]["seed"]) == ({}, 4)


def test_several_folders_of_takes_are_each_judged_by_their_manifest(run, tmp_path):
    pitches = itertools.count(200, 50)
    run(["a"], function=lambda seed: (tone(hz=next(pitches)), RATE), seeds=[1], check_seed=True)
    generate_takes(["a"], "other", function=seeded, seeds=[1], check_seed=True)
    report = evaluate(["takes", "other"], metrics="generation")
    assert [(own["id"], own["status"], own["labels"]["input"]) for own in report.results] == [
        ("takes/prompt-001-seed1", "fail", ["takes/manifest.jsonl"]),
        ("other/prompt-001-seed1", "pass", ["other/manifest.jsonl"]),
    ]
