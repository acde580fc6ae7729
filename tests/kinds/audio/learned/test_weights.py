"""Where weights come from: an address, one file of a hub repository, or a half-filled cache."""

import functools
import hashlib
import http.server
import json
import threading
import zipfile

import numpy as np
import pytest

from music_eval import LearnedMetric, Measure, MusicEvalError, evaluate, find_checkpoint
from music_eval.kinds.audio.sets import recipe_check
from music_eval.models import checkpoints, state_files

WEIGHTS = b"not really tensors" * 100
SHA256 = hashlib.sha256(WEIGHTS).hexdigest()
COMMIT = "0" * 40
PAGE = b"\n<!DOCTYPE html><html>Sign in</html>"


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
            body = PAGE if "blob" in self.path else WEIGHTS
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body[:50] if "cut" in self.path else body)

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
        (f"model.pt#sha256={'0' * 64}", "does not match the hash after #.*check both$"),
        ("blob/main/model.pt", "is a web page"),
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


@pytest.mark.parametrize("absent", ["model.safetensors", "tokenizer.json"])
def test_offline_an_interrupted_download_is_named_as_such(offline, absent):
    # Newer clients keep the repository's listing, and then fail on each absent file.
    listing = pytest.importorskip("huggingface_hub._tree_cache")
    names = {"config.json", "model.safetensors", "tokenizer.json"}
    entries = {name: listing.TreeCacheEntry(size=2, blob_id="1" * 40) for name in names}
    listing.write_tree_cache(str(offline.parents[1]), COMMIT, entries)
    for name in names - {absent}:
        (offline / name).write_text("{}")
    with pytest.raises(MusicEvalError, match=r"only part of it is in the cache.*with a connection"):
        find_checkpoint("a/b", COMMIT, "clap")


@pytest.mark.parametrize(("revision", "called"), [(None, "main"), ("1" * 40, "1" * 40)])
def test_offline_another_cached_commit_is_offered(offline, revision, called):
    with pytest.raises(
        MusicEvalError, match=f"holds its commit {COMMIT}, but not the revision {called}"
    ):
        find_checkpoint("a/b", revision, "clap")


def test_a_refusal_of_the_hub_is_not_blamed_on_the_connection(server, tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "ENDPOINT", server[0])
    with pytest.raises(MusicEvalError, match="the hub answers with HTTP status 404"):
        find_checkpoint("a/absent", None, "clap")


def test_a_tilde_in_the_folder_for_weights_is_the_home_folder(server, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.setenv("MUSIC_EVAL_WEIGHTS", "~/kept")
    assert find_checkpoint(f"{server[0]}/model.pt", None, "clap").path.parent == tmp_path / "kept"


def test_one_file_of_a_hub_repository(offline):
    (offline / "music.pt").write_bytes(WEIGHTS)
    found = find_checkpoint("hf://a/b/music.pt", COMMIT, "clap")
    assert (found.path.name, found.weights_sha256, found.revision) == ("music.pt", SHA256, COMMIT)
    with pytest.raises(MusicEvalError, match=r"it lacks other\.pt"):
        find_checkpoint("hf://a/b/other.pt", COMMIT, "clap")
    with pytest.raises(MusicEvalError, match="no such checkpoint"):
        find_checkpoint("a/b/music.pt", COMMIT, "clap")


def test_offline_a_mistyped_folder_is_not_only_blamed_on_the_hub(offline):
    with pytest.raises(MusicEvalError, match='"weights/clap": there is no such folder here'):
        find_checkpoint("weights/clap", None, "clap")


@pytest.mark.parametrize("in_folder", [False, True])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (PAGE, "is a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"PK\x03\x04" + WEIGHTS, "is cut short"),
    ],
    ids=["empty", "page", "pointer", "cut"],
)
def test_what_a_failed_download_leaves_is_named(tmp_path, content, words, in_folder):
    (tmp_path / "model.pt").write_bytes(content)
    with pytest.raises(MusicEvalError, match=f"model.pt .*{words}"):
        find_checkpoint(str(tmp_path if in_folder else tmp_path / "model.pt"), None, "clap")


def test_a_file_without_named_weights_is_refused(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save(torch.zeros(2), tmp_path / "model.pt")
    with pytest.raises(MusicEvalError, match="holds a Tensor, not named weights"):
        state_files.read_state(find_checkpoint(str(tmp_path / "model.pt"), None, "clap").path)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "model.pt").write_bytes(WEIGHTS)
    assert checkpoints.names_one_file("~/model.pt")
    assert find_checkpoint("~/model.pt", None, "clap").weights_sha256 == SHA256


class _Head:
    def __init__(self, checkpoint, name, device):
        self.gain = np.array(float((checkpoint.path / name).read_text()))

    def gains(self, items):
        return [self.gain for _ in items]


class _Gain(LearnedMetric):
    name, packages, file = "gain", (), ""
    measures = (Measure("value", "the number in the model's file"),)

    def measure(self, case):
        return {"value": float(self.shared(_Head, self.weights(), self.file).run("gains", [0])[0])}


@pytest.mark.parametrize("name", ["head.pt", "model.onnx", "config.yaml", "head/model.safetensors"])
def test_any_file_in_a_plugins_folder_can_change_its_number(tmp_path, monkeypatch, name):
    pytest.importorskip("torch")
    monkeypatch.setattr(_Gain, "file", name)
    folder = tmp_path / "model"
    (folder / "head").mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(WEIGHTS)
    for gain in (1, 20):
        (folder / name).write_text(str(gain))
        report = evaluate(
            (np.ones(100), 8000),
            metrics=[_Gain],
            options={"gain.checkpoint": folder},
            gates=[f"gain.value>={gain}", f"gain.value<={gain}"],
            cache=tmp_path / "cache",
        )
        assert report.passed


def test_a_plugin_without_weights_says_how_to_name_them():
    with pytest.raises(MusicEvalError, match=r"name them as gain\.checkpoint"):
        evaluate((np.ones(100), 8000), metrics=[_Gain])


def test_check_recipe_refuses_bad_arguments_before_it_fetches_the_wheel(tmp_path, monkeypatch):
    monkeypatch.setattr(recipe_check, "_fetch_wheel", lambda _: pytest.fail("it was fetched"))
    with pytest.raises(MusicEvalError, match="no such checkpoint"):
        recipe_check.check_recipe("fadtk-vggish", checkpoint=tmp_path / "absent.pt")
    with pytest.raises(MusicEvalError, match="device is auto"):
        recipe_check.check_recipe("fadtk-vggish", device="gpu")
    wheel = tmp_path / "fadtk.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("fadtk/stats/fma_pop.npz", WEIGHTS)
    wheel.write_bytes(wheel.read_bytes().replace(b"really", b"wholly"))
    with pytest.raises(MusicEvalError, match="wheel is damaged"):
        recipe_check.check_recipe("fadtk-vggish", fadtk=wheel)
