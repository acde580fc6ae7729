import base64
import json
import time

import numpy as np
import pytest

from music_eval import UsageError, evaluate, generate_takes, open_audio
from music_eval.io.wav import wave_data, wave_header
from tests.generate.mock_server import RATE, serving, tone, wave

pytest.importorskip("requests")

KEY = "sk-not-a-real-key-123"
SONG = {
    "id": "song",
    "prompt": 'say "{seed}" é',
    "seed": 7,
    "lyrics": "la la\nla",
    "tempo_bpm": 96,
    "key": "A minor",
    "negative_prompts": ["polka"],
    "expectations": {"duration_seconds": 1.0},
}


@pytest.fixture
def run(tmp_path):
    def generate(server, rows=(SONG,), **keywords):
        keywords = {"warm_up": 0, "api": "vllm-omni", "endpoint": server.url, **keywords}
        done = generate_takes(rows, tmp_path / "takes", **keywords)
        return done, [json.loads(line) for line in done.manifest.read_text().splitlines()]

    return generate


def audio_of(done, row):
    return open_audio(done.manifest.parent / row["audio"]).samples[:, 0]


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/audio/generate"])
def test_vllm_omni_is_sent_the_case_but_not_what_it_is_scored_against(run, ending):
    with serving(lambda call: call.reply(wave(tone()))) as server:
        body = {"guidance_scale": 6, "response_format": None}
        done, (row,) = run(server, endpoint=server.url + ending, body=body)
    sent = {"input": SONG["prompt"], "audio_length": 1, "seed": 7, "guidance_scale": 6}
    assert [call[:2] for call in server.calls] == [("/v1/audio/generate", sent)]
    assert audio_of(done, row) == pytest.approx(tone(), abs=2e-5)


def test_speech_is_understood_by_both_kinds_of_server(run):
    with serving(lambda call: call.reply(wave(tone()))) as server:
        run(server, api="speech", model="m")
    path, body, _ = server.calls[0]
    assert (path, body["model"], body["input"]) == ("/v1/audio/speech", "m", SONG["lyrics"])
    assert (body["instructions"], body["seed"]) == (SONG["prompt"], 7)
    assert json.loads(body["kwargs"]) == {"instruct": SONG["prompt"], "seed": 7, "duration": 1}


def ace_step(states):
    def answer(call):
        if call.path == "/release_task":
            call.reply({"data": {"task_id": "t1"}, "code": 200})
        elif call.path == "/query_result":
            call.reply({"data": [{"task_id": call.body["task_id_list"][0], **states.pop(0)}]})
        else:
            call.reply(wave(tone()))

    return answer


def test_ace_step_is_polled_and_keeps_the_seed(run):
    made = {"status": 1, "result": json.dumps([{"file": "/v1/audio?path=%2Ftmp%2Fa.wav"}])}
    with serving(ace_step([{"status": 0}, {"status": 0}, made])) as server:
        done, (row,) = run(server, api="ace-step")
    body = server.calls[0][1]
    assert (body["use_random_seed"], body["seed"], body["batch_size"]) == (False, 7, 1)
    assert (body["bpm"], body["key_scale"], body["audio_duration"]) == (96, "A minor", 1)
    assert server.calls[-1][0] == "/v1/audio?path=%2Ftmp%2Fa.wav"
    assert len(audio_of(done, row)) == RATE


def test_a_failed_task_gives_the_servers_words(run):
    failed = {"status": 2, "result": json.dumps([{"file": "", "error": "CUDA out of memory"}])}
    with serving(ace_step([failed])) as server:
        done, _ = run(server, api="ace-step")
    assert done.failures == {"song": "the task failed: CUDA out of memory"}


@pytest.mark.parametrize(
    "encode",
    [
        bytes.hex,
        lambda data: base64.b64encode(data).decode(),
        lambda data: "data:audio/wav;base64," + base64.b64encode(data).decode(),
        lambda data: "/files/1",
    ],
)
def test_a_described_api_finds_its_audio_in_json(run, encode):
    data = wave(tone())
    reply = {"data": [{"audio": encode(data)}]}
    with serving(lambda call: call.reply(reply if call.body else data)) as server:
        body = {
            "text": "style: {prompt}",
            "set": {"bpm": "{tempo_bpm}"},
            "no": "{negative_prompts}",
        }
        done, (row,) = run(server, api=None, body=body, reply_audio="data.0.audio")
    assert server.calls[0][1] == {
        "text": f"style: {SONG['prompt']}",
        "set": {"bpm": 96},
        "no": ["polka"],
    }
    assert (done.manifest.parent / row["audio"]).read_bytes() == data


@pytest.mark.parametrize("reply_audio", [None, "data.audio"])
def test_an_error_with_status_200_fails_with_its_words(run, reply_audio):
    reply = {"data": None, "base_resp": {"status_code": 1008, "status_msg": "no balance"}}
    with serving(lambda call: call.reply(reply)) as server:
        done, _ = run(server, reply_audio=reply_audio)
    assert "no balance" in done.failures["song"]


@pytest.mark.parametrize("metrics", [None, ["integrity"], ["generation"]])
def test_a_500_is_a_failed_case_with_the_servers_message(run, metrics):
    with serving(lambda call: call.reply({"error": "kernel launch failed"}, 500)) as server:
        done, _ = run(server, retries=0)
    (result,) = evaluate(done.manifest, metrics=metrics, jobs=1).results
    assert result["status"] == "fail"
    assert "HTTP 500" in result["findings"][0]["message"]
    assert "kernel launch failed" in result["findings"][0]["message"]
    assert "no such file" not in json.dumps(result)


def test_the_folder_of_audio_fails_too_when_a_take_did(run):
    with serving(lambda c: c.reply(wave(tone()), 200 if c.body["input"] == "a" else 400)) as server:
        done, _ = run(server, ["a", "b"])
    report = evaluate(done.manifest.parent / "audio", metrics=["integrity"], jobs=1)
    assert [result["status"] == "fail" for result in report.results] == [False, True]


@pytest.mark.parametrize(("status", "calls"), [(503, 3), (429, 3), (400, 1), (401, 1)])
def test_only_passing_faults_are_retried_and_only_so_often(run, monkeypatch, status, calls):
    waits = []
    monkeypatch.setattr("music_eval.generate.attempts.time.sleep", waits.append)
    with serving(lambda call: call.reply(b"busy", status, Retry_After=9999)) as server:
        done, _ = run(server)
    assert (len(server.calls), waits) == (calls, [60] * (calls - 1))
    assert done.failures == {"song": f"HTTP {status}: busy"}


def test_a_retry_is_counted_and_its_wait_is_not_timed(run):
    statuses = [503, 200]
    with serving(lambda call: call.reply(wave(tone()), statuses.pop(0))) as server:
        start = time.perf_counter()
        _, (row,) = run(server)
        whole = time.perf_counter() - start
    assert row["generation"]["attempts"] == 2
    assert row["generation"]["seconds"] <= whole - 0.5


def test_a_server_that_is_down_is_given_up_on(run):
    with serving(None) as server:
        pass
    done, _ = run(server, list("abcdef"), endpoint=f"{server.url}/?token=hush", retries=0)
    causes = list(done.failures.values())
    assert ["not tried" in cause for cause in causes] == [False] * 3 + [True] * 3
    assert not any("hush" in cause for cause in causes)


def test_the_key_goes_only_to_the_given_server_and_is_stored_nowhere(run, monkeypatch, tmp_path):
    monkeypatch.setenv("TEST_KEY", KEY)
    with serving(lambda call: call.reply(wave(tone()))) as other:

        def answer(call):
            if call.body is None:
                call.reply(b"", 302, Location=f"{other.url}/file")
            elif call.body["input"] == "moved":
                call.reply(b"", 307, Location=other.url)
            elif call.body["input"] == "echo":
                call.reply({"error": f"bad key {KEY}"}, 401)
            else:
                call.reply({"url": call.body["input"]})

        with serving(answer) as server:
            prompts = [f"{other.url}/file", "/file", "moved", "echo"]
            keywords = {"key_variable": "TEST_KEY", "key_header": "X-Key", "reply_audio": "url"}
            done, _ = run(server, prompts, **keywords)
    assert list(done.failures) == ["prompt-003", "prompt-004"]
    assert [headers["X-Key"] for *_, headers in server.calls] == [KEY] * 5
    assert len(other.calls) == 2
    assert KEY not in str(other.calls) + str(done)
    assert not any(KEY.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_no_key_is_sent_unasked(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(lambda call: call.reply(wave(tone()))) as server:
        run(server)
    assert KEY not in str(server.calls)


@pytest.mark.parametrize("header", [b"", wave_header(2**30, 1, RATE)])
def test_a_streams_chunks_become_joins(run, header):
    data = wave_data(tone(2))
    # The second chunk is larger than any one read from a socket.
    chunks = [(0, header + data[:4000]), (0.05, data[4000:28000]), (0.3, data[28000:])]
    with serving(lambda call: call.stream(chunks, X_Sample_Rate=RATE, X_Channels=1)) as server:
        done, (row,) = run(server, api="speech", stream=True)
    assert (server.calls[0][1]["stream"], server.calls[0][1]["response_format"]) == (True, "pcm")
    assert row["joins_seconds"] == [0.25, 1.75]
    assert row["generation"]["chunks"][2][0] >= 0.3
    assert audio_of(done, row) == pytest.approx(tone(2), abs=2e-5)


def test_raw_samples_of_unknown_layout_are_not_guessed_at(run):
    stereo = wave_data(np.column_stack([tone(), -tone()]))
    with serving(lambda call: call.stream([(0, stereo)])) as server:
        assert "--pcm-rate" in run(server, api="speech", stream=True)[0].failures["song"]
        done, (row,) = run(server, api="speech", stream=True, pcm_rate_hz=RATE, pcm_channels=2)
    assert audio_of(done, row) == pytest.approx(tone(), abs=2e-5)


def test_a_stream_that_breaks_off_is_no_take(run):
    chunks = [(0, wave_data(tone()))]
    with serving(
        lambda c: c.stream(chunks, whole=False, X_Sample_Rate=RATE, X_Channels=1)
    ) as server:
        done, _ = run(server, api="speech", stream=True, retries=0)
    assert "broke off" in done.failures["song"]


def test_the_timeout_is_for_the_whole_take(run):
    with serving(lambda call: call.stream((n / 20, b"ab") for n in range(2000))) as server:
        done, _ = run(server, timeout_seconds=0.3)
    assert (len(server.calls), done.failures["song"]) == (
        1,
        "it took longer than the --timeout of 0.3 s",
    )


def test_replies_are_limited_in_size(run, monkeypatch):
    with serving(lambda call: call.start(Content_Length=2**31)) as server:
        assert "limit of 1 GiB" in run(server)[0].failures["song"]
    monkeypatch.setattr("music_eval.generate.http.MOST_BYTES", 10_000)
    with serving(lambda call: call.stream((0, bytes(4000)) for _ in range(10**6))) as server:
        assert "limit of 1 GiB" in run(server)[0].failures["song"]


def test_the_project_file_describes_an_api(cli, tmp_path):
    (tmp_path / "prompts.csv").write_text("caption,genre\nwarm keys,Jazz\n")
    with serving(lambda call: call.reply({"audio": wave(tone()).hex()})) as server:
        (tmp_path / "music-eval.toml").write_text(
            f'[generate]\nendpoint = "{server.url}/music"\nreply-audio = "audio"\nseeds = [3]\n'
            'body = { text = "{genre}: {prompt}", options = { seed = "{seed}", fast = true } }\n'
            '[evaluate]\ngate = ["generation.real_time_factor<=0.000001"]\n'
        )
        assert cli("generate", "prompts.csv").returncode == 0
    assert server.calls[1][:2] == (
        "/music",
        {"text": "Jazz: warm keys", "options": {"seed": 3, "fast": True}},
    )
    assert server.calls[0][1]["options"]["seed"] != 3  # the warm-up
    judged = cli("evaluate", "takes/manifest.jsonl")
    assert judged.returncode == 1
    assert "real_time_factor" in judged.stdout


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"api": None}, "give --api"),
        ({"endpoint": "localhost:1"}, "must be a URL"),
        ({"stream": True}, "--api vllm-omni does not give"),
        ({"key_variable": "NO_SUCH_VARIABLE"}, "is not set"),
        ({"body": {"a": "{lyric}"}}, 'did you mean "lyrics"'),
        ({"body": {"a": "{prompt:hex}"}}, "may end in"),
    ],
)
def test_a_faulty_description_is_refused_before_any_call(run, keywords, message):
    with serving(None) as server, pytest.raises(UsageError, match=message):
        run(server, **keywords)
    assert not server.calls


def test_a_streamed_wave_of_unknown_size_draws_no_warning(run):
    data = bytearray(wave(tone()))
    data[4:8] = data[40:44] = b"\xff" * 4
    with serving(lambda call: call.stream([(0, data[:8044]), (0, data[8044:])])) as server:
        done, (row,) = run(server, api="speech", stream=True)
    assert (done.manifest.parent / row["audio"]).read_bytes() == wave(tone())


def test_a_password_in_the_address_is_refused_and_not_dropped(run):
    with serving(None) as server, pytest.raises(UsageError, match="--api-key-env") as caught:
        run(server, endpoint=server.url.replace("//", f"//me:{KEY}@"))
    assert KEY not in str(caught.value)


def test_an_error_with_status_200_is_not_blamed_on_a_flag(run):
    with serving(lambda call: call.reply({"error": "out of memory"})) as server:
        done, _ = run(server)
    assert done.failures == {"song": 'the reply is not audio: {"error": "out of memory"}'}
