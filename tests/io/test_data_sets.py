"""Shards and rows give what the same audio gives as files, and damage stays in its own case."""

import functools
import hashlib
import http.server
import io
import json
import random
import tarfile
import threading
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest

from music_eval import InputError, MusicEvalWarning, UsageError, evaluate, index_audio
from music_eval.core.kind import FoundFile
from music_eval.io.datasets.parquet import parquet_rows
from music_eval.io.datasets.shard import Shard
from music_eval.io.datasets.tar import TarMember
from music_eval.io.wav import write_wave
from tests.music import RATE, muted, plucks

HOLE = "integrity.longest_interruption_seconds"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Three WAV files of 1, 2 and 3 seconds, as bytes."""
    folder = tmp_path_factory.mktemp("loose")
    for n in (1, 2, 3):
        write_wave(folder / f"{n}.wav", plucks(n, seed=n), RATE)
    return [(folder / f"{n}.wav").read_bytes() for n in (1, 2, 3)]


def pack(path, members, mode="w"):
    with tarfile.open(path, mode, format=tarfile.GNU_FORMAT) as archive:
        for name, content in members:
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def samples(files):
    for n, content in enumerate(files):
        yield f"{n:03}.json", json.dumps({"genre": ["Folk", "pop"][n % 2], "key": n}).encode()
        yield f"{n:03}.wav", content
        yield f"{n:03}.txt", f"take {n}\n".encode()


def table(path, files, **columns):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    cells = [own if isinstance(own, dict) else {"bytes": own, "path": "x.wav"} for own in files]
    features = {"audio": {"_type": "Audio"}, "label": {"_type": "ClassLabel", "names": ["a", "b"]}}
    about = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(arrow.table({"audio": cells, **columns}, metadata=about), path, 2)
    return path


def run(source, **keywords):
    return evaluate(source, metrics="integrity", **keywords)


def seconds(report):
    return [row.get("integrity.duration_seconds") for row in report.rows()]


def failures(report):
    return {r["id"]: r["findings"][0]["message"] for r in report.results if r["status"] == "fail"}


@pytest.mark.parametrize(("name", "mode"), [("a.tar", "w"), ("a.tar.gz", "w:gz")])
@pytest.mark.parametrize("jobs", [None, 2])
def test_a_tar_shard_gives_audio_prompts_and_labels(files, tmp_path, name, mode, jobs):
    report = run(pack(tmp_path / name, samples(files), mode), jobs=jobs)

    rows = report.rows()
    assert report.passed
    assert seconds(report) == [1, 2, 3]
    assert [(r["id"], r["prompt"], r["labels.genre"]) for r in rows] == [
        ("000", "take 0", "folk"),
        ("001", "take 1", "pop"),
        ("002", "take 2", "folk"),
    ]
    assert [r["sha256"] for r in rows] == [hashlib.sha256(own).hexdigest() for own in files]
    assert rows[1]["path"].endswith(f"{name}#001.wav")


def test_a_page_unpacks_a_shard_in_its_stored_order(files, tmp_path, monkeypatch):
    members = [(f"{n}.wav", files[n]) for n in (1, 0, 2)]
    report = run(pack(tmp_path / "a.tar.gz", members, "w:gz"), gates="integrity.duration_seconds>9")
    offsets, load = [], TarMember.load
    monkeypatch.setattr(TarMember, "load", lambda self: offsets.append(self.offset) or load(self))
    report.write(tmp_path / "report")
    assert len(offsets) == 3
    assert offsets == sorted(offsets)


def test_compressed_members_equal_their_files(data, tmp_path):
    pytest.importorskip("soundfile")
    paths = [data / "music/solo-trumpet.ogg", data / "generated/riffusion-outputs_generated.mp3"]
    shard = pack(tmp_path / "a.tar", [(path.name, path.read_bytes()) for path in paths])

    assert [r["metrics"] for r in run(shard).results] == [r["metrics"] for r in run(paths).results]


def test_a_name_never_becomes_a_path(files, tmp_path):
    (outside := tmp_path / "outside.wav").write_bytes(files[2])
    (tmp_path / "set").mkdir()
    members = [
        ("../outside.wav", files[0]),
        (str(outside), files[1]),
        ("link.wav", (tarfile.SYMTYPE, str(outside))),
        ("twin.wav", (tarfile.LNKTYPE, "../outside.wav")),
        ("._twin.wav", b"what macOS adds"),
    ]
    report = run(pack(tmp_path / "set/a.tar", members), output=tmp_path / "set/report")

    assert seconds(report) == [1, 2, None, 1]
    assert "is a link" in failures(report)["link"]
    assert outside.read_bytes() == files[2]


def test_each_damaged_sample_fails_alone(files, tmp_path):
    members = dict(samples([*files, *files])) | {"README.md": b"hello", "000.wav": b"RIFF junk"}
    members |= {"001.json": b"{oops", "002.json": b'{"seed": "x"}', "004.json": b'{"seed": "7"}'}
    del members["003.wav"]
    report = run(pack(tmp_path / "a.tar", members.items()))

    failed = failures(report)
    assert sorted(failed) == ["000", "001", "002", "003"]
    assert report.summary["total"] == 6
    assert "a.tar#001.wav: its .json cannot be read" in failed["001"]
    assert '"seed" must be an integer' in failed["002"]
    assert "no audio member" in failed["003"]
    assert report.result("004")["seed"] == 7
    assert "README.md" in report.head["skipped"][0]["reason"]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_a_shard_that_is_cut_anywhere_never_passes(files, tmp_path, mode):
    whole = pack(path := tmp_path / "a.tar", samples(files), mode).read_bytes()
    with tarfile.open(path) as archive:
        borders = [entry.offset for entry in archive] if mode == "w" else []
    end = len(whole.rstrip(b"\0")) - 60
    for cut in [*borders, *random.Random(0).sample(range(end), 12)]:
        path.write_bytes(whole[:cut])
        assert not run(path).passed, cut


def test_a_bad_header_fails_the_shard_and_keeps_the_rest(files, tmp_path):
    whole = bytearray(
        pack(
            path := tmp_path / "a.tar",
            [("a.wav", files[0]), ("b.wav", files[1]), ("c.wav", files[2])],
        ).read_bytes()
    )
    whole[whole.index(b"b.wav")] ^= 1
    path.write_bytes(whole)
    report = run(path)

    assert seconds(report) == [1, 3, None]
    assert "headers are damaged" in failures(report)[path.as_posix()]


def test_ranges_name_shards_whose_keys_may_repeat(files, tmp_path):
    for n in (8, 9, 10):
        pack(tmp_path / f"s-{n:02}.tar", [("0.wav", files[n - 8])])
    report = run(f"{tmp_path}/s-{{08..10}}.tar")

    assert seconds(report) == [1, 2, 3]
    assert len(set(report.columns.ids)) == 3
    with pytest.raises(InputError, match=r"s-11\.tar: no such file"):
        run(f"{tmp_path}/s-{{08..11}}.tar")


def test_a_changed_member_is_not_served_from_the_cache(files, tmp_path):
    for content, length in zip(files, (1, 2), strict=False):
        shard = pack(tmp_path / "a.tar", [("0.wav", content), ("1.wav", files[2])])
        report = run(shard, cache=tmp_path / "cache")
        assert seconds(report) == [length, 3]
    assert report.head["run"]["outcomes"] == {"cached": 1, "measured": 1}


def test_parquet_columns_become_ids_prompts_and_labels(files, tmp_path):
    (tmp_path / "beside.wav").write_bytes(files[0])
    cells = [*files, {"bytes": None, "path": "beside.wav"}, {"bytes": None, "path": None}, b"junk"]
    path = table(
        tmp_path / "a.parquet",
        cells,
        id=list(range(10, 16)),
        caption=list("uvwxyz"),
        label=[0, 1] * 3,
        tags=[["x", "y"]] * 6,
        loudness=[0.5] * 6,
    )
    report = run(path, jobs=2)

    assert seconds(report) == [1, 2, 3, 1, None, None]
    assert list(failures(report)) == ["14", "15"]
    second = report.results[1]
    assert (second["id"], second["prompt"]) == ("11", "v")
    assert second["labels"] == {"label": ["b"], "tags": ["x", "y"]}
    assert '"loudness"' in report.findings[0]["message"]


def test_a_column_that_differs_in_every_row_is_no_label(files, tmp_path):
    titles, halves = [f"song {n}" for n in range(24)], ["a", "b"] * 12
    report = run(table(tmp_path / "a.parquet", files[:1] * 24, title=titles, half=halves))

    assert list(report.groups) == ["half"]
    assert '"title"' in report.findings[0]["message"]


def test_a_reference_column_is_the_reference(files, tmp_path):
    references = [{"bytes": files[0], "path": None}] * 2
    path = table(tmp_path / "a.parquet", files[:2], reference=references)
    deltas = evaluate(path, metrics="pairwise").columns.values(
        "pairwise.reference_duration_delta_seconds"
    )

    assert deltas.tolist() == [0, 1]


def test_damaged_parquet_fails_only_what_it_touches(files, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    whole = bytearray(table(path := tmp_path / "a.parquet", files).read_bytes())
    (tmp_path / "b.parquet").write_bytes(whole[:-20])
    chunk = parquet.read_metadata(path).row_group(0).column(0)
    at = chunk.dictionary_page_offset or chunk.data_page_offset
    whole[at : at + 16] = b"\xff" * 16
    path.write_bytes(whole)

    assert seconds(run(tmp_path)) == [None, None, 3, None]


def test_a_table_without_audio_says_so(tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(arrow.table({"text": ["a"]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="no column of audio"):
        run(tmp_path / "a.parquet")


@pytest.fixture(params=["ranges", "whole files"])
def server(request, tmp_path):
    pytest.importorskip("aiohttp")

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            wanted = self.headers.get("Range") if request.param == "ranges" else None
            path = tmp_path / self.path.partition("?")[0][1:]
            if not (wanted and path.is_file()):
                return super().do_GET()
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            part = path.read_bytes()[first : last + 1]
            self.send_response(206)
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            return self.wfile.write(part)

        def log_message(self, *arguments):
            """The tests' output needs no log."""

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        running.handle_error = lambda *_: None  # a client hangs up once it has its bytes
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_remote_shards_and_files(files, tmp_path, server, cli):
    pack(tmp_path / "a.tar", samples(files))
    table(tmp_path / "b.parquet", files)
    (tmp_path / "c.wav").write_bytes(files[1])
    names = ("a.tar?signature=secret", "b.parquet", "c.wav", "absent.tar")
    report = run(addresses := [f"{server}/{name}" for name in names])

    assert seconds(report) == [1, 2, 3, 1, 2, 3, 2, None]
    assert list(failures(report)) == [f"{server}/absent.tar"]
    assert "secret" not in json.dumps(list(report.results))
    assert cli("evaluate", *addresses[:3], "--jobs", 2, "--metrics", "integrity").returncode == 0
    assert index_audio(addresses[:2], output=tmp_path / "i.index").recordings == 3


def test_a_remote_folder_and_pattern(files):
    system = pytest.importorskip("fsspec").filesystem("memory")
    for n, content in enumerate(files):
        system.pipe(f"/takes/{n}.wav", content)
    system.pipe("/takes/notes.md", b"hello")

    assert run("memory://takes/").columns.ids == ["0.wav", "1.wav", "2.wav"]
    assert seconds(run("memory://takes/[12]*.wav")) == [2, 3]
    with pytest.raises(InputError, match="is not named as audio"):
        run("memory://takes/notes.md")


def test_bytes_open_files_and_the_rows_of_loaders(files):
    written = io.BytesIO()
    written.write(files[1])
    stereo = np.stack([plucks(3), plucks(3, seed=1)])
    decoder = SimpleNamespace(
        get_all_samples=lambda: SimpleNamespace(data=stereo, sample_rate=RATE)
    )
    rows = [
        files[0],
        written,
        {"audio": decoder, "caption": "two guitars", "genre": "folk", "source": "youtube"},
        {"audio": {"bytes": files[0], "path": "a.wav"}, "id": 7},
        {"audio": {"array": plucks(2), "sampling_rate": RATE, "path": "a.wav"}, "text": "one"},
        {"__key__": "k", "__url__": "a.tar", "wav": files[2], "json": b'{"prompt": "p"}'},
        {"audio": {"bytes": b"junk", "path": None}},
    ]
    report = run(iter(rows))

    assert seconds(report) == [1, 2, 3, 1, 2, 3, None]
    assert list(failures(report)) == ["audio-6"]
    assert [r["prompt"] for r in report.results[2:6]] == ["two guitars", None, "one", "p"]
    assert (report.columns.ids[3], report.columns.ids[5]) == ("7", "k")
    assert report.results[2]["labels"] == {"genre": ["folk"], "source": ["youtube"]}
    assert report.results[2]["metrics"]["integrity"]["channels"] == 2
    with pytest.raises(InputError, match="must be binary"):
        run(io.StringIO("text"))


@pytest.mark.parametrize("form", ["pair", "dict", "bytes"])
def test_a_buffer_that_is_refilled_counts_as_it_was_yielded(form, tmp_path):
    def takes():
        buffer, file = np.empty(3 * RATE), io.BytesIO()
        for n in range(3):
            buffer[:] = plucks(3, seed=n) if n else muted(plucks(3), 1, 1)
            write_wave(tmp_path / "a.wav", buffer, RATE)
            file.seek(0)
            file.write((tmp_path / "a.wav").read_bytes())
            forms = {"pair": (buffer, RATE), "dict": {"id": f"t{n}", "audio": (buffer, RATE)}}
            yield forms.get(form, file)

    assert run(takes()).columns.values(HOLE).round(1).tolist() == [1, 0, 0]


def test_an_iterable_is_not_held_in_memory():
    clip = np.tile(plucks(1), 32)  # 4 MB

    def takes():
        return ((clip * (1 - n / 100), RATE) for n in range(40))

    tracemalloc.start()
    report = run(takes())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 20 * clip.nbytes
    assert report.results[-2:] == run(takes(), jobs=2).results[-2:]
    assert report.rows()[-1]["sha256"] == run(list(takes())[-1]).rows()[0]["sha256"]


def test_a_list_of_arrays_is_not_taken_for_channels():
    with pytest.raises(InputError, match="a list of arrays may be clips or channels"):
        run(([plucks(1), plucks(1)], RATE))
    assert seconds(run(([[0.1, -0.1]] * RATE, RATE))) == [1]


@pytest.mark.parametrize("more", [{}, {"genre": "folk"}])
def test_the_keys_beside_a_sampling_rate_are_honoured(more):
    case = {"id": "mine", "audio": plucks(1), "sampling_rate": RATE, **more}
    report = run([{**case, "expectations": {"duration_seconds": 5}}])

    assert list(failures(report)) == ["mine"]
    with pytest.raises(InputError, match='did you mean "expectations"'):
        run([{**case, "expectation": {"duration_seconds": 5}}])


def test_what_cannot_be_honoured_is_refused_or_warned_of(files, tmp_path):
    path = table(tmp_path / "a.parquet", files, other=[{"bytes": files[0], "path": None}] * 3)
    with pytest.warns(MusicEvalWarning, match='"other" is audio too'):
        run(path)
    with pytest.raises(UsageError, match="takes no --reference"):
        run(path, reference=tmp_path)


def test_shards_on_a_cluster_give_equal_results(files, tmp_path):
    distributed = pytest.importorskip("distributed")
    sources = [pack(tmp_path / "a.tar", samples(files)), table(tmp_path / "b.parquet", files)]
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        remote = run(sources, scheduler=cluster.scheduler_address, cache=tmp_path / "cache")
        built = index_audio(
            sources, output=tmp_path / "a.index", scheduler=cluster.scheduler_address
        )

    assert remote.results == run(sources).results
    assert built.sha256 == index_audio(sources, output=tmp_path / "b.index").sha256


def test_a_repeated_name_keeps_its_own_sidecars(files, tmp_path):
    members = [("a.txt", b"one"), ("a.wav", files[0]), ("a.txt", b"two"), ("a.wav", files[1])]
    members += [("b.wav", files[2]), ("b.txt", b"a slip"), ("b.txt", b"mended")]
    rows = run(pack(tmp_path / "a.tar", members)).rows()

    pairs = [(row["integrity.duration_seconds"], row["prompt"]) for row in rows]
    assert pairs == [(1, "one"), (2, "two"), (3, "mended")]


def test_a_hidden_member_is_accounted_for(files, tmp_path):
    report = run(pack(tmp_path / "a.tar", [("a.wav", files[0]), (".38 Special/b.wav", files[1])]))

    assert ".38 Special/b.wav" in report.head["skipped"][0]["reason"]


@pytest.mark.parametrize("reference", [1.5, ["a caption"], {"url": "x"}, [{"by": "x"}], "a book"])
def test_a_reference_that_is_no_audio_is_an_ordinary_column(files, tmp_path, reference):
    sidecar = json.dumps({"reference": reference, "genre": "folk"}).encode()
    shard = pack(tmp_path / "a.tar", [("a.wav", files[2]), ("a.json", sidecar)])

    for source in (shard, [{"audio": files[2], "reference": [{"by": "x"}], "genre": "folk"}]):
        report = evaluate(source)
        assert report.passed
        assert not report.results[0]["metrics"].get("pairwise")


def test_numbers_as_pandas_and_catalogues_store_them(files, tmp_path):
    columns = {"id": [7.0, 8.0, 9.0], "year": [1999.0, np.nan, 1999.0], "seed": [1.0, 2.0, np.nan]}
    report = run(table(tmp_path / "a.parquet", files, tempo_bpm=[0.0, 120.0, np.nan], **columns))

    assert report.passed
    rows = [(row["id"], row.get("labels.year"), row.get("seed")) for row in report.rows()]
    assert rows == [("7", "1999", 1), ("8", None, 2), ("9", "1999", None)]


def test_a_line_break_in_a_name_costs_no_list(files, tmp_path, cli):
    pack(tmp_path / "a.tar", [("two\nlines.wav", files[0]), ("b.wav", files[1])])
    done = cli("evaluate", "a.tar", "--metrics", "integrity", "--passed", "keep.txt")

    assert done.returncode == 0
    assert (tmp_path / "keep.txt").read_text().splitlines() == ['"two\\nlines"', "b"]


def test_a_bad_row_from_python_fails_alone(files):
    rows = [{"id": n, "audio": own, "text": "a"} for n, own in enumerate([files[0], None])]
    rows += [
        {"id": "bare", "audio": None},
        {"__key__": "k", "wav": files[0], "json": {"seed": "x"}},
    ]
    report = run(iter(rows))

    assert report.summary["total"] == 4
    assert sorted(failures(report)) == ["1", "bare", "k"]


def test_a_table_of_pandas_gives_its_rows(files, tmp_path):
    path = table(tmp_path / "a.parquet", files, genre=["folk", "pop", None])
    report = run(pytest.importorskip("pandas").read_parquet(path))

    assert seconds(report) == [1, 2, 3]
    assert [row.get("labels.genre") for row in report.rows()] == ["folk", "pop", None]


def test_the_lyrics_of_a_data_set_are_no_request(files, tmp_path):
    shard = pack(tmp_path / "a.tar", [("a.wav", files[2]), ("a.lyrics.txt", b"la la la")])
    report = evaluate(shard, fail_on_warning=True)

    assert report.kept() == ["a"]
    assert "unused_field" in [found["code"] for found in report.results[0]["notices"]]


def test_rows_of_parquet_can_be_read_in_any_order(files, tmp_path):
    path = table(tmp_path / "set.parquet", files * 3)
    rows = list(parquet_rows(Shard.of(FoundFile(path, path.name))))
    for row in (8, 1, 0, 5, 4, 5, 2, 7, 6, 3):
        assert rows[row].audio.load() == files[row % 3]
