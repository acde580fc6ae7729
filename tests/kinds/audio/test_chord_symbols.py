"""Chord symbols against their notes as a musician spells them, and against mir_eval."""

import itertools

import numpy as np
import pytest

from music_eval import InputError
from music_eval.kinds.audio.requests.chord_symbols import parse_chord, split_progression

NAMES = ["C", "Db", "D", "Eb", "E", "F", "Gb", "G", "Ab", "A", "Bb", "B"]
SPELT = {
    "C CM Cmaj CMajor C:maj": "C E G",
    "Am Amin Ami A- Aminor A:min": "A C E",
    "F#m7b5 F♯ø F#ø7 F#m7(b5) F#-7♭5 F#m7-5 F#:hdim7": "Gb A C E",
    "B♭maj7 BbM7 BbΔ Bb△7 Bbma7 BbMaj7 Bb^7": "Bb D F A",
    "C/G C:maj/5": "G C E",
    "C/B": "B C E G",
    "Cdim C° Co": "C Eb Gb",
    "Cdim7 C°7": "C Eb Gb A",
    "Caug C+ C(#5) C+5": "C E Ab",
    "C7#5 C+7 C7+ Caug7 C7aug": "C E Ab Bb",
    "Csus Csus4 C4": "C F G",
    "Csus2": "C D G",
    "C7sus4 C7sus Csus7": "C F G Bb",
    "C5 C(no3)": "C G",
    "C6/9 C69 C6add9": "C E G A D",
    "Cadd9 C2 C(add9) C(9)": "C E G D",
    "Cmadd9 Cm(add9)": "C Eb G D",
    "CmMaj7 Cm(maj7) CmM7 C-Δ7 C:minmaj7": "C Eb G B",
    "G7(b9,#11) G7b9#11": "G B D F Ab Db",
    "C9 C7/9 C7(9)": "C E G Bb D",
    "C13": "C E G Bb D A",
    "C7alt": "C E Bb",
    "Cb": "B Eb Gb",
}


@pytest.mark.parametrize(("symbols", "spelt"), SPELT.items())
def test_symbols_have_their_notes_with_the_bass_first(symbols, spelt):
    notes = [NAMES.index(name) for name in spelt.split()]
    for symbol in symbols.split():
        chord = parse_chord(symbol)
        assert (chord.bass, chord.notes) == (notes[0], set(notes)), symbol


def test_hartes_syntax_agrees_with_mir_eval():
    chords = pytest.importorskip("mir_eval.chord")
    kinds = "maj min dim aug maj7 min7 7 dim7 hdim7 minmaj7 maj6 min6 9 maj9 min9 sus2 sus4 5 1"
    kinds += " (1,b3,5) maj(9) 7(b9,#11) min(*5) maj(*1) sus4(b7) min11"
    for root, kind, bass in itertools.product(["C", "F#", "Bbb"], kinds.split(), ["", "/5", "/b7"]):
        label = f"{root}:{kind}{bass}"
        tonic, held, under = chords.encode(label, reduce_extended_chords=True)
        chord = parse_chord(label)
        assert chord.notes == set((np.flatnonzero(held) + tonic) % 12), label
        assert chord.bass == (tonic + under) % 12, label


@pytest.mark.parametrize("symbol", ["N.C.", "NC", "n.c.", "N", "X"])
def test_no_chord(symbol):
    assert not parse_chord(symbol).notes


@pytest.mark.parametrize(
    "symbol", ["H7", "Cmajj7", "C/", "C/H", "C:", "C8", "Bridge", "C(b9", "vi"]
)
def test_an_unreadable_symbol_is_named(symbol):
    with pytest.raises(InputError, match="unreadable chord") as raised:
        parse_chord(symbol)
    assert f'"{symbol}"' in str(raised.value)


@pytest.mark.parametrize(
    "text",
    ["|: Am | F % | C / / G :|", "Am, F, C, G", "Am-F-C-G", "Am - F → C -> G", "Am|F\nC|G||"],
)
def test_what_stands_between_chords_is_dropped(text):
    assert split_progression(text) == ["Am", "F", "C", "G"]


def test_a_dash_or_a_comma_within_a_symbol_stays():
    assert split_progression("D-7 G7(b9,13), C- N.C.") == ["D-7", "G7(b9,13)", "C-", "N.C."]


@pytest.mark.parametrize(
    ("text", "played"),
    [
        ("|: Am F :| C G", "Am F Am F C G"),
        ("E |: Am F :| x3 C", "E Am F Am F Am F C"),
        ("𝄆 Am 𝄇𝄆 F C 𝄇 G ‖", "Am Am F C F C G"),
        ("|: Am F :|: C :| G", "Am F Am F C C G"),
        ("Am F (x2)\nC G 3x\nE", "Am F Am F C G C G C G E"),
        ("Am F C G x4", "Am F C G"),
        ("[Verse 1]\n[Am] [F]\nChorus: C/// G.", "Am F C G"),
        ("A minor, F major, B♭ maj7", "Aminor Fmajor Bbmaj7"),
        ("Am (F C(add9)) (N.C.) G7(b9, #11)", "Am F C(add9) N.C. G7(b9,#11)"),
    ],
)
def test_a_sheet_is_read_as_it_is_played(text, played):
    assert split_progression(text) == played.split()


@pytest.mark.parametrize(
    ("typed", "harte"),
    [("Cm/maj7", "C:minmaj7"), ("C7M", "C:maj7"), ("Comit3", "C:5"), ("B♮m", "B:min")],
)
def test_rarer_spellings(typed, harte):
    assert parse_chord(typed) == parse_chord(harte)
