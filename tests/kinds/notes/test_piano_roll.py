import numpy as np

from music_eval import open_notes
from music_eval.kinds.notes.matching import Matcher
from music_eval.kinds.notes.piano_roll import piano_roll


def test_a_long_piece_shows_every_miss_on_top_of_the_false_alarms():
    onsets = np.arange(9000) / 10
    notes = np.column_stack([onsets, onsets + 0.08, 40 + np.arange(9000) % 30])
    wrong = notes + np.outer(onsets >= 700, [0, 0, 0.8])
    truth, guess = open_notes(notes), open_notes(wrong)
    matcher = Matcher(truth, guess)
    pairs = matcher.best(matcher.candidates())
    hits, _, false_alarms, misses = piano_roll(truth, guess, pairs, pairs).spans
    assert misses.name == "missed"
    assert misses.start.tolist() == onsets[7000:].tolist()
    assert len(false_alarms.start) == 2000
    assert hits.name == f"hit ({len(hits.start):,} of 7,000)"
    assert (hits.start[0], hits.start[-1]) == (0, 699.9)
