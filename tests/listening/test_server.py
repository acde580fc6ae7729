import contextlib
import http.client
import json
import shutil
import signal
import threading
import time
from collections import Counter
from functools import partial

import pytest

from music_eval import MusicEvalWarning, analyze_listening_study
from music_eval.listening.server import Access, _Handler
from music_eval.listening.store import Store
from music_eval.listening.study import Study
from tests.conftest import ROOT
from tests.listening.studies import build, response_of


def submit(post, response):
    """Save each answer and finish, as the page does. Returns the last reply."""
    who = {key: response[key] for key in ("study_id", "rater_id")}
    for answer in response["answers"]:
        post("/save", {**who, **answer, "revision": 0})
    return post("/finish", {**who, "receipt": "mine"})


def test_the_server_hands_out_only_the_study(tmp_path, serve):
    folder, key = build(tmp_path)
    server = serve(folder, "--token", "open", "--completion-code", "DONE")
    (folder / "notes.txt").write_text("private")
    auth = {"Authorization": "Bearer open"}
    links = ("/", "/?token=shut", "/?token=open", "/?token=open?rater=x", "/?rater=x?token=open")
    assert [server.ask(path)[0] for path in links] == [403, 403, 200, 200, 200]
    assert b"<h1>This link is incomplete</h1>" in server.ask("/")[1]
    clip = json.loads(server.ask("/study.json", **auth)[1])["trials"][0]["audio_a"]
    assert server.ask(f"/{clip}")[0] == 403
    assert server.ask(f"/{clip}", Range="bytes=0-3", **auth) == (206, b"RIFF")
    post = partial(server.ask, **auth)
    first, again = (submit(post, response_of(key, "r")) for _ in range(2))
    assert first == again
    assert first[0] == 201
    assert json.loads(first[1])["completion_code"] == "DONE"
    late, unknown = (response_of(key, *own) for own in (("r", "B"), ("q", "C")))
    bodies = ({**own, **own["answers"][0], "revision": 0} for own in (late, unknown))
    assert [post("/save", body)[0] for body in (*bodies, [1], {"study_id": []})] == [
        409,
        *[400] * 3,
    ]
    assert server.ask("/save", "", **auth, **{"Content-Length": "2000000"})[0] == 413
    private = (
        "/responses/answers.sqlite",
        f"/responses/{json.loads(first[1])['saved']}",
        "/../study.organizer.json",
        "/audio/",
        "/notes.txt",
    )
    assert {server.ask(path, **auth)[0] for path in private} == {404}
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0


def test_requests_are_rate_limited(tmp_path, serve):
    server = serve(build(tmp_path)[0], "--rate-limit", "0.3")
    assert [server.ask("/study.json")[0] for _ in range(8)].count(429) >= 3


def test_a_late_request_cannot_undo_a_newer_answer_and_a_name_earns_no_code(tmp_path, serve):
    folder, key = build(tmp_path)
    server = serve(folder, "--completion-code", "DONE")
    who = {"study_id": key["study_id"], "rater_id": "anna"}
    answers = response_of(key, "anna")["answers"]
    for answer in answers:
        assert server.post("/save", {**who, **answer, "revision": 0})[1]["accepted"]
    changed = {**answers[0], "ratings": dict.fromkeys(key["criteria"], "B")}
    assert server.post("/save", {**who, **changed, "revision": 1})[1]["revision"] == 2
    late = server.post("/save", {**who, **answers[0], "revision": 1})[1]
    assert not late["accepted"]
    assert late["answer"]["ratings"] == changed["ratings"]

    for _ in range(2):
        assert server.post("/finish", {**who, "receipt": "mine"})[1]["completion_code"] == "DONE"
    for receipt in ({"receipt": "other"}, {}):
        assert "completion_code" not in server.post("/finish", {**who, **receipt})[1]
    assert server.post("/resume", who)[1]["stored"] == {}


def test_a_study_of_release_1_0_goes_on_where_it_stood(tmp_path, serve):
    samples = shutil.copytree(ROOT / "tests/samples/1", tmp_path / "samples")
    key = json.loads((samples / "study.organizer.json").read_text())
    server, (first, second) = serve(samples / "study"), (trial["id"] for trial in key["trials"])
    who = {"study_id": key["study_id"], "rater_id": "two"}
    assert server.ask("/")[0] == 200
    resumed = server.post("/resume", who)[1]
    assert (resumed["order"], list(resumed["stored"]), resumed["finished"]) == (1, [first], False)
    answer = {**who, "trial_id": second, "ratings": {"overall": "B"}, "revision": 0}
    assert server.post("/save", answer)[1]["accepted"]
    assert server.post("/finish", who)[0] == 201
    report = analyze_listening_study(samples / "study")
    assert report["answers"] == 4
    assert report["unfinished_raters"] == 0


def test_a_rebuilt_study_is_served_at_once_and_late_answers_are_kept(tmp_path, serve):
    folder, old = build(tmp_path)
    server = serve(folder)
    with pytest.warns(MusicEvalWarning, match="A running server changes to the new build"):
        new = build(tmp_path, force=True, seed=2)[1]
    assert new["study_id"].encode() in server.ask("/")[1]
    assert submit(server.post, response_of(new, "bo"))[0] == 201
    assert submit(server.post, response_of(old, "anna"))[1]["replaced"]
    earlier_key = next(tmp_path.glob("study.organizer.*.json"))
    assert (
        analyze_listening_study(earlier_key, [folder])["rater_screening"][0]["rater_id"] == "anna"
    )


@pytest.mark.parametrize("mishap", ["deleted", "replaced"])
def test_nothing_is_acknowledged_once_the_database_is_gone(mishap, tmp_path):
    pytest.importorskip("starlette")
    folder, key = build(tmp_path)
    news, database = [], folder / "responses/answers.sqlite"
    handler = _Handler(folder, Access(), news.append)
    assert submit(handler._act, response_of(key, "pilot")).status_code == 201
    if mishap == "deleted":
        shutil.rmtree(database.parent)
    else:
        shutil.copy(database, tmp_path / "synced").replace(database)
    assert [submit(handler._act, response_of(key, r)).status_code for r in "ab"] == [503, 503]
    (told,) = news
    assert "removed or replaced, so no answer can be saved; restart the server" in told
    handler.close()


def test_no_acknowledged_answer_is_lost_or_doubled_by_sigkill(tmp_path, serve):
    folder, key = build(tmp_path, items=8)
    server = serve(folder)
    acknowledged, halfway = [], threading.Event()

    def until_saved(path, body):
        while True:
            with contextlib.suppress(OSError, http.client.HTTPException):
                if server.ask(path, body)[0] in (200, 201):
                    return
            time.sleep(0.1)

    def rate(rater):
        response = response_of(key, rater)
        for answer in response.pop("answers"):
            until_saved("/save", {**response, **answer, "revision": 0})
            acknowledged.append(rater)
            if len(acknowledged) >= 400:
                halfway.set()
        until_saved("/finish", response)

    raters = [threading.Thread(target=rate, args=(f"r{n}",), daemon=True) for n in range(100)]
    for thread in raters:
        thread.start()
    assert halfway.wait(120)
    server.kill()
    promised = Counter(acknowledged)
    rows = analyze_listening_study(folder, bootstrap_samples=0)["rater_screening"]
    kept = {row["rater_id"]: row["trials"] for row in rows}
    assert all(kept[rater] >= count for rater, count in promised.items())
    server.start()
    for thread in raters:
        thread.join(120)
    report = analyze_listening_study(folder)
    assert report["raters"] == 100
    assert report["answers"] == 800
    assert len(list(folder.glob("responses/*.json"))) == 100


def test_copies_of_the_answers_are_read_whole_and_left_alone(tmp_path, serve):
    folder, key = build(tmp_path)
    server, key_file = serve(folder), tmp_path / "study.organizer.json"
    submit(server.post, response_of(key, "done"))
    midway = response_of(key, "midway")
    server.post("/save", {**midway, **midway["answers"][0], "revision": 0})
    lone = shutil.copy(folder / "responses/answers.sqlite", tmp_path / "what? #1.db")
    server.kill()
    backup = shutil.copytree(folder / "responses", tmp_path / "elsewhere/backup")
    before = sorted(tmp_path.rglob("*"))
    for source in (backup, lone):
        report = analyze_listening_study(key_file, [source])
        assert report["raters"] == 2
        assert report["answers"] == 4
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("token", ["пароль", 'a "b"; c%41&d?'])
def test_the_printed_link_works_with_any_token(token, tmp_path, serve):
    server = serve(build(tmp_path)[0], "--token", token)
    status, _, headers = server.request("/" + server.link.split("/", 3)[3])
    assert status == 200
    assert server.ask("/study.json", Cookie=headers["set-cookie"].partition(";")[0])[0] == 200
    assert server.ask("/study.json", Authorization=f"Bearer {token}".encode())[0] == 200
    assert server.ask("/study.json")[0] == 403


def test_a_code_in_other_letters_goes_on_and_only_finish_finishes(tmp_path, serve):
    folder, key = build(tmp_path)
    server = serve(folder)
    for rater, answer in zip(
        ("Zoë", "ZOË", "zoe\u0308"), response_of(key, "")["answers"], strict=True
    ):
        who = {"study_id": key["study_id"], "rater_id": rater}
        server.post("/save", {**who, **answer, "revision": 0})
    resumed = server.post("/resume", who)[1]
    assert (resumed["rater_id"], len(resumed["stored"])) == ("Zoë", 3)
    for is_finished in (False, True):
        (row,) = analyze_listening_study(folder)["rater_screening"]
        assert (row["rater_id"], row["trials"], row["finished"]) == ("Zoë", 3, is_finished)
        server.post("/finish", who)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("method", ["mos", "mushra"])
def test_serving_a_stored_study_changes_no_answer(version, method, tmp_path):
    samples = shutil.copytree(ROOT / f"tests/samples/{version}/listening", tmp_path / "samples")
    before = analyze_listening_study(samples / method)
    store = Store(samples / method, Study(samples / method / "study.json"))
    for row in before["rater_screening"]:
        resumed = store.resume(row["rater_id"].upper())
        assert (resumed["rater_id"], resumed["finished"]) == (row["rater_id"], row["finished"])
    store.close()
    assert analyze_listening_study(samples / method).attachments == before.attachments
