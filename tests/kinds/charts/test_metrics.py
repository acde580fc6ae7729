import json

import numpy as np
import pytest

from music_eval import InputError, evaluate, load_report
from music_eval.core.errors import MissingExtraError, MusicEvalError, MusicEvalWarning
from music_eval.core.extras import is_installed
from music_eval.io.wav import write_wave
from music_eval.kinds.charts.calibrating import calibrate_charts
from tests.evidence import codes, measured, result_of

HITS = [{"t": 1 + 0.25 * i, "type": "ka" if i % 3 else "don"} for i in range(96)]
pytestmark = pytest.mark.filterwarnings("ignore::music_eval.core.errors.MusicEvalWarning")


def song(seed, head=""):
    bars = ("".join(row) + "," for row in np.random.default_rng(seed).choice(list("0012"), (16, 8)))
    return f"BPM:120\nOFFSET:-1\n{head}COURSE:Oni\n#START\n" + "\n".join(bars) + "\n#END\n"


@pytest.fixture
def human(tmp_path):
    (tmp_path / "human").mkdir()
    for seed in range(6):
        (tmp_path / f"human/song{seed}.tja").write_text(song(seed, "WAVE:music.wav\n"))
    clicks = np.zeros(34 * 22_050)
    clicks[22_050::11_025] = np.linspace(0.1, 0.9, 66)
    write_wave(tmp_path / "human/music.wav", clicks, 22_050)
    return tmp_path / "human"


def test_generated_beside_human(cli, human, tmp_path):
    (tmp_path / "generated").mkdir()
    late = [{**hit, "t": hit["t"] + 0.015} for hit in HITS]
    (tmp_path / "generated/song0-oni.json").write_text(json.dumps(late))
    (tmp_path / "generated/song1.tja").write_text("BPM:120\n#START\n#BPMCHANGE x\n1,\n")
    (tmp_path / "generated/unknown.tja").write_text(song(9))
    assert (
        cli("calibrate-charts", "human", "--exclude", "song0", "--output", "c.json").returncode == 0
    )
    done = cli(
        "evaluate",
        "generated",
        "--reference",
        "human",
        "--calibration",
        "c.json",
        "--output",
        "out",
    )
    good, malformed, unmatched = load_report(tmp_path / "out").results
    assert (done.returncode, good["status"], malformed["status"], unmatched["status"]) == (
        1,
        "pass",
        "fail",
        "fail",
    )
    assert "song1.tja: line 3" in malformed["findings"][0]["message"]
    timing = good["metrics"]["chart_timing"]
    assert (timing["grid_source"], timing["grid_phase_offset_ms"]) == ("authored", 15)
    assert good["metrics"]["chart_coupling"]["energy_n_hits"] == 96
    assert good["metrics"]["chart_features"]["beside_reference"][0]["generated"] == 96
    assert "integrity" not in good["metrics"]


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"grid": {"downbeats": list(range(1, 30, 2))}}, "external"),
        ({"grid": {"bpm": 120, "phase": 1}}, "constant_tempo"),
        ({"chart": {"hits": HITS, "grid": {"downbeats": list(range(1, 30, 2))}}}, "self_declared"),
    ],
)
def test_grid_sources(fields, source):
    found = measured("chart_timing", **{"chart": HITS, "bpm": 120, **fields})
    assert (found["grid_source"], found["clean_rate"]) == (source, 1)


def test_a_tempo_alone_is_no_grid():
    result = result_of(
        "chart_timing", chart=HITS, bpm=120, expectations={"chart_timing.clean_rate": {"min": 0}}
    )
    assert result["status"] == "fail"
    assert result["missing"]["chart_timing.clean_rate"].startswith("no grid")
    assert (
        '"phase"'
        in result_of("chart_timing", chart=HITS, grid={"bpm": 120})["findings"][0]["message"]
    )


def test_estimated_grids(human):
    pytest.importorskip("librosa")
    found = measured(
        "chart_timing", chart=HITS, audio=human / "music.wav", grid={"source": "librosa"}
    )
    assert found["grid_source"] == "librosa_estimate"
    assert found["grid_phase_step_ms"] == pytest.approx(250, abs=5)
    if not is_installed("madmom"):
        with pytest.raises(MissingExtraError, match="pip install git"):
            result_of(
                "chart_timing", chart=HITS, audio=human / "music.wav", grid={"source": "madmom"}
            )


def test_without_a_calibration_scores_are_missing_with_the_command():
    result = result_of("chart_coupling", chart=HITS, bpm=120)
    assert result["metrics"]["chart_coupling"]["density_nps"] == pytest.approx(96 / 23.75)
    assert "calibrate-charts" in result["missing"]["chart_coupling.density_adequacy_score"]


def test_calibration_faults(human, tmp_path):
    path = tmp_path / "c.json"
    calibrate_charts(human, output=path)
    options = {"*.calibration": path}
    assert codes(evaluate(human / "song0.tja", options=options).results[0]) == [
        "chart_song_in_calibration"
    ]
    with pytest.raises(MusicEvalError, match='"easy" is not calibrated'):
        evaluate({"id": "a", "chart": HITS, "course": "easy"}, options=options)
    path.write_text(path.read_text().replace('"n_charts":6', '"n_charts":60'))
    with pytest.raises(MusicEvalError, match="hash differs"):
        evaluate(human / "song0.tja", options=options)


def test_a_faulty_course_costs_the_calibration_no_other(human):
    (human / "song0.tja").write_text(song(0) + "COURSE:Easy\n#START\n#BPMCHANGE x\n1,\n#END\n")
    with pytest.warns(MusicEvalWarning, match=r"left out the easy course: .*song0\.tja: line 24"):
        calibration = calibrate_charts(human)
    assert {course: entry["n"] for course, entry in calibration.courses.items()} == {"oni": 6}


def test_a_missing_folder_is_no_smaller_calibration(human, tmp_path):
    with pytest.raises(InputError, match="absent: no such file or folder"):
        calibrate_charts([human, tmp_path / "absent"])


def test_a_folder_excludes_its_own_songs_and_no_others(human, tmp_path):
    (tmp_path / "generated").mkdir()
    for name in ("song0-oni.tja", "song1.part2.tja", "song[23]b.tja"):
        (tmp_path / "generated" / name).write_text(song(9))
    (human / "song2b.tja").write_text(song(7))
    kept = calibrate_charts(human, exclude=tmp_path / "generated").data["songs"]
    assert sorted(kept) == ["song1", "song2", "song2b", "song3", "song4", "song5"]
