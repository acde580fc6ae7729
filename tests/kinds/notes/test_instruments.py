import os
from pathlib import Path

import numpy as np
import pytest

from music_eval import evaluate, make_case, score_transcription
from music_eval.kinds.notes.probes import RowOrder
from tests.evidence import codes, measured, result_of
from tests.kinds.notes.test_readers import OFF, ON, midi, track

OPENMSX = Path(os.environ.get("MUSIC_EVAL_OPENMSX", "/usr/share/games/openttd/baseset/openmsx"))
STEP = {"flat": 128, "midi_class": 8, "full": 1}


def damaged(notes, generator):
    """Rows are (onset, offset, pitch, velocity, program, is drum)."""
    guess = notes[generator.random(len(notes)) > 0.1].copy()
    guess[:, :2] += generator.uniform(0, 0.07, (len(guess), 1))
    guess[:, 1] += generator.exponential(0.03, len(guess))
    guess[:, 2] += generator.random(len(guess)) < 0.05
    guess[:, 4] = (guess[:, 4] + generator.choice([0, 0, 0, 1, 8], len(guess))) % 128
    return guess


def peer_f1(truth, guess, step):
    transcription = pytest.importorskip("mir_eval").transcription
    groups = [np.where(side[:, 5] > 0, -1, side[:, 4] // step) for side in (truth, guess)]
    matched = 0
    for group in set(groups[0]) & set(groups[1]):
        own = [side[labels == group] for side, labels in zip((truth, guess), groups, strict=True)]
        arguments = [x for side in own for x in (side[:, :2], 440 * 2 ** ((side[:, 2] - 69) / 12))]
        matched += len(
            transcription.match_notes(*arguments, offset_ratio=None if group < 0 else 0.2)
        )
    return 2 * matched / (len(truth) + len(guess))


def peer_frame_f1(truth, guess):
    pretty_midi = pytest.importorskip("pretty_midi")
    rolls = []
    for side, floor in ((truth, 30), (guess, 0)):
        player = pretty_midi.Instrument(0)
        for on, off, pitch, velocity, *_ in side[side[:, 5] == 0]:
            end = on + 0.05 if off - on < 0.05 else off
            player.notes.append(pretty_midi.Note(int(velocity), int(pitch), on, end))
        rolls.append(player.get_piano_roll(62.5) > floor)
    shared = min(roll.shape[1] for roll in rolls)
    return 2 * (rolls[0][:, :shared] & rolls[1][:, :shared]).sum() / sum(r.sum() for r in rolls)


def check_against_peers(truth, guess, reference=None):
    found = measured(
        "transcription", {"overlap": "close_all"}, reference_notes=reference or truth, notes=guess
    )
    for name, step in STEP.items():
        assert found[f"instruments.{name}.f1"] == pytest.approx(peer_f1(truth, guess, step))
    # A file's times differ from the peer's by rounding, which can move a note by a frame.
    slack = 2e-3 if reference else 1e-12
    assert found["instruments.frame.f1"] == pytest.approx(peer_frame_f1(truth, guess), abs=slack)


@pytest.mark.parametrize("seed", range(5))
def test_random_bands_score_as_in_mir_eval_and_pretty_midi(seed):
    generator = np.random.default_rng(seed)
    onsets = generator.uniform(0, 5, 200)
    columns = [onsets, onsets + generator.uniform(0.01, 0.5, 200), generator.integers(36, 42, 200)]
    columns += [generator.integers(1, 60, 200), generator.choice([0, 7, 8, 33], 200)]
    truth = np.column_stack([*columns, generator.random(200) < 0.3])
    check_against_peers(truth, damaged(truth, generator))


def check_real_file(path):
    rows = [
        (note.start, note.end, note.pitch, note.velocity, player.program, player.is_drum)
        for player in pytest.importorskip("pretty_midi").PrettyMIDI(str(path)).instruments
        for note in player.notes
    ]
    truth = np.array(rows, float)
    check_against_peers(truth, damaged(truth, np.random.default_rng(0)), path)


@pytest.mark.parametrize("name", ["coconut_run2", "wood_whistles"])
def test_real_midi_files_score_as_in_the_peers(name):
    if not OPENMSX.is_dir():
        pytest.skip("data folder absent: install openttd-openmsx, or set MUSIC_EVAL_OPENMSX")
    check_real_file(OPENMSX / f"{name}.mid")


def hits(*pairs):
    return [(time, time + 0.1, key, 90, 0, 1) for time, key in pairs]


def test_drums_match_by_class_and_onset():
    truth = hits((0, 36), (1, 38), (2, 42), (3, 45), (4, 49), (5, 56))
    guess = hits((0.05, 35), (1.06, 38), (2, 46), (2.5, 44), (3, 50), (5, 56))
    found = measured("transcription", reference_notes=truth, notes=guess)
    by_class = {
        path.split(".")[2]: f1
        for path, f1 in found.items()
        if path.startswith("drums.five") and path.count(".") == 3
    }
    assert by_class == {"kick": 1, "snare": 0, "hi_hat": 2 / 3, "toms": 1, "cymbals": 0}
    assert found["drums.three_classes.f1"] == 4 / 7
    assert found["drums.five_classes.f1"] == 6 / 10
    assert found["instruments.full.drums.f1"] == 2 / 12


def test_a_file_of_drums_alone_is_perfect_against_itself(tmp_path):
    (tmp_path / "d.mid").write_bytes(midi(track((0, ON | 9, 36, 90), (0.1, OFF | 9, 36, 0))))
    (tmp_path / "e.mid").write_bytes((tmp_path / "d.mid").read_bytes())
    result = result_of(
        "transcription", reference_notes=tmp_path / "d.mid", notes=tmp_path / "e.mid"
    )
    found = result["metrics"]["transcription"]
    assert found["onset_only"]["f1"] == found["drums"]["three_classes"]["kick"]["f1"] == 1
    assert not codes(result)


def test_a_program_may_be_set_on_another_track(tmp_path):
    notes = track((1, ON | 2, 40, 90), (2, OFF | 2, 40, 0))
    (tmp_path / "b.mid").write_bytes(midi(track((0, 0xC2, 33)), notes))
    found = measured(
        "transcription", reference_notes=tmp_path / "b.mid", notes=[(1, 2, 40, 90, 34)]
    )
    assert found["instruments.midi_class.bass.f1"] == 1
    assert found["instruments.full.program_33.f1"] == 0


def test_an_estimate_without_programs_cannot_pass_a_gate_on_them():
    report = score_transcription(
        [(0, 1, 60, 90, 0)], [(0, 1, 60)], gates="transcription.instruments.full.f1>=0"
    )
    assert not report.passed
    assert report.measures["transcription.instruments.flat.f1"]["mean"] == 1


def test_a_missing_estimate_lowers_the_table_of_instruments():
    piece = [(0, 1, 60, 90, 0)]
    report = score_transcription({"a": piece, "b": piece}, {"model": {"a": piece}})
    table = next(s for s in report.sections if s.title == "Instruments and drums").blocks[0]
    assert table.rows[2] == ["Multi-instrument, full", 0.5]


def test_shuffled_rows_keep_their_instruments_drums_and_unisons(tmp_path):
    def hit(second, channel, key):
        return [(second, ON | channel, key, 90), (second + 0.25, OFF | channel, key, 0)]

    bass = track((0, 0xC1, 33), *hit(0, 1, 40), *hit(1, 1, 43))
    drums = track(*hit(0, 9, 36), *hit(1, 9, 38))
    (path := tmp_path / "band.mid").write_bytes(midi(bass, drums, *[track(*hit(0, 0, 60))] * 2))
    probe = RowOrder()
    notes = probe.load(make_case({"id": "a", "notes": path}), {})
    saved = probe.save(probe.damage(notes, 1, np.random.default_rng(0)), tmp_path / "shuffled")
    (result,) = evaluate([{"id": "a", **saved, "reference_notes": path}], cache=False).results
    found = result["metrics"]["transcription"]
    assert (found["n_est"], found["instruments"]["full"]["f1"]) == (4, 1)
    assert found["drums"]["three_classes"]["f1"] == 1
