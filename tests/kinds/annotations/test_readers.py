import itertools
import json
import random

import numpy as np
import pytest

from music_eval import InputError, UsageError
from music_eval.io.rows import Layout
from music_eval.kinds.annotations.readers.reading import open_annotation

BEATS = [5.5, 6.02, 6.55, 7.04, 7.5]
PLACES = [4, 1, 2, 3, 1]
SECTIONS = ([[0, 8.5], [8.5, 20]], ["intro", "first verse"])


def beat_rows(form, head=""):
    rows = (
        form.format(n=n, t=t, p=p, cs=round(100 * t))
        for n, (t, p) in enumerate(zip(BEATS, PLACES, strict=True))
    )
    return head + "\n".join(rows) + "\n"


def jams(*annotations):
    def entry(namespace, rows, who="", source=""):
        keys = ("time", "duration", "value", "confidence")
        about = {"annotator": {"name": who}, "data_source": source}
        data = [dict(zip(keys, row, strict=False)) for row in rows]
        return {"namespace": namespace, "annotation_metadata": about, "data": data}

    return json.dumps({"annotations": [entry(*annotation) for annotation in annotations]})


@pytest.fixture
def read(tmp_path):
    def read(task, text, **layout):
        (tmp_path / "a").write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_annotation(tmp_path / "a", task=task, layout=Layout(**layout))

    return read


def warnings_of(annotation):
    return [found.message for found in annotation.findings if found.severity == "warning"]


WITH_POSITIONS = [
    beat_rows("{t} {p}"),
    beat_rows("{t}\t{p}\t7"),
    beat_rows("{t}\t{t}\t{p}"),
    beat_rows('{t},"3.{p}"'),
    beat_rows("{p} {t}"),
    "5.5,1.75\n6.02,2\n6.55,2.333\n7.04,2.667\n7.5,3\n",
    "5.5 1 4\n6.02 2 1\n6.55 2 2\n7.04 2 3\n7.5 3 1\n",
    "1 4 5.5\n2 1 6.02\n2 2 6.55\n2 3 7.04\n3 1 7.5\n",
    "5.5 1 0\n6.02 1 1\n6.55 0 0\n7.04 1 0\n7.5 1 1\n",
    "5.5 6.02 4\n6.02 6.55 1\n6.55 7.04 2\n7.04 7.5 3\n7.5 8 1\n",
    "550\t602\t-1\n602\t655\t384\n655\t704\t48\n704\t750\t96\n750\t800\t384\n",
    beat_rows("{n},{t},{p}", ",time,position\n"),
    beat_rows("{n},{t},{p}", ",0,1\n"),
    beat_rows("{n}\t{t}\t{p}", "\ttime\tposition\n"),
    beat_rows("{p};{t}", "My song\n\nBeat;Time (s)\n"),
    beat_rows("{cs}0,{p}", "time_ms,beat\n"),
    beat_rows("{t} {p}", "# beat times in seconds\n"),
    beat_rows("{t} {p}", "Beat times\n"),
    "550\t550\t144\n602\t602\t384\n655\t655\t48\n704\t704\t96\n750\t750\t384\n",
    "5.5\t5.5\tb\n6.02\t6.02\tdb,3/4\n6.55\t6.55\tb\n7.04\t7.04\tb\n7.5\t7.5\tdb\n",
    jams(("chord", []), ("beat", [(t, 0, p) for t, p in zip(BEATS, PLACES, strict=True)])),
    jams(("beat_position", [(t, 0, {"position": p}) for t, p in zip(BEATS, PLACES, strict=True)])),
]


@pytest.mark.parametrize(
    "text",
    [
        *WITH_POSITIONS,
        beat_rows("{n},{t}", ",0\n"),
        beat_rows("{n} {t}"),
        beat_rows("{n},{t}", "Unnamed: 0,Zeit\n"),
        beat_rows("\t{t}"),
        '"time"\n' + "".join(f'"{n}" {t}\n' for n, t in enumerate(BEATS, 1)),
        " ".join(map(str, BEATS)),
        ",".join(map(str, BEATS)),
        json.dumps(BEATS, indent=1),
        beat_rows("{t}").replace(".", ","),
        beat_rows("{t}", "Größe\n").encode("cp1252"),
    ],
)
def test_beats(read, text):
    found = read("beat", text)
    assert found[0].tolist() == pytest.approx(BEATS)
    assert not warnings_of(found)


@pytest.mark.parametrize("text", [*WITH_POSITIONS, "6.02\n7.5\n"])
def test_downbeats(read, text):
    found = read("downbeat", text)
    assert found[0].tolist() == pytest.approx([6.02, 7.5])
    assert not warnings_of(found)


@pytest.mark.parametrize(
    "text",
    [
        "0\tintro\n8.5\tfirst verse\n20\tEnd",
        "0.0\tSilence\n0.0\tintro\n8.5\tfirst verse\n20\tEnd",
        "0 intro\n8.5 first verse\n20 end\n",
        "0\t0\tintro\n8.5\t8.5\tfirst verse\n20\t20\tend\n",
        "0\t8.5\tintro\n\\\t80.0\t900.0\n8.5\t20\tfirst verse\n",
        "0\t8.5\t\tintro\n8.5\t20\t\tfirst verse\n",
        "label\tstart\tduration\nintro\t0\t8.5\nfirst verse\t8.5\t11.5\n",
        "start,end,label,remark\n0,8.5,intro,quiet\n8.5,20,first verse,loud\n",
        "Start,Ende,Teil\n0,8.5,intro\n8.5,20,first verse\n",
        ",start,end,label,confidence\n0,0,8.5,intro,1\n1,8.5,20,first verse,0.5\n",
        jams(("segment_open", [(0, 8.5, "intro"), (8.5, 11.5, "first verse")])),
        jams(("segment_open", [(0, 8.501, "intro"), (8.5, 11.5, "first verse")])),
        jams(("segment_open", [(0, 8.499, "intro"), (8.5, 11.5, "first verse")])),
        "0\t1\t8.5\tintro\n8.5\t1\t11.5\tfirst verse\n",
        "0,8.5,8.5,intro\n8.5,20,11.5,first verse\n",
        "0\t8.5\tintro\n8.5\t20\tfirst verse\n20\t19.98\tsilence\n",
    ],
)
def test_segments(read, text):
    found = read("segment", text)
    assert (found[0].tolist(), found[1]) == SECTIONS
    assert not warnings_of(found)


@pytest.mark.parametrize(
    "text",
    [
        "0\t1.1000000000000003\tD:min(9,11)\n1.1\t3\tN\n\n",
        '0,1.1,"D:min(9,11)"\n1.1,3,N\n',
        "0,1.1,D:min(9,11)\n1.1,3,N\n",
        "0 1.1 D:min(9,11) 0.9\n1.1 3 N 0.4\n",
        '0,"D:min(9,11)"\n1.1,"N"\n3,"N"\n',
    ],
)
def test_chords(read, text):
    table, labels = read("chord", text)
    assert table.tolist() == [[0, 1.1], [1.1, 3]]
    assert labels == ["D:min(9,11)", "N"]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("0.0\t0.3\tSilence\n0.3\t70.0\tKey\tC#:minor\n70.0\t72.0\tSilence\n", "C# minor"),
        ("0\t30\tKey\tA\n30\t70\tKey\tD\n70\t90\tKey\tA\n", "A major"),
        ("0.0\t70.0\tKey\tE\n", "E major"),
        ("0.0 70.0 Key E:minor\n", "E minor"),
        ("0\t9\tKey\tD:mixolydian\n9\t10\tSilence\n", "D other"),
        ("c# minor\t1\tcould be dorian", "C# minor"),
        ("c# minor 2", "C# minor"),
        ("f / f# minor\t2\thalf way, or d major", "F minor"),
        ("a/a# minor/major\t1", "A minor"),
        ("a# major / d minor\t1", "Bb major"),
        ("E flat major", "Eb major"),
        ("tonic,mode\nG,minor\n", "G minor"),
        (",file,key\n0,song.wav,Gm\n", "G minor"),
        (jams(("key_mode", [(0, 5, "Eb:minor")])), "Eb minor"),
    ],
)
def test_keys(read, text, key):
    found = read("key", text)
    assert found == (key,)
    assert not warnings_of(found)


def test_the_longest_key_is_said_to_be_taken(read):
    found = read("key", "0\t30\tKey\tA\n30\t70\tKey\tD\n")
    assert "D major lasts longest (40 of 70 s)" in found.findings[0].message


@pytest.mark.parametrize(
    ("text", "tempi", "weight"),
    [
        ("63 126 0.25", [63, 126], 0.25),
        ("126 BPM", [126, 126], 1),
        ("126 nan 1", [126, 126], 1),
        ("nan,126,0", [126, 126], 1),
        (",tempo\n0,126\n", [126, 126], 1),
        ("tempo,confidence\n126,0.8\n", [126, 126], 1),
        ("t1,t2,salience\n63,126,0.25\n", [63, 126], 0.25),
        (jams(("tempo", [(0, 9, 63, 0.25), (0, 9, 126, 0.75)])), [63, 126], 0.25),
    ],
)
def test_tempi(read, text, tempi, weight):
    found = read("tempo", text)
    assert (found[0].tolist(), found[1]) == (tempi, weight)


@pytest.mark.parametrize(
    "text",
    [
        "0\t0\n0.01\t440\n",
        "time,confidence,frequency\n0,0.1,\n0.01,0.9,440\n",
        "time,midi\n0,0\n0.01,69\n",
        jams(("pitch_contour", [(0, 0, {"frequency": 0}), (0.01, 0, {"frequency": 440})])),
    ],
)
def test_melodies(read, text):
    assert [column.tolist() for column in read("melody", text)] == [[0, 0.01], [0, 440]]


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
def test_multipitch_after_a_long_silence_with_padding(read, separator):
    text = "".join(f"{n / 100}\n" for n in range(500)) + separator.join(["5", "0", "110", "165.5"])
    times, pitches = read("multipitch", text)
    assert len(times) == 501
    assert [frame.tolist() for frame in pitches[-2:]] == [[], [110, 165.5]]


def test_the_strings_of_a_guitar_are_joined_on_one_grid(read):
    def string(name, frames, hz):
        return "pitch_contour", [(n / 100, 0, {"frequency": hz}) for n in frames], "", name

    _, pitches = read("multipitch", jams(string("0", [0, 1, 4], 82), string("1", [1, 2], 110)))
    assert [frame.tolist() for frame in pitches] == [[82], [82, 110], [110], [], [82], []]


@pytest.mark.parametrize(
    ("select", "label"),
    [
        ("", "verse"),
        ("2", "chorus"),
        ("ben", "chorus"),
        ("annotator=Ann,segment_salami_upper", "A"),
    ],
)
def test_choosing_among_annotations(read, select, label):
    text = jams(
        ("segment_salami_upper", [(0, 9, "A")], "Ann"),
        ("segment_salami_function", [(0, 9, "verse")], "Ann"),
        ("segment_salami_function", [(0, 9, "chorus")], "Ben"),
    )
    found = read("segment", text, select=select)
    assert found[1] == [label]
    assert any("select chooses" in notice.message for notice in found.findings) == (not select)


@pytest.mark.parametrize(
    ("task", "text", "advice", "layout", "first"),
    [
        (
            "beat",
            beat_rows("{cs}"),
            "time_unit to their unit or rate, such as cs",
            {"time_unit": "cs"},
            5.5,
        ),
        ("onset", beat_rows("{cs}0"), "such as ms", {"time_unit": "1000Hz"}, 5.5),
        (
            "segment",
            '0\t900\t"intro"\n900\t2800\t"chorus"\t(+2)\n',
            "such as cs",
            {"time_unit": "cs"},
            [0, 9],
        ),
        ("melody", beat_rows("0.0{n} 60"), "columns=time,midi", {"columns": "time,midi"}, 0),
    ],
)
def test_implausible_numbers_name_the_option_that_mends_them(
    read, task, text, advice, layout, first
):
    assert advice in warnings_of(read(task, text))[0]
    mended = read(task, text, **layout)
    assert mended[0][0].tolist() == first
    assert not warnings_of(mended)


@pytest.mark.parametrize(
    ("task", "text", "message"),
    [
        ("beat", "#REF!\n" + beat_rows("{t}"), "line 1: expected a time"),
        ("beat", beat_rows("{t}") + "#N/A\n", "line 6: expected a time"),
        ("beat", "\t3\n" + beat_rows("{t}\t{p}"), "line 1: expected a time"),
        ("beat", beat_rows("{t}\t{p}") + "\t3\n", "line 6: expected a time"),
        ("beat", ",time\n0,\n1,6.5\n2,7\n", "line 2"),
        ("beat", "time_samples\n44100\n", "time_unit to their rate"),
        ("downbeat", beat_rows("{t} 0.9"), "position in its bar"),
        ("segment", "n/a\t6\tintro\n6\t15\tsecond verse\n", "line 1: expected start"),
        ("chord", ",1.5,C\n1.5,3,G\n", "line 1: expected start"),
        ("chord", "about 0,1.5,C\n1.5,3,G\n", "line 1: expected start"),
        ("chord", "0 3 C\n3 1 G\n", "line 2: .*columns=start,duration,label"),
        (
            "chord",
            "0 2 C\n2 4 G\n4 6 F\n6 1 C\n",
            "line 4: expected start, a later end and a label$",
        ),
        ("segment", "0\t1\t85.3\tOpening\n", "start,-,duration,label.* or as .*start,end,label"),
        ("downbeat", beat_rows("{t} 0.9 {p}"), r"found \[.*\]; if column 3 [^;]*=time,-,position$"),
        ("key", "-\t0\tg minor", "names no key"),
        ("key", "?\t0\tperhaps g minor, c minor", "names no key"),
        ("key", "hard to say, g minor, c minor", "both G minor and C minor"),
        ("melody", "0 220\n0.01\n0.02 220\n", "line 2: expected time and Hz"),
        ("beat", jams(("chord", [])), "no annotation for beat; its namespaces are: chord"),
        ("beat", '{"beats": [1]}', "not JAMS"),
    ],
)
def test_no_row_is_lost_or_shifted_in_silence(read, task, text, message):
    with pytest.raises(InputError, match=message):
        read(task, text)


@pytest.mark.parametrize("title", ["start,end,label", "Take 2,,", "Chords, 2024"])
def test_titles_and_headers_are_passed_over(read, title):
    assert read("chord", f"{title}\n1.5,3.25,A:min\n3.25,4.5,G:7\n")[1] == ["A:min", "G:7"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (Layout(time_unit="minutes"), 'time_unit must be .* found "minutes"'),
        (Layout(columns="time,pich"), 'did you mean "pitch"'),
    ],
)
def test_a_meaningless_option_is_refused(layout, message):
    with pytest.raises(UsageError, match=message):
        layout.check()


def test_any_order_of_headed_columns_reads_alike(read):
    generator = random.Random(0)
    for _ in range(100):
        edges = np.cumsum([generator.randint(1, 900) / 100 for _ in range(4)]).tolist()
        columns = {
            "start": edges[:-1],
            "end": edges[1:],
            "label": ["a b", "c", "7"],
            "track": [3] * 3,
        }
        names, mark = generator.sample(list(columns), 4), generator.choice(",;\t|")
        rows = [names, *zip(*(columns[name] for name in names), strict=True)]
        table, labels = read("segment", "\n".join(mark.join(map(str, row)) for row in rows))
        assert table.T.tolist() == [edges[:-1], edges[1:]]
        assert labels == columns["label"]


def test_starts_and_lengths_are_read_where_nothing_else_fits(read):
    found = read("chord", "0 2 C\n2 2 G\n4 1 F\n")
    assert found[0].tolist() == [[0, 2], [2, 4], [4, 5]]
    assert "start,duration,label" in found.findings[0].message


@pytest.mark.parametrize("second", ["beat", "beat_position"])
def test_an_estimate_among_several_annotations_must_be_chosen(read, second):
    text = jams(("beat", [(1, 0, 1)], "Ann"), (second, [(2, 0, 1)], "tracker"))
    with pytest.raises(InputError, match=r"0 \(beat, Ann\); 1 \(.*, tracker\); choose"):
        read("beat", text, must_select=True)
    assert read("beat", text, must_select=True, select="tracker")[0].tolist() == [2]


def test_the_usual_order_is_never_taken_for_another_layout(read):
    generator = np.random.default_rng(0)
    for _ in range(300):
        count, digits = generator.integers(1, 9), generator.integers(0, 3)
        steps = generator.choice([1, 2, 4], count + 1) + generator.random(count + 1).round(digits)
        edges = (np.cumsum(steps) - steps[0]).round(2).tolist()
        labels = generator.choice([["a", "b"], ["1", "2"]][generator.integers(2)], count).tolist()
        rows = zip(edges[:-1], edges[1:], labels, strict=True)
        table, found = read("segment", "".join(f"{a}\t{b}\t{label}\n" for a, b, label in rows))
        assert (table.T.tolist(), found) == ([edges[:-1], edges[1:]], labels)


@pytest.mark.parametrize("task", ["beat", "downbeat", "melody", "multipitch", "segment"])
def test_a_long_grid_of_numbers_reads_as_it_does_under_a_comment(read, task):
    def outcome(text):
        try:
            return [np.hstack(part).tolist() for part in read(task, text)]
        except InputError as error:
            return error.cause

    generator = random.Random(0)
    forms = ["{t}", "{t} {p}", "{n} {t}", "{t} {u} {p}", "{t} {p}00.5", "{p} {t}", "{t} 1e2 -3"]
    for form, separator in itertools.product(forms, [" ", "\t", ",", ", ", "  ", " \t"]):
        times = np.cumsum([generator.uniform(0.3, 0.7) for _ in range(31)]).round(3).tolist()
        rows = [form.format(n=n, t=times[n], u=times[n + 1], p=n % 4 + 1) for n in range(30)]
        text = "\n".join(rows).replace(" ", separator)
        assert outcome(text) == outcome(f"# made by a test\n{text}")


@pytest.mark.parametrize("last", [(2.5, 4.25, 6), (2.5, 1.75, 1.75)])
def test_a_label_may_stand_before_its_end_or_its_length(read, last):
    table, labels = read("chord", "0 C {}\n2.5 A:min {}\n4.25 F {}\n".format(*last))
    assert (table.tolist(), labels) == ([[0, 2.5], [2.5, 4.25], [4.25, 6]], ["C", "A:min", "F"])


def test_a_confidence_after_a_label_is_no_length(read):
    assert read("chord", "0 C 0.9\n1 F 0.95\n2 N 0.9\n")[0].tolist() == [[0, 1], [1, 2]]


@pytest.mark.parametrize(
    ("form", "remedy"), [("{cs}000", "such as 44100Hz"), ("0:0{t}", "number of seconds")]
)
def test_times_that_are_not_in_seconds_get_the_remedy_that_fits(read, form, remedy):
    with pytest.raises(InputError, match=remedy):
        read("beat", beat_rows(form))


@pytest.mark.parametrize(
    "text",
    ["Song, The.wav;F# minor;0,8", "a.wav|F#m|0.9", "a.wav,F#,minor;sure", "F#m, or C major"],
)
def test_a_key_is_found_whatever_separates_the_cells(read, text):
    assert read("key", text)[0] == "F# minor"


def test_a_first_row_that_has_lost_its_time_is_not_called_a_title(read):
    with pytest.raises(InputError, match='"start" must be a number, found "n/a"'):
        read("chord", "start,end,chord\nn/a,2.5,C\n2.5,4,F\n")
