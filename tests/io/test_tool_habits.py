"""Files as pandas, R, pYIN and their like write them read as the clean file does."""

import numpy as np
import pytest

from music_eval import InputError, evaluate, open_notes
from music_eval.io.keys import parse_key
from music_eval.io.tables import read_table
from tests.kinds.annotations.test_readers import jams, read, warnings_of  # noqa: F401

# ruff: noqa: F811

TIMES = [0.31, 0.82, 1.33, 1.85, 2.36, 2.87, 3.38, 3.89, 4.41]
PLACES = [4, 1, 2, 3, 4, 1, 2, 3, 4]
TABLES = {
    "beat": {"time": TIMES},
    "downbeat": {"time": TIMES, "beat": PLACES},
    "chord": {"start": [0, 2.5, 7.25], "end": [2.5, 7.25, 9], "chord": ["N", "C", "A:min"]},
    "segment": {"start": [0, 8.5, 20.0], "end": [8.5, 20, 31.5], "label": ["a", "b c", "a"]},
    "melody": {"time": [0, 0.01, 0.02], "f0": [0, 220.5, 221]},
    "multipitch": {"time": [0, 0.01, 0.02], "f0_1": [0, 220.5, 221], "f0_2": [330.5, 0, 331]},
}
HABITS = {
    "no header": lambda table: table.to_csv(header=False),
    "commas": lambda table: table.to_csv(header=False, sep=";", decimal=","),
    "printed": lambda table: table.to_string(),
    "R": lambda table: table.rename(lambda row: str(row + 1)).to_csv(
        sep=" ", quoting=2, index_label=False
    ),
    "saved twice": lambda table: table.reset_index(names="Unnamed: 0").to_csv(),
    "reversed": lambda table: table[table.columns[::-1]].to_csv(index=False),
}


def plain(annotation):
    return [[np.sort(item, axis=None).tolist() for item in part] for part in annotation]


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("task", TABLES)
def test_a_data_frame_reads_alike_however_it_is_saved(read, task, habit):
    table = pytest.importorskip("pandas").DataFrame(TABLES[task])
    found = read(task, HABITS[habit](table))
    assert plain(found) == plain(read(task, table.to_csv(index=False, header=False)))
    assert not warnings_of(found)


@pytest.mark.parametrize(
    ("task", "text", "times"),
    [
        ("beat", "0 1\n1 2\n2 3\n", [0, 1, 2]),
        ("beat", "0.0 1.0\n1.0 2.0\n2.0 3.0\n", [0, 1, 2]),
        ("beat", "0.0 0.3\n1.0 0.8\n2.0 1.3\n", [0.3, 0.8, 1.3]),
        ("beat", "0;300\n1;800\n2;1300\n", [300, 800, 1300]),
        ("chord", "0 1.0 C\n1 2.0 G\n2 9.5 F\n", [[0, 1], [1, 2], [2, 9.5]]),
        ("segment", "0,1,2\n1,2,3\n2,3,2\n", [[0, 1], [1, 2], [2, 3]]),
        ("multipitch", "0 220.5\n1 230.5\n2 240.5\n", [0, 1, 2]),
        ("chord", "0,1,2\n0.0,2.5,C\n2.5,4.0,G\n", [[0, 2.5], [2.5, 4]]),
        ("melody", "0,1\n0.0,220\n0.01,221\n", [0, 0.01]),
    ],
)
def test_whole_seconds_are_told_from_the_numbers_of_rows_and_columns(read, task, text, times):
    assert read(task, text)[0].tolist() == times


@pytest.mark.parametrize(
    ("text", "onsets"),
    [
        ("0,0.2,0.4,440\n1,0.5,0.7,440\n2,0.9,1.5,440\n", [0.2, 0.5, 0.9]),
        ("0,0.5,440,80\n1,1.5,440,80\n2,9.5,440,80\n", [0, 1, 2]),
    ],
)
def test_notes_beside_an_index(tmp_path, text, onsets):
    (tmp_path / "a").write_text(text)
    assert open_notes(tmp_path / "a").onset.tolist() == onsets


@pytest.mark.parametrize("form", ["{t} {bar} {p}", "{t} {strong}.0 {first}.0", "{t} {p} {bar}"])
def test_the_position_is_found_beside_bar_numbers_and_flags(read, form):
    rows = (
        form.format(t=t, p=p, bar=(n + 3) // 4 + 1, strong=p % 2, first=int(p == 1))
        for n, (t, p) in enumerate(zip(TIMES, PLACES, strict=True))
    )
    assert read("downbeat", "\n".join(rows))[0].tolist() == [0.82, 2.87]


def test_numbered_downbeats_are_all_downbeats(read):
    assert read("downbeat", "1.5 1\n3.5 2\n5.5 3\n")[0].tolist() == [1.5, 3.5, 5.5]
    assert read("downbeat", "1.5 1\n2 2\n2.5 3\n")[0].tolist() == [1.5]
    with pytest.raises(InputError, match="counts bars"):
        read("downbeat", "1 1\n1.5 1\n2 2\n2.5 2\n3 3\n")


@pytest.mark.parametrize(
    ("task", "measure"), [("melody", "overall_accuracy"), ("multipitch", "accuracy")]
)
def test_frames_that_a_contour_leaves_out_are_silent(tmp_path, task, measure):
    frames = [(n / 100, 220.5 if 30 <= n < 60 or 90 <= n < 120 else 0) for n in range(150)]
    (tmp_path / "all").write_text("".join(f"{t},{hz}\n" for t, hz in frames))
    (tmp_path / "voiced").write_text("".join(f"{t},{hz}\n" for t, hz in frames if hz))
    assert (
        result(task, tmp_path / "voiced", tmp_path / "all")["metrics"][f"mir_{task}"][measure] == 1
    )


def result(task, estimate, reference):
    pytest.importorskip("mir_eval")
    case = {"id": "a", "task": task, "annotation": estimate, "reference_annotation": reference}
    return evaluate([case]).to_dict()["results"][0]


@pytest.mark.parametrize(
    ("text", "pitches"),
    [
        ("time,f0,voiced_flag\n0,220,False\n0.01,221,True\n", [-220, 221]),
        ("Time_s F0_Hz\n0 --undefined--\n0.01 221\n", [0, 221]),
    ],
)
def test_unvoiced_frames(read, text, pitches):
    assert read("melody", text)[1].tolist() == pitches


@pytest.mark.parametrize(
    "text",
    [
        "100 0.25\n128 0.75\n",
        jams(("tempo", [(0, 5, 100, 1), (5, 10, 128, 1), (15, 1, 140, 1), (16, 5, 128, 1)])),
    ],
)
def test_a_tempo_weighs_as_its_strength_or_its_length(read, text):
    tempi, weight = read("tempo", text)
    assert (tempi.tolist(), weight) == ([100, 128], 0.25)


def test_a_hyphen_in_a_key():
    spellings = ("B- major", "e- minor", "B-major", "B - minor")
    keys = [str(parse_key(text)) for text in spellings]
    assert keys == ["Bb major", "Eb minor", "B major", "B minor"]
    with pytest.raises(InputError, match="major or minor"):
        parse_key("B-")


def test_a_doubtful_reading_draws_a_warning(read):
    assert "means minor" in warnings_of(read("key", "f#"))[0]


def test_positions_before_the_times_need_no_option(read):
    assert read("beat", "3 0.5\n4 1.1\n1 1.6\n")[0].tolist() == [0.5, 1.1, 1.6]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ('[{"time": 1}]', "save its rows as CSV"),
        ("a.wav,0.5\n,1.0\n,1.5\n", "name them in columns"),
        (b"PK\x03\x04\x14\x00\x80", "workbook"),
    ],
)
def test_a_refusal_names_a_remedy_that_helps(read, text, remedy):
    with pytest.raises(InputError, match=remedy):
        read("beat", text)


def test_an_unknown_chord_is_named_with_its_side_and_time(tmp_path):
    (tmp_path / "harte").write_text("0 2 C\n2 4 A:min7\n")
    (tmp_path / "sheet").write_text("0 2 C\n2 4 Am7\n")
    found = result("chord", tmp_path / "sheet", tmp_path / "harte")["findings"]
    assert 'the estimate\'s chord "Am7" at 2 s' in found[0]["message"]


def test_drums_that_are_not_marked_draw_a_warning():
    hits = [[0, 0.1, 36, 90, 0, 1], [1, 1.1, 38, 90, 0, 1]]
    cases = [
        {"id": str(width), "notes": np.array(hits)[:, :width], "reference_notes": np.array(hits)}
        for width in (4, 6)
    ]
    results = evaluate(cases).to_dict()["results"]
    assert [[f["code"] for f in one["findings"]] for one in results] == [["drums_unmarked"], []]


def test_an_open_quote_does_not_swallow_the_rows_below(tmp_path):
    (tmp_path / "a.csv").write_text('id,prompt\n1,"warm folk\n2,rock\n')
    with pytest.raises(InputError, match="line 2: a quote opens"):
        read_table(tmp_path / "a.csv")
