import pytest

from music_eval import InputError, open_notes
from tests.kinds.annotations.test_readers import jams, warnings_of

NOTES = [[0.25, 1, 45], [1, 1.5, 57], [2, 3.5, 69]]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "a").write_text(text)
        return open_notes(tmp_path / "a", **options)

    return read


def rows(form, head=""):
    return head + "".join(
        form.format(
            on=on,
            off=off,
            dur=off - on,
            midi=midi,
            hz=110 << n,
            n=n,
            name=f"A{n + 2}",
            on_n=round(44_100 * on),
            off_n=round(44_100 * off),
        )
        + "\n"
        for n, (on, off, midi) in enumerate(NOTES)
    )


@pytest.mark.parametrize(
    "text",
    [
        rows("{on}\t{off}\t{midi}.0\t64", "# onset,offset,note,velocity\n"),
        rows("{on}\t{off}\t{midi}", "OnsetTime\tOffsetTime\tMidiPitch\n"),
        rows(
            "{on},{off},{midi},64,1,0,{n}",
            "start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\n",
        ),
        rows(
            "{on_n},{off_n},41,{midi},0,1,Half",
            "start_time,end_time,instrument,note,start_beat,end_beat,note_value\n",
        ),
        rows(
            "{n},{on_n},{off_n},41,{midi},0,1,Half",
            ",start_time,end_time,instrument,note,start_beat,end_beat,note_value\n",
        ),
        rows("{hz} {dur} {on}", "frequency (Hz) duration (s) onset (s)\n"),
        rows("#{n},{on},{off},{midi}", "name,onset,offset,pitch\n"),
        rows('{on},{off},{midi},"two\nlines"', "onset,offset,pitch,comment\n"),
        rows("{n},{on},{off},{hz}", ",0,1,2\n"),
        rows("{on},{off},{name}"),
        rows("{on},{hz},{dur}"),
        rows("{on},{hz},{dur},0.4,{name}"),
        rows("{on},{dur},{hz}"),
        rows("{on},{hz},{dur},0.4,{name}", "TIME,VALUE,DURATION,LEVEL,LABEL\n"),
        rows("{on},{midi},{dur},0.4,{name}", "TIME,VALUE,DURATION,LEVEL,LABEL\n"),
        rows("{on}\t\t{off}\t\t{hz}"),
        jams(*(("note_midi", [(on, off - on, midi)], "", str(midi)) for on, off, midi in NOTES)),
    ],
)
def test_layouts_of_the_field(read, text):
    notes = read(text)
    assert notes.table()[:, :3].tolist() == NOTES
    assert not warnings_of(notes)
    assert not notes.doubts


def test_implausible_times_name_the_option_that_mends_them(read):
    text = rows("{on_n},{off_n},{midi}", "start,end,note\n")
    assert "44100Hz" in warnings_of(read(text))[0]
    assert read(text, time_unit="44.1kHz").table()[:, :3].tolist() == NOTES


def test_swapped_times_are_not_taken_for_lengths(read):
    swapped = read("".join(f"{n + 0.5},{n},220\n" for n in range(1, 20)))
    assert "end before they start" in warnings_of(swapped)[0]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("X:1\nT:Reel 2\nM:4/4\nL:1/8\nK:D\nA2 FA d2 fd|\n", "ABC"),
        ('<?xml version="1.0"?>\n<score-partwise version="4.0">', "MusicXML"),
        ("!!!COM: Anon\n**kern\n4c\n*-\n", "Humdrum"),
    ],
)
def test_notation_is_refused_by_its_name(read, text, name):
    with pytest.raises(InputError, match=f"is {name} notation"):
        read(text)


def test_too_many_notes_in_jams_are_refused_before_parsing(read, monkeypatch):
    monkeypatch.setattr("music_eval.core.limits.NOTES", 2)
    cut = jams(("note_midi", [(n, 1, 60) for n in range(3)]))[:-5]
    with pytest.raises(InputError, match="more than 2 observations"):
        read(cut)


def test_an_empty_cell_between_tabs_shifts_nothing(read):
    with pytest.raises(InputError, match="line 2: expected onset"):
        read("0\t1\t220\t90\n1\t\t440\t90\n")


def test_musicnet_counts_programs_from_1_and_a_unison_is_no_duplicate(read):
    head = "start_time,end_time,instrument,note,start_beat,end_beat,note_value\n"
    assert read(head + "0,9000,41,60,0,1,x\n0,9000,43,60,0,1,x\n").program.tolist() == [40, 42]


def test_a_first_row_without_its_onset_is_counted_like_any_other(read):
    assert read("onset,offset,pitch\nn/a,1,60\n1,2,62\n").dropped == {"non_finite": 1}
