"""`score-separation`: pairing folders, stem files, tables and museval's JSON."""

import csv
import json
import shutil
import subprocess

import numpy as np
import pytest

from music_eval import MusicEvalError, evaluate, open_audio, score_separation
from music_eval.io.stem_file import TRACKS, copy_track, is_stem_file, later_track, open_track
from music_eval.io.wav import write_wave
from tests.peer_signals import STEM_RATE as RATE
from tests.peer_signals import song, stored
from tests.signals import noise

QUICK = {"filters": False}
STEMS = {name: noise(1, rate=RATE, seed=seed) for seed, name in enumerate(TRACKS[1:])}


def write_song(folder, sdr_db=None, stems=STEMS):
    gain = 1 if sdr_db is None else 1 - 10 ** (-sdr_db / 20)
    for name, samples in stems.items():
        write_wave(folder / f"{name}.wav", gain * samples, RATE, floats=True)


def vocals_sdr(report):
    return {row["id"]: round(row["separation.vocals.sdr_db"], 3) for row in report.rows()}


def table_rows(report, number=0):
    return [list(row) for row in report.sections[0].blocks[number - 2].rows]


@pytest.fixture(scope="module")
def stem_file(tmp_path_factory, program):
    """A stem file with a cover picture, whose tracks are lossless so that answers are exact."""
    folder = tmp_path_factory.mktemp("stems")
    write_song(folder, stems={"mixture": sum(STEMS.values()), **STEMS})
    command = [program("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", "color=s=16x16:d=0.04"]
    for name in TRACKS:
        command += ["-i", folder / f"{name}.wav"]
    command += [word for number in (1, 2, 3, 4, 5, 0) for word in ("-map", str(number))]
    subprocess.run([*command, "-c:a", "alac", "-c:v", "png", folder / "A.stem.mp4"], check=True)
    return folder / "A.stem.mp4"


def test_the_command_writes_both_tables_and_gates_each_system(cli, tmp_path):
    for number, sdr in enumerate((3, 6, 12)):
        write_song(tmp_path / f"truth/{number}")
        write_song(tmp_path / f"a/{number}", sdr)
        write_song(tmp_path / f"b/{number}", sdr + 10)
    done = cli(
        *("score-separation", "--reference", "truth", "--estimate", "a", "b_2=b", "--sdr-only"),
        *("--gate", "mean(separation.bass.global_sdr_db)>=10", "--output", "out", "--jobs", "1"),
    )
    assert done.returncode == 1
    assert done.stdout.count("FAIL gate") == 1
    tex = (tmp_path / "out/table.tex").read_text()
    assert r"System & vocals & drums & bass & other & mean of 4 stems \\" in tex
    medians, means = tex.split(r"\end{table}")[:2]
    assert "median over songs" in medians
    assert "a" + " & 6.00" * 5 in medians
    assert "mean over songs" in means
    assert r"b\_2" + " & 17.00" * 5 in means
    first = next(csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines()))
    assert first["system"] == "a"
    assert float(first["median"]) == pytest.approx(6)
    assert float(first["mean"]) == pytest.approx(7)


@pytest.mark.parametrize(
    ("truth", "ours", "given"),
    [
        ("test/A - Café", "A - Café", ""),
        ("A - Café", "htdemucs/test/a - cafe\u0301", ""),
        ("test/Vol. 2", "Vol. 2.stem", ""),
        ("Song", "", "Song"),
    ],
)
def test_songs_pair_by_name_however_deep_they_lie(tmp_path, truth, ours, given):
    write_song(tmp_path / "truth" / truth, stems={**STEMS, "linear_mixture": STEMS["bass"]})
    write_song(tmp_path / "ours" / ours, 6, {name.title(): own for name, own in STEMS.items()})
    report = score_separation(tmp_path / "truth" / given, tmp_path / "ours", options=QUICK)
    assert vocals_sdr(report) == {truth: 6}
    assert report.summary["passed"] == 1
    assert not report.findings


def test_an_unused_subset_and_estimates_among_the_references_are_no_songs(tmp_path):
    write_song(tmp_path / "train/B")
    write_song(tmp_path / "test/A")
    write_song(tmp_path / "ours/test/A", 6)
    report = score_separation(tmp_path, tmp_path / "ours", options=QUICK)
    assert vocals_sdr(report) == {"test/A": 6}
    assert [item["path"] for item in report.head["skipped"]] == [(tmp_path / "train").as_posix()]


def test_a_missing_song_fails_and_marks_the_table(tmp_path):
    for name in ("truth/A", "truth/B"):
        write_song(tmp_path / name)
    for name in ("ours/A", "ours/C"):
        write_song(tmp_path / name, 6)
    gate = "mean(separation.bass.sdr_db)>=0"
    report = score_separation(tmp_path / "truth", tmp_path / "ours", options=QUICK, gates=gate)
    assert report.result("B")["status"] == "fail"
    assert "ours/B/" in report.result("B")["findings"][0]["message"]
    assert not report.gates[0]["passed"]
    assert "ours/C was skipped" in report.findings[0]["message"]
    assert table_rows(report) == [["estimate", *["6.00†"] * 5]]


def test_an_instrumental_passes_and_leaves_the_vocals_column_to_the_other_songs():
    def arrays(gain, **changes):
        return {name: (gain * own, RATE) for name, own in (STEMS | changes).items()}

    truth = {"A": arrays(1), "B": arrays(1, vocals=0 * STEMS["vocals"])}
    report = score_separation(truth, {"x": {"A": arrays(0.9), "B": arrays(0.99)}}, options=QUICK)
    assert report.summary["passed"] == 2
    assert table_rows(report, 1) == [["x", "20.00", "30.00", "30.00", "30.00", "27.50"]]


@pytest.mark.parametrize(
    ("truth", "ours", "words"),
    [
        (["Alpha"], ["Alpah", "Beta"], 'did you mean "Alpha"'),
        (["A"], ["htdemucs/mixture"], "after its song"),
        (["A"], ["one/A", "two/A"], "both estimate"),
        (["train/A", "test/A"], ["A"], "could be"),
        ([], ["A"], "no such file or folder"),
    ],
)
def test_folders_that_cannot_be_paired_are_refused(tmp_path, truth, ours, words):
    for folder in [*(f"truth/{n}" for n in truth), *(f"ours/{n}" for n in ours)]:
        write_song(tmp_path / folder)
    with pytest.raises(MusicEvalError, match=words):
        score_separation(tmp_path / "truth", tmp_path / "ours")


def test_no_system_escapes_a_gate_by_giving_other_stems():
    four = {name: (own, RATE) for name, own in STEMS.items()}
    rest = STEMS["drums"] + STEMS["bass"] + STEMS["other"]
    systems = {
        "four": {"A": four},
        "two": {"A": {"vocals": four["vocals"], "No_Vocals": (rest, RATE)}},
    }

    def passes(gate):
        return score_separation({"A": four}, systems, options=QUICK, gates=gate).passed

    assert passes("mean(separation.vocals.sdr_db)>=3")
    assert passes("mean(separation.*.sdr_db)>=3")
    for gate, system in (
        ("mean(separation.drums.sdr_db)>=3", "two"),
        ("separation.Bass.sdr_db>=3", "two"),
        ("mean(separation.accompaniment.sdr_db)>=3", "four"),
    ):
        with pytest.raises(MusicEvalError, match=f'cannot judge "{system}"'):
            passes(gate)


def test_two_files_for_one_stem_are_refused(tmp_path):
    write_song(tmp_path / "A")
    shutil.copy(tmp_path / "A/bass.wav", tmp_path / "A/bass.flac")
    with pytest.raises(MusicEvalError, match='are both "bass"'):
        score_separation(tmp_path, tmp_path)


def test_musevals_json_has_its_values_and_stays_in_the_output_folder(tmp_path):
    ours, truth = ({n: (own, RATE) for n, own in side.items()} for side in song())
    score_separation({"..": truth}, {"../x": {"..": ours}}, output=tmp_path, museval_json=True)
    written = json.loads((tmp_path / "museval/..%2Fx/test/%2E%2E.json").read_text())
    assert [target["name"] for target in written["targets"]] == ["vocals", "drums", "bass"]
    assert [frame["time"] for frame in written["targets"][0]["frames"]] == [0, 1, 2, 3, 4]
    found = [
        [[frame["metrics"][ratio] for frame in target["frames"]] for target in written["targets"]]
        for ratio in ("SDR", "ISR", "SIR", "SAR")
    ]
    np.testing.assert_allclose(found, np.array(stored("museval")["stereo"], float), atol=2e-5)


def test_a_stem_file_is_read_in_place_and_cached_by_track(stem_file, tmp_path):
    write_song(tmp_path / "ours/A", 6)
    reports = [
        score_separation(stem_file, tmp_path / "ours", options=QUICK, cache=tmp_path / "cache")
        for _ in range(2)
    ]
    assert reports[1].head["run"]["outcomes"]["cached"] == 1
    assert reports[1].summary["passed"] == 1
    row = reports[1].rows()[0]
    assert [row[f"separation.{name}.sdr_db"] for name in STEMS] == pytest.approx([6] * 4, abs=1e-3)
    assert row["separation.bass.sdr_improvement_db"] == pytest.approx(6 + 4.77, abs=0.1)
    switches = [view for view in reports[1].views[0] if view["kind"] == "switch"]
    assert [take["file"] for take in switches[1]["takes"]] == [
        "stems.drums",
        "reference_stems.drums",
        "mixture",
    ]

    def sdr_as(name):
        stems = {name: tmp_path / "ours/A/bass.wav"}
        case = {"id": "a", "stems": stems, "reference_stems": {name: stem_file}}
        return evaluate(case, options={"separation": QUICK}, cache=tmp_path / "cache").results[0]

    assert sdr_as("bass")["metrics"]["separation"]["bass"]["sdr_db"] > 5
    assert sdr_as("drums")["metrics"]["separation"]["drums"]["sdr_db"] < 0
    assert 'and no "piano"' in sdr_as("piano")["findings"][0]["message"]


def test_a_track_is_copied_whole_and_is_no_stem_file_itself(stem_file, tmp_path):
    copy_track(stem_file, "bass", copy := tmp_path / "copies/bass.m4a")
    in_16_bits = np.rint(open_audio(copy).samples * 32768) / 32768
    np.testing.assert_array_equal(open_track(stem_file, "bass").samples, in_16_bits)
    assert list(copy.parent.iterdir()) == [copy]
    assert not is_stem_file(copy)
    assert later_track(stem_file, "Bass") == "bass"
    assert later_track(stem_file, "mixture") is None
    assert later_track(copy, "bass") is None


def test_a_cut_stem_file_fails_its_song(stem_file, tmp_path):
    (cut := tmp_path / "A.stem.mp4").write_bytes(stem_file.read_bytes()[:50_000])
    write_song(tmp_path / "ours/A", 6)
    result = score_separation(cut, tmp_path / "ours").results[0]
    assert result["findings"][0]["code"] == "reference_stems_unreadable"


def test_the_page_gets_a_file_of_its_own_for_each_track(stem_file, tmp_path):
    write_song(tmp_path / "ours/A", 6)
    score_separation(stem_file, tmp_path / "ours", options=QUICK, output=tmp_path / "out")
    (copy,) = (tmp_path / "out").rglob("*-bass.m4a")
    assert copy.name in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    np.testing.assert_allclose(open_audio(copy).samples, STEMS["bass"], atol=1e-6)
