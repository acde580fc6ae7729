"""Where weights come from: an address, one file of a hub repository, or a half-filled cache."""

import functools
import hashlib
import http.server
import json
import threading

import pytest

from music_eval import MusicEvalError, find_checkpoint
from music_eval.models import checkpoints

WEIGHTS = b"not really tensors" * 100
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
COMMIT = "0" * 40


@pytest.fixture(autouse=True)
def _nothing_remembered():
    checkpoints._download.cache_clear()
    yield
    checkpoints._download.cache_clear()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Yield a loopback server's address, and the list of the paths that it was asked for."""
    pytest.importorskip("pooch")
    monkeypatch.setenv("MUSIC_EVAL_WEIGHTS", str(tmp_path / "kept"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", len(WEIGHTS))
            self.end_headers()
            self.wfile.write(WEIGHTS[:50] if "cut" in self.path else WEIGHTS)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        thread = threading.Thread(target=functools.partial(running.serve_forever, 0.01))
        thread.start()
        yield f"http://127.0.0.1:{running.server_port}", asked
        running.shutdown()
        thread.join()


def test_an_address_is_fetched_once_and_hashed(server, capsys):
    address, asked = server
    first = find_checkpoint(f"{address}/model.pt", None, "clap")
    assert (first.path.read_bytes(), first.weights_sha256) == (WEIGHTS, SHA256)
    assert find_checkpoint(f"{address}/model.pt#sha256={SHA256.upper()}", None, "clap") == first
    assert asked == ["/model.pt"]
    assert capsys.readouterr().err == f"music-eval: fetching {address}/model.pt\n"


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("absent.pt", "404.*fetch it yourself"),
        ("cut.pt", "IncompleteRead.*fetch it yourself"),
        (f"model.pt#sha256={'0' * 64}", "does not match"),
        ("model.pt#md5=1", "takes only sha256"),
    ],
)
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, path, words):
    with pytest.raises(MusicEvalError, match=words):
        find_checkpoint(f"{server[0]}/{path}", None, "clap")
    assert not list(tmp_path.glob("kept/*"))


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Return the folder of the model a/b in the cache of a hub that is out of reach."""
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    folder = tmp_path / "models--a--b/snapshots" / COMMIT
    folder.mkdir(parents=True)
    (folder / "config.json").write_text("{}")
    return folder


def test_offline_a_half_cached_checkpoint_is_named_as_such(offline):
    with pytest.raises(
        MusicEvalError, match=r"only part of it is in the cache \(it lacks the weights"
    ):
        find_checkpoint("a/b", COMMIT, "clap")
    shards = {"x": "model-1.safetensors", "y": "model-2.safetensors"}
    (offline / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (offline / "model-1.safetensors").write_bytes(WEIGHTS)
    with pytest.raises(MusicEvalError, match=r"lacks model-2.safetensors.*with a connection"):
        find_checkpoint("a/b", COMMIT, "clap")
    (offline / "model-2.safetensors").write_bytes(WEIGHTS)
    found = find_checkpoint("a/b", COMMIT, "clap")
    with (
        pytest.raises(MusicEvalError, match="if only part of it is in the hub's cache"),
        checkpoints.loading(found.path),
    ):
        raise OSError("no tokenizer")


def test_one_file_of_a_hub_repository(offline):
    (offline / "music.pt").write_bytes(WEIGHTS)
    found = find_checkpoint("hf://a/b/music.pt", COMMIT, "clap")
    assert (found.path.name, found.weights_sha256, found.revision) == ("music.pt", SHA256, COMMIT)
    with pytest.raises(MusicEvalError, match=r"it lacks other\.pt"):
        find_checkpoint("hf://a/b/other.pt", COMMIT, "clap")
    with pytest.raises(MusicEvalError, match="no such checkpoint"):
        find_checkpoint("a/b/music.pt", COMMIT, "clap")
