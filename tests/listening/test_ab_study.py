import contextlib
import http.client
import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import numpy as np
import pytest

from music_eval import evaluate
from music_eval.core.errors import MusicEvalWarning, UsageError
from music_eval.core.files import file_sha256, write_records
from music_eval.formats.wav import write_wave
from music_eval.listening.analysis.analyze import analyze_listening_study
from music_eval.listening.building.build import init_listening_study

SYSTEMS = {"quietnet": 0.02, "loudnet": 0.5}
HOSTILE = "</script><b id=planted>|x"


@pytest.fixture
def manifests(tmp_path):
    for system, level in SYSTEMS.items():
        for n in range(6):
            write_wave(
                tmp_path / f"{system}/{n}.wav", level * np.sin(np.arange(32_000) / (n + 3)), 16_000
            )
        rows = [
            {
                "id": f"c{n}",
                "audio": f"{system}/{n}.wav",
                "prompt": f"{HOSTILE} {n}",
                "labels": {"genre": "pop"},
            }
            for n in range(6)
        ]
        write_records(tmp_path / f"{system}.jsonl", rows)
    return {system: tmp_path / f"{system}.jsonl" for system in SYSTEMS}


@pytest.fixture
def study(manifests, tmp_path):
    design = {
        "criteria_preset": "musicprefs",
        "repeat_fraction": 0.3,
        "min_listen_seconds": 0.2,
        "seed": 1,
    }
    return tmp_path / "study", init_listening_study(manifests, tmp_path / "study", **design)


@pytest.fixture
def serve(study):
    pytest.importorskip("uvicorn")
    processes = []

    def start(port=0, *flags):
        command = [
            sys.executable,
            "-m",
            "music_eval",
            "serve-listening-study",
            study[0],
            "--port",
            str(port),
            *flags,
        ]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], int(
            processes[-1].stdout.readline().rpartition(":")[2].partition("/")[0]
        )

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def ask(port, path, body=None, **headers):
    with contextlib.closing(
        http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    ) as connection:
        connection.request(
            "GET" if body is None else "POST",
            path,
            body if body is None else json.dumps(body),
            headers,
        )
        response = connection.getresponse()
        return response.status, response.read()


def response_of(key, rater, rating="A"):
    answers = [
        {"trial_id": trial["id"], "ratings": dict.fromkeys(key["criteria"], rating)}
        for trial in key["trials"]
    ]
    return {"study_id": key["study_id"], "rater_id": rater, "answers": answers}


def test_the_study_is_blind_balanced_and_level(study):
    folder, key = study
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not [
        path for path in files for name in (*SYSTEMS, "genre") if name.encode() in path.read_bytes()
    ]
    assert len(set(map(file_sha256, files))) == len(files) == 2 + 2 * 8
    assert Counter(trial["system_a"] for trial in key["trials"]) == dict.fromkeys(SYSTEMS, 4)
    levels = evaluate(folder / "audio", metrics="production_quality").measures[
        "production_quality.loudness.integrated_lufs"
    ]
    assert (levels["min"], levels["max"]) == pytest.approx((-23, -23), abs=0.02)
    assert len(set(map(tuple, key["orders"]))) > 100
    for order in key["orders"]:
        sources = [key["trials"][at]["source_id"] for at in order]
        assert all(
            place - sources.index(key["trials"][at]["source_id"]) == 4
            for place, at in enumerate(order)
            if key["trials"][at]["repeat_of"]
        )


def test_subsets_cover_evenly_and_length_draws_a_warning(manifests, tmp_path):
    for n in range(6):
        write_wave(tmp_path / f"loudnet/{n}.wav", np.sin(np.arange(48_000) / 9), 16_000)
    with pytest.warns(MusicEvalWarning, match="length gives a system away: loudnet"):
        key = init_listening_study(
            manifests, tmp_path / "s", repeat_fraction=0, comparisons_per_rater=4
        )
    assert set(Counter(at for order in key["orders"][:3] for at in order).values()) == {2}


def test_rebuilding_keeps_responses_and_their_key(study, manifests, tmp_path):
    folder, key = study
    (folder / "responses").mkdir()
    (folder / "responses/r.json").write_text(json.dumps(response_of(key, "r")))
    with pytest.raises(UsageError, match="--force"):
        init_listening_study(manifests, folder)
    with pytest.raises(UsageError, match="not a study"):
        init_listening_study(manifests, tmp_path / "loudnet", force=True)
    with pytest.warns(MusicEvalWarning, match="earlier key"):
        assert init_listening_study(manifests, folder, force=True)["study_id"] != key["study_id"]
    assert (
        analyze_listening_study(next(tmp_path.glob("study.organizer.*.json")), [folder])["raters"]
        == 1
    )


def test_the_server_hands_out_only_the_study(study, serve):
    (folder, key), (process, port) = study, serve(0, "--token", "open", "--completion-code", "DONE")
    (folder / "notes.txt").write_text("private")
    auth = {"Authorization": "Bearer open"}
    assert [ask(port, path)[0] for path in ("/", "/?token=open")] == [403, 200]
    clip = json.loads(ask(port, "/study.json", **auth)[1])["trials"][0]["audio_a"]
    assert ask(port, f"/{clip}", Range="bytes=0-3", **auth) == (206, b"RIFF")
    first, again = (ask(port, "/submit", response_of(key, "r"), **auth) for _ in range(2))
    assert first == again
    assert (first[0], json.loads(first[1])["completion_code"]) == (201, "DONE")
    bodies = (response_of(key, "r", "B"), response_of(key, "q", "C"), [1])
    assert [ask(port, "/submit", body, **auth)[0] for body in bodies] == [409, 400, 400]
    assert ask(port, "/submit", "", **auth, **{"Content-Length": "2000000"})[0] == 413
    private = (
        "/responses/answers.sqlite",
        f"/responses/{json.loads(first[1])['saved']}",
        "/../study.organizer.json",
        "/audio/",
        "/notes.txt",
    )
    assert {ask(port, path, **auth)[0] for path in private} == {404}
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 0


def test_requests_are_rate_limited(serve):
    port = serve(0, "--rate-limit", "0.3")[1]
    assert [ask(port, "/study.json")[0] for _ in range(8)].count(429) >= 3


def test_no_acknowledged_answer_is_lost_or_doubled_by_sigkill(study, serve):
    (folder, key), (process, port) = study, serve()
    acknowledged, halfway = [], threading.Event()

    def until_saved(path, body):
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if ask(port, path, body)[0] in (200, 201):
                    return
            time.sleep(0.1)

    def rate(rater):
        response = response_of(key, rater)
        for answer in response.pop("answers"):
            until_saved("/answer", {**response, **answer})
            acknowledged.append(rater)
            if len(acknowledged) >= 400:
                halfway.set()
        until_saved("/finish", response)

    raters = [threading.Thread(target=rate, args=(f"r{n}",), daemon=True) for n in range(100)]
    for thread in raters:
        thread.start()
    assert halfway.wait(120)
    process.kill()
    process.wait()
    promised = Counter(acknowledged)
    kept = {
        row["rater_id"]: row["trials"]
        for row in analyze_listening_study(folder, bootstrap_samples=0)["rater_screening"]
    }
    assert all(kept[rater] >= count for rater, count in promised.items())
    serve(port)
    for thread in raters:
        thread.join(120)
    report = analyze_listening_study(folder)
    assert (report["raters"], report["answers"], len(list(folder.glob("responses/*.json")))) == (
        100,
        800,
        100,
    )


def rate_trial(page, number, key):
    page.get_by_text(f"Trial {number} of 8").wait_for()
    for side in "AB":
        page.keyboard.press(side)
        page.locator(f"#heard-{side}", has_text="ready").wait_for()
    assert (
        page.evaluate("Math.abs(switcher.sounds.A.currentTime - switcher.sounds.B.currentTime)")
        < 0.3
    )
    shown = next(trial for trial in key["trials"] if trial["id"] == page.evaluate("current().id"))
    for _ in key["criteria"]:
        page.keyboard.press("1" if shown["system_a"] == "loudnet" else "3")
    page.keyboard.press("Enter")


def test_a_whole_study_in_a_browser(study, serve, page, manifests, cli, tmp_path):
    (folder, key), (process, port) = study, serve(0, "--completion-code", "DONE")
    page.goto(f"http://127.0.0.1:{port}/")
    page.get_by_label("Your rater code").fill("served")
    page.get_by_role("button", name="Start").click()
    page.get_by_text("Listen to both clips first.").wait_for()
    assert page.locator("#prompt").inner_text().startswith(HOSTILE)
    assert page.locator("#planted").count() == 0
    for number in range(1, 9):
        if number == 3:
            page.reload()
        if number == 5:
            process.kill()
            process.wait()
            serve(port, "--completion-code", "DONE")
        rate_trial(page, number, key)
    page.get_by_text("Your completion code: DONE").wait_for()

    page.goto((folder / "index.html").as_uri() + "?rater=offline")
    page.get_by_role("button", name="Start").click()
    for number in range(1, 9):
        rate_trial(page, number, key)
    page.get_by_text("Please download your answers").wait_for()
    with page.expect_download() as download:
        page.get_by_text("Download your answers", exact=True).click()
    download.value.save_as(tmp_path / "offline.json")

    for system, manifest in manifests.items():
        evaluate(manifest, metrics="integrity", output=tmp_path / f"report-{system}")
    done = cli(
        "analyze-listening-study",
        folder,
        "offline.json",
        *(f"--with-report={s}=report-{s}" for s in SYSTEMS),
    )
    assert done.stdout.startswith("analyzed 2 rater(s) across 2 systems\n")
    report = json.loads((tmp_path / "listening-report/report.json").read_text())
    assert [(row["system"], row["preference_rate"]) for row in report["rankings"]["fidelity"]] == [
        ("loudnet", 1),
        ("quietnet", 0),
    ]
    assert report["repeat_reliability"]["fidelity"] == {
        "matches": 4,
        "comparisons": 4,
        "agreement_rate": 1,
    }
    assert report["metric_agreement"]["fidelity"]["integrity.rms_dbfs"]["agreement"] == 1
