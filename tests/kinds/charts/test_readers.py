import json
from collections import Counter

import numpy as np
import pytest

from music_eval import evaluate
from music_eval.core.errors import InputError
from music_eval.kinds.charts.readers.chart import HIT_TYPES
from music_eval.kinds.charts.readers.reading import open_chart
from music_eval.kinds.charts.readers.tja import tja_parts, tja_text

OSU = "osu file format v14\n[General]\nMode: 1\n[TimingPoints]\n{}\n"
OSU += "[HitObjects]\n0,0,1000,1,0\n0,0,1500,5,12\n0,0,4000,2,0\n"


@pytest.fixture
def read(tmp_path):
    def read(text, name="song.tja", encoding="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return open_chart(tmp_path / name, **options)

    return read


def tja(body, head="BPM:120"):
    return f"{head};#START;{body};#END".replace(";", "\n")


def test_every_real_chart_parses_to_the_right_hits(data):
    files = json.loads((data / "charts/expected.json").read_text())["files"]
    checked = 0
    for name, entry in files.items():
        path = data / "charts" / name
        if name.endswith(".tja"):
            parts = tja_parts(tja_text(path.read_bytes()))
            charts = [part.chart() for part in parts]
        else:
            charts = [open_chart(path)]
        for position, (chart, expected) in enumerate(zip(charts, entry["charts"], strict=True)):
            types = Counter(HIT_TYPES[code] for code in chart.codes)
            assert types == +Counter(expected["types"]), name
            if len(chart):
                assert chart.times[[0, -1]] == pytest.approx(
                    [expected["first_s"], expected["last_s"]], abs=1e-3
                ), name
            assert chart.times.sum() == pytest.approx(
                expected["time_sum_s"], abs=2e-3 + 1e-5 * len(chart)
            ), name
            if "bpm" in expected:
                assert chart.bpm == pytest.approx(expected["bpm"], abs=1e-3), name
            if "bars" in expected:
                assert (len(chart.grid.meters), chart.player) == (
                    expected["bars"],
                    expected["player"],
                ), name
            for branch, count in expected.get("branch_hits", {}).items():
                assert len(parts[position].chart(branch)) == count, name
            checked += 1
    assert checked == 166


@pytest.mark.parametrize(
    ("body", "times"),
    [
        ("1,;,;2,", [0, 4]),
        ("11;#BPMCHANGE 60;#SCROLL 2;22,;1,", [0, 0.5, 1, 2, 3]),
        ("#MEASURE 8/4;10;#SCROLL 2;20,", [0, 2]),
        ("1;#DELAY 0.5;1,;1,", [0, 1.5, 2.5]),
        ("#bpmchange240;1C1G, // mine;1", [0, 0.5, 1]),
        ("#BRANCHSTART p,1,2;#N;#BPMCHANGE 60;1111,;#E;11,;#BRANCHEND;1,", [0, 1, 2]),
    ],
)
def test_small_tja_cases(read, body, times):
    assert read(tja(body)).times.tolist() == times


def test_level_before_course_and_shift_jis(read):
    chart = read(tja("1,", "TITLE:闇;LEVEL:9.5;course:Edit;BPM:120;OFFSET:-1.5"), encoding="cp932")
    assert (chart.title, chart.course, chart.times.tolist()) == ("闇", "ura", [1.5])


def test_the_grid_follows_a_tempo_change_inside_a_bar(read):
    grid = read(tja("11;#BPMCHANGE 60;22,")).grid
    assert grid.times(np.zeros(5, int), np.linspace(0, 1, 5)).tolist() == [0, 0.5, 1, 2, 3]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1,;#BPMCHANGE 0;1,", "line 4: #BPMCHANGE"),
        ("#MEASURE 4/0", "line 3: each side"),
        ("1?1,", "line 3: expected notes"),
    ],
)
def test_a_bad_line_is_named(read, body, message):
    with pytest.raises(InputError, match=f"song.tja: {message}"):
        read(tja(body))


def test_a_file_with_several_courses_needs_one_named(read):
    text = tja("1,", "BPM:120;COURSE:Easy") + "\n" + tja("11,", "COURSE:Oni")
    assert len(read(text, course="oni")) == 2
    with pytest.raises(InputError, match="has no hard course; it holds easy, oni"):
        read(text, course="hard")


def test_osu_timing_points_with_five_fields_and_a_stray_line(read):
    chart = read(OSU.format("1000,500,3,1,0\noops\n1200,-50,4,1,0,100,0,0"), "map.osu")
    assert (chart.bpm, chart.codes.tolist(), chart.ignored) == (120, [0, 3], 1)
    assert chart.grid.meters.tolist() == [[3, 4]]
    assert "line 6" in chart.findings[0].message


def test_an_osu_bar_that_is_cut_short_is_not_stretched(read):
    grid = read(OSU.format("0,500\n1250,250"), "map.osu").grid
    np.testing.assert_array_equal(
        grid.times(np.zeros(2, int), np.array([0.5, 0.75])), [1.0, np.nan]
    )


def test_other_osu_modes_are_refused(read):
    with pytest.raises(InputError, match="not a taiko map"):
        read(OSU.replace("Mode: 1", "Mode: 0"), "map.osu")


def test_json_shapes_and_unknown_types(read):
    hits = [
        {"t": 1, "type": "ka"},
        {"t": 1, "type": "don_big"},
        {"t": 2, "type": "roll"},
        {"t": 3, "type": "dom"},
    ]
    chart = read(
        json.dumps({"bpm": 100, "gen": {"hits": hits, "bpm": 50, "course": "Oni"}}), "c.json"
    )
    assert (chart.codes.tolist(), chart.bpm, chart.course, chart.ignored) == ([2, 1], 100, "oni", 2)
    assert chart.findings[0].message == 'left out: "dom" (1)'


@pytest.mark.parametrize(
    ("body", "times"),
    [
        ("#BRANCHSTARTr,1,2;#N;1,;#M;11,;#BRANCHEND;1,", [0, 1, 2]),
        ("1,;#MEASURE 0.000000000000000001/4;0,;#MEASURE 4/4;1,", [0, 2]),
        ("1,;#BPMCHANGE -120;#MEASURE -4/4;11,;1,", [0, 2, 3, 4]),
        ("1,;0,;#BPMCHANGE -240;0,;#BPMCHANGE 120;1,", [0, 3]),
        ("#LYRICla;#GOGOSTART;1,", [0]),
    ],
)
def test_gimmick_charts_are_read_and_measured(read, tmp_path, body, times):
    assert read(tja(body)).times.tolist() == times
    path = tmp_path / "song.tja"
    result = evaluate({"id": "a", "chart": path, "reference_chart": path}).results[0]
    assert result["metrics"]["chart_features"]["n_notes"] == len(times)
    assert result["status"] != "fail"
    assert "chart_unknown_command" not in [found["code"] for found in result["findings"]]


def test_what_tja_passes_over_is_told(read):
    other = tja("1,", "BPM:120;COURSE:Extra") + "\n"
    chart = read(other + tja("#BPMCHAGE 60;1G,", "COURSE:Oni"))
    found = {finding.code: finding.severity for finding in chart.findings}
    assert found == {
        "unknown_command": "warning",
        "two_colour_notes": "notice",
        "unknown_course": "notice",
    }
    assert "#BPMCHAGE (line 8)" in chart.findings[0].message


def test_of_two_osu_tempi_at_one_time_the_first_holds(read):
    assert read(OSU.format("0,500\n0,250"), "map.osu").bpm == 120
