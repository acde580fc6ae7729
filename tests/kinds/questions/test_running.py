import base64
import io
import json
import subprocess
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from music_eval.core.errors import UsageError
from music_eval.io.wav import write_wave
from music_eval.kinds.questions.asking import endpoint
from music_eval.kinds.questions.asking.endpoint import Endpoint
from music_eval.kinds.questions.asking.prompts import prepare_qa
from music_eval.kinds.questions.asking.running import run_qa
from music_eval.kinds.questions.scoring import score_qa

KEY = "sk-test-0123456789"
BROKEN = ": the connection ends here\n\n"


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
    pytest.importorskip("openai")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            name = body["messages"][-1]["content"][-1]["text"].split()[-1]
            served.asked.append((name, body, self.headers["Authorization"]))
            served.headers = self.headers
            step = served.script[name].pop(0) if served.script.get(name) else completion()
            status, text = step() if callable(step) else step
            self.send_response(status)
            self.send_header("Retry-After-Ms", "1")
            if text.endswith(BROKEN):
                self.send_header("Content-Length", str(len(text) + 9))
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
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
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
        "5 answered, 0 saved before, 3 failed, 0 not asked",
    )
    assert KEY not in done.stdout + done.stderr + (tmp_path / "r.jsonl").read_text()
    _, body, authorization = server.asked[0]
    assert authorization == f"Bearer {KEY}"
    assert base64.b64decode(body["messages"][1]["content"][0]["input_audio"]["data"]).startswith(
        b"RIFF"
    )
    facts = score_qa(tmp_path / "r.jsonl").head["qa"]
    assert facts["states"] == {"answered": 5, "unanswered": 0, "failed": 3, "missing": 0}
    assert facts["failures"] == {"empty": 1, "cut": 1, "error": 1}
    assert cli("run-qa", prompts, *server.flags, "--official", "o.json").returncode == 0
    assert Counter(name for name, *_ in server.asked) == {
        **{f"q{n}": 1 for n in range(8)},
        "q0": 4,
        "q1": 2,
        "q2": 2,
        "q3": 2,
        "q4": 2,
    }
    assert score_qa(tmp_path / "o.json").measures["qa.official.tsg.hit"]["mean"] == 1
    refused = cli("run-qa", prompts, *server.flags, "--model", "other")
    assert refused.returncode == 2
    assert 'model "m", not "other"' in refused.stderr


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
    process = subprocess.Popen(command, cwd=tmp_path)
    assert process.wait(60) != 0
    assert len(saved(tmp_path / "r.jsonl")) == 5
    with open(tmp_path / "r.jsonl", "a") as file:
        file.write('{"id": "q5", "resp')
    assert cli("run-qa", prompts, *server.flags).returncode == 0
    assert [row["id"] for row in saved(tmp_path / "r.jsonl")] == [f"q{n}" for n in range(8)]
    assert sorted(name for name, *_ in server.asked) == [
        f"q{n}" for n in (0, 1, 2, 3, 4, 5, 5, 6, 7)
    ]


def ask(server, prompts, count=1, **options):
    """Run the first questions in this process, and return the outcome."""
    run = {key: options.pop(key) for key in ("control", "max_tokens") if key in options}
    model = Endpoint(server.flags[1], "m", key_variable="NO_SUCH_KEY", **options)
    return run_qa(prompts, model, prompts.parent / "r.jsonl", num_samples=count, **run)


def events(*pieces, reason="stop"):
    choices = [[{"delta": {"content": piece}}] for piece in pieces]
    choices += [[{"delta": {}, "finish_reason": reason}], []] if reason else []
    return 200, "".join(f"data: {json.dumps({'choices': c})}\n\n" for c in choices)


def test_a_thinking_model_is_asked_again_with_more_room(prompts, server):
    server.script = {"q1": [completion(None, "length")]}
    assert "raise --max-tokens" in ask(server, prompts, 2, max_tokens=8).errors["q1"]
    done = ask(server, prompts, 2, max_tokens=99)
    assert (done.answered, done.resumed, done.errors) == (1, 1, {})
    assert server.asked[-1][1]["max_tokens"] == 99
    with pytest.raises(UsageError, match="max_tokens 99, not 8"):
        ask(server, prompts, 2, max_tokens=8)


def test_replies_that_an_earlier_release_saved_unfinished_are_asked_again(
    prompts, server, tmp_path
):
    ask(server, prompts, 3)
    rows = saved(tmp_path / "r.jsonl")
    rows[0]["response"] = ""
    rows[1]["extra"]["reply"]["note"] = "cut at the token limit"
    (tmp_path / "r.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert score_qa(rows).head["qa"]["failures"] == {"empty": 1, "cut": 1, "error": 0}
    assert ask(server, prompts, 3).answered == 2


def test_a_stream_with_a_data_url_and_extra_fields(prompts, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = {"q0": [events("ANSWER: 9", reason=None), events("ANSWER", ": 0:", "01")]}
    extra = {"reasoning_effort": "low", "temperature": None}
    ask(server, prompts, stream=True, audio_part="input_audio_url", extra_body=extra)
    assert saved(tmp_path / "r.jsonl")[0]["response"] == "ANSWER: 0:01"
    _, body, authorization = server.asked[-1]
    assert authorization is None
    assert body["stream"] is True
    assert body["reasoning_effort"] == "low"
    assert "temperature" not in body
    assert body["messages"][1]["content"][0]["input_audio"]["data"].startswith("data:;base64,UklG")
    with pytest.raises(UsageError, match="extra_body"):
        ask(server, prompts)


@pytest.mark.parametrize("reason", ["content_filter", "abort", "error", "repetition", "SAFETY"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_that_was_stopped_is_no_answer_and_is_asked_again(prompts, server, reason, stream):
    reply = events if stream else completion
    server.script = {"q0": [reply("ANSWER: 0:0", reason=reason), reply("ANSWER: 0:01")]}
    assert reason in ask(server, prompts, stream=stream).errors["q0"]
    assert score_qa(prompts.parent / "r.jsonl").head["qa"]["states"]["failed"] == 1
    assert ask(server, prompts, stream=stream).answered == 1


def test_a_choice_without_a_message_costs_one_call_and_the_run_goes_on(prompts, server):
    server.script = {"q0": [(200, '{"choices": [{"index": 0, "finish_reason": "stop"}]}')]}
    done = ask(server, prompts, 2)
    assert (done.answered, done.errors, len(server.asked)) == (1, {"q0": "the reply is empty"}, 2)


def test_a_connection_that_breaks_within_a_stream_is_tried_again(prompts, server):
    server.script = {"q0": [(200, events("ANS", reason=None)[1] + BROKEN), events("ANSWER: 0:01")]}
    assert ask(server, prompts, stream=True).answered == 1


def test_an_openai_account_is_not_named_to_another_server(prompts, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-ours")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-ours")
    assert ask(server, prompts).answered == 1
    assert "-ours" not in str(server.headers)


def test_a_quota_is_waited_out_but_not_for_ever(prompts, server, monkeypatch):
    monkeypatch.setattr(endpoint, "_QUOTA_PAUSE_SECONDS", 0.01)
    server.script = {"q0": [(429, "insufficient_quota")] * 9, "q1": [(429, "no credit")] * 999}
    assert ask(server, prompts, retries=1).answered == 1
    assert "HTTP 429" in ask(server, prompts, 2, retries=1, quota_wait_seconds=0.05).errors["q1"]


@pytest.mark.parametrize(
    ("refusal", "options", "advice"),
    [
        ((400, "This model requires audio input"), {"control": "no-audio"}, "--control noise"),
        (
            (400, "'max_tokens' or 'max_completion_tokens' is too large: 9"),
            {},
            "lower --max-tokens",
        ),
        ((413, "Payload Too Large"), {}, "--audio-encoding"),
        ((400, "This model only supports stream mode"), {}, "--stream"),
    ],
)
def test_a_refusal_names_the_flag(prompts, server, refusal, options, advice):
    server.script = {"q0": [refusal]}
    assert advice in ask(server, prompts, **options).errors["q0"]


def test_the_newer_name_of_the_token_limit_is_used_when_asked_for(prompts, server):
    server.script = {"q0": [(400, "use max_completion_tokens")]}
    assert ask(server, prompts, max_tokens=7).answered == 1
    assert server.asked[-1][1]["max_completion_tokens"] == 7


@pytest.mark.parametrize("encoding", ["mp3", "wav-16k"])
def test_a_smaller_encoding_keeps_the_music(prompts, server, tmp_path, encoding):
    soundfile = pytest.importorskip("soundfile")
    tone = 0.3 * np.sin(2 * np.pi * 440 * np.arange(192_000) / 96_000)
    write_wave(tmp_path / "0.wav", np.column_stack([tone, tone]), 96_000)
    ask(server, prompts, audio_encoding=encoding)
    data = base64.b64decode(server.asked[0][1]["messages"][1]["content"][0]["input_audio"]["data"])
    samples, rate = soundfile.read(io.BytesIO(data), always_2d=True)
    assert len(data) < (tmp_path / "0.wav").stat().st_size / 10
    assert len(samples) / rate == pytest.approx(2, abs=0.1)
    peak = np.abs(np.fft.rfft(samples[:, 0])).argmax() * rate / len(samples)
    assert peak == pytest.approx(440, abs=1)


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
