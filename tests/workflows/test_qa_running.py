import base64
import json
import os
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from music_eval.core.errors import UsageError
from music_eval.formats.wav import write_wave
from music_eval.workflows.qa_runs.endpoint import retry_wait_seconds
from music_eval.workflows.qa_runs.local_model import LocalModel
from music_eval.workflows.qa_runs.prompts import prepare_qa
from music_eval.workflows.qa_runs.running import run_qa
from music_eval.workflows.qa_runs.scoring import score_qa
from tests import tiny_models

KEY = "sk-test-0123456789"


@pytest.fixture
def prompts(tmp_path):
    rows = [
        {"id": f"q{n}", "track_id": n, "task": "TSG", "question": f"q{n}", "answer": "0:01"}
        for n in range(8)
    ]
    for n in range(8):
        write_wave(
            tmp_path / f"{n}.wav", 0.1 * np.sin(np.arange(8000 + 1000 * n) / (n + 2)), 16_000
        )
    prepare_qa(rows, audio_root=tmp_path, output=tmp_path / "prompts.jsonl")
    return tmp_path / "prompts.jsonl"


def completion(content="ANSWER: 0:02", reason="stop"):
    return 200, json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": reason}]}
    )


@pytest.fixture
def server():
    """A loopback endpoint. `script` maps a question to its first responses, or to a function."""
    pytest.importorskip("httpx")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            name = body["messages"][-1]["content"][-1]["text"].split()[-1]
            served.asked.append((name, body, self.headers["Authorization"]))
            step = served.script[name].pop(0) if served.script.get(name) else completion()
            status, text = step() if callable(step) else step
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.script, served.asked = {}, []
        served.flags = [
            "--endpoint",
            f"http://127.0.0.1:{served.server_port}/v1",
            "--model",
            "m",
            "--output",
            "r.jsonl",
        ]
        threading.Thread(target=served.serve_forever, daemon=True).start()
        yield served
        served.shutdown()


def saved(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_troubled_endpoint(cli, prompts, server, tmp_path):
    server.script = {
        "q0": [(429, "slow down"), (500, "oops"), (200, '{"choices": [{"mess')],
        "q1": [completion(None)],
        "q2": [completion("ANSWER: 0:", "length")],
        "q3": [(401, f"bad key {KEY}")],
        "q4": [(429, "insufficient_quota")],
    }
    done = cli("run-qa", prompts, *server.flags, "--continue-on-error", env={"OPENAI_API_KEY": KEY})
    assert (done.returncode, done.stdout.partition(":")[0]) == (
        1,
        "6 answered, 0 saved before, 2 failed, 0 not asked",
    )
    assert KEY not in done.stdout + done.stderr + (tmp_path / "r.jsonl").read_text()
    _, body, authorization = server.asked[0]
    assert authorization == f"Bearer {KEY}"
    assert base64.b64decode(body["messages"][1]["content"][0]["input_audio"]["data"]).startswith(
        b"RIFF"
    )
    assert score_qa(tmp_path / "r.jsonl").head["qa"]["states"] == {
        "answered": 4,
        "unanswered": 2,
        "failed": 2,
        "missing": 0,
    }
    assert cli("run-qa", prompts, *server.flags, "--official", "o.json").returncode == 0
    assert Counter(name for name, *_ in server.asked) == {
        **{f"q{n}": 1 for n in range(8)},
        "q0": 4,
        "q3": 2,
        "q4": 2,
    }
    assert score_qa(tmp_path / "o.json").measures["qa.official.tsg.hit"]["mean"] == 6 / 8
    refused = cli("run-qa", prompts, *server.flags, "--model", "other")
    assert (refused.returncode, 'model "m", not "other"' in refused.stderr) == (2, True)


def test_a_kill_loses_and_repeats_nothing_saved(cli, prompts, server, tmp_path):
    def kill():
        process.kill()
        return completion()

    server.script = {"q5": [kill]}
    command = [
        sys.executable,
        "-m",
        "music_eval",
        "run-qa",
        str(prompts),
        *server.flags,
        "--concurrency",
        "1",
    ]
    process = subprocess.Popen(command, cwd=tmp_path, env=os.environ)
    assert process.wait(60) != 0
    assert len(saved(tmp_path / "r.jsonl")) == 5
    with open(tmp_path / "r.jsonl", "a") as file:
        file.write('{"id": "q5", "resp')
    assert cli("run-qa", prompts, *server.flags).returncode == 0
    assert [row["id"] for row in saved(tmp_path / "r.jsonl")] == [f"q{n}" for n in range(8)]
    assert sorted(name for name, *_ in server.asked) == [
        f"q{n}" for n in (0, 1, 2, 3, 4, 5, 5, 6, 7)
    ]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "7"}, 7),
        ({"retry-after-ms": "250", "retry-after": "7"}, 0.25),
        ({"retry-after": "Wed, 21 Oct 2099 07:28:00 GMT"}, 120),
        ({}, 2),
    ],
)
def test_retry_after_is_obeyed(headers, seconds):
    assert retry_wait_seconds(headers, attempt=2) == seconds


def test_controls_and_a_changed_prompt(prompts, tmp_path):
    heard = []

    def listen(request):
        heard.append(request.audio())
        return "0:01"

    for control in (None, "noise", "no-audio"):
        run_qa(prompts, listen, tmp_path / f"{control}.jsonl", num_samples=1, control=control)
    music, noise = (audio.samples[:, 0] for audio in heard[:2])
    assert heard[2] is None
    assert noise.std() == pytest.approx(music.std(), rel=0.05)
    assert abs(np.corrcoef(music, noise)[0, 1]) < 0.05
    prompts.write_text(prompts.read_text().replace("Question:", "Q:"))
    with pytest.raises(UsageError, match="another prompt"):
        run_qa(prompts, listen, tmp_path / "None.jsonl")


def test_the_first_error_stops_a_run(prompts, tmp_path):
    done = run_qa(prompts, lambda request: str(1 / (request.id != "q2")), tmp_path / "r.jsonl")
    assert (done.answered, list(done.errors), done.unasked) == (2, ["q2"], 5)


@pytest.mark.parametrize("build", [tiny_models.qwen2_audio, tiny_models.qwen_omni_thinker])
def test_local_models_hear_the_audio_and_ignore_batching(build, prompts, tmp_path):
    pytest.importorskip("accelerate")
    folder = str(build(tmp_path / "model"))

    def replies(name, batch_size, **options):
        model = LocalModel(folder, dtype="float32", batch_size=batch_size)
        assert not run_qa(prompts, model, tmp_path / name, num_samples=3, **options).errors
        return [row["response"] for row in saved(tmp_path / name)]

    assert replies("a", 1) == replies("b", 3) != replies("c", 3, control="no-audio")
