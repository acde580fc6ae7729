import struct

import numpy as np
import pytest

from music_eval.core.errors import InputError
from music_eval.kinds.notes.readers.notes import open_notes

ON, OFF, PEDAL = 0x90, 0x80, 0xB0


def track(*events):
    """Events are (second at 120 bpm and 100 ticks a quarter, bytes…)."""
    body, now = b"", 0
    for second, *content in events:
        delta, now = round(200 * second) - now, round(200 * second)
        body += bytes([0x80 | delta >> 7, delta & 0x7F, *content])
    return b"MTrk" + struct.pack(">I", len(body) + 4) + body + b"\0\xff\x2f\0"


def midi(*tracks, division=100):
    return b"MThd" + struct.pack(">IHHH", 6, 1, len(tracks), division) + b"".join(tracks)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "notes"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_notes(path, **options)

    return read


def spans(notes):
    return notes.in_order().table()[:, :2].tolist()


def test_overlap_rules(read):
    content = midi(track((0, ON, 60, 9), (0.5, 60, 9), (1, 60, 0), (1.5, OFF, 60, 0)))
    assert spans(read(content)) == [[0, 1], [0.5, 1.5]]
    assert spans(read(content, overlap="close_all")) == [[0, 1], [0.5, 1]]


@pytest.mark.parametrize(
    ("events", "expected", "dropped"),
    [
        (
            [(0, ON, 60, 9), (0, OFF, 60, 0), (1, ON, 60, 9), (1.5, OFF, 60, 0)],
            [[1, 1.5]],
            {"no_duration": 1},
        ),
        (
            [(0, OFF, 60, 0), (0, ON, 60, 9), (1, ON, 60, 9), (1.5, OFF, 60, 0)],
            [[0, 1.5]],
            {"stray_note_off": 1, "never_closed": 1},
        ),
        ([(0, ON | 9, 36, 9), (1, OFF | 9, 36, 0)], [], {"drums": 1}),
        ([(0, 0xF0, 2, 1, 0xF7), (0, 0xC0, 5), (0, ON, 60, 9), (1, OFF, 60, 0)], [[0, 1]], {}),
    ],
)
def test_odd_events_are_counted(read, events, expected, dropped):
    notes = read(midi(track(*events)))
    assert (spans(notes), notes.dropped) == (expected, dropped)


def test_a_tempo_on_any_track_counts(read):
    slow = track((1, 0xFF, 0x51, 3, *(1_000_000).to_bytes(3, "big")))
    assert spans(read(midi(track((0, ON, 60, 9), (2, OFF, 60, 0)), slow))) == [[0, 3]]


def test_the_pedal_holds_a_note_until_it_lifts_or_the_key_is_struck(read):
    notes = [(0, ON, 60, 9), (0.5, OFF, 60, 0), (1, ON, 60, 9), (1.5, OFF, 60, 0)]
    down, up = (0, PEDAL, 64, 127), (3, PEDAL, 64, 0)
    for content in (midi(track(down, *notes, up)), midi(track(*notes), track(down, up))):
        assert spans(read(content, pedal=True)) == [[0, 1], [1, 3]]
        assert spans(read(content)) == [[0, 0.5], [1, 1.5]]


def test_bends_and_smpte_are_told(read):
    assert read(midi(track((0, 0xE0, 0, 70)))).doubts[0][0] == "pitch_bends_ignored"
    with pytest.raises(InputError, match="SMPTE"):
        read(midi(track(), division=0xE728))


def test_every_cut_names_its_byte(read):
    content = midi(track((0, ON, 60, 9), (1, OFF, 60, 0)))
    for size in range(4, len(content)):
        with pytest.raises(InputError, match=f"ends at byte {size},"):
            read(content[:size])


def test_real_files_read_as_in_pretty_midi(data):
    peer = pytest.importorskip("pretty_midi")
    paths = sorted((data / "transcription" / "stages5").glob("*_raw.mid"))
    assert len(paths) == 5
    for path in paths:
        theirs = [
            (n.start, n.end, n.pitch, n.velocity)
            for i in peer.PrettyMIDI(str(path)).instruments
            for n in i.notes
        ]
        ours = open_notes(path, overlap="close_all").in_order().table()
        np.testing.assert_allclose(ours, open_notes(theirs).in_order().table(), atol=1e-9)


@pytest.mark.parametrize(
    "text",
    [
        "onset,offset,onpitch\r\n0.5,1.25,69\r\n",
        "\ufeffMy tune;;\n\nStart;End;Pitch\n;;\n0,5;1,25;69\n",
        "Note\tStart (s)\tDuration\nA4\t0.5\t0.75\n",
        '"start_time_s","end_time_s","pitch_midi"\n"0,5","1,25","69"\n',
        "onset,offset,frequency\n0.5,1.25,440\n",
        "# onset, offset, pitch\n0.5 1.25 440\n",
        "0,5\t1,25\t440,0",
        "0.5,1.25,440\n",
        "onset offset pitch\n5e-1  1.25  440\n".encode("utf-16"),
    ],
)
def test_text_as_people_save_it(read, text):
    assert read(text).table()[:, :3].tolist() == [[0.5, 1.25, 69]]


def test_bad_rows_are_dropped_by_reason(read):
    notes = read("onset,offset,pitch\n0,1,60\n0,2,60\n-1,1,60\n2,2,60\n3,NaN,60\n4,5,\n")
    assert len(notes) == 1
    assert notes.dropped == {"duplicate": 1, "negative_time": 1, "no_duration": 1, "non_finite": 2}


def test_midi_numbers_given_as_hz_draw_a_warning(read):
    assert read("0 1 60\n1 2 62\n").doubts[0][0] == "midi_numbers_as_hz"
    assert not read("0 1 60\n1 2 62\n", pitch_unit="midi").doubts


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onset,offset,pitch\n0,1,loud\n", 'line 2: "pitch" must be a number'),
        ("a,b,cc\n0,1,2\n", "no header row"),
        ("0 1 440\n1 2\n", "line 2: expected onset"),
    ],
)
def test_errors_name_the_place(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
