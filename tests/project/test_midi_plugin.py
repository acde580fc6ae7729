"""The example plugin brings a whole kind of case, with no change to the package."""

import json
import math
import os
from pathlib import Path

import mido
import pytest

from tests.conftest import ROOT
from tests.plugins import install

OPENMSX = Path("/usr/share/games/openttd/baseset/openmsx")


def write_midi(path, bars, beats=4):
    """Each bar is one long note, or a rest for None."""
    track, rest = [mido.MetaMessage("time_signature", numerator=beats)], 0
    for pitch in bars:
        if pitch is None:
            rest += 480 * beats
        else:
            track.append(mido.Message("note_on", note=pitch, time=rest))
            track.append(mido.Message("note_off", note=pitch, time=480 * beats))
            rest = 0
    path.parent.mkdir(exist_ok=True)
    mido.MidiFile(tracks=[mido.MidiTrack(track)]).save(path)


@pytest.fixture
def run(cli, tmp_path):
    env = install(tmp_path, "[music_eval.kinds]\nmidi = music_eval_midi:Midi", "music_eval_midi")
    env["PYTHONPATH"] += os.pathsep + str(ROOT / "examples/midi-plugin")
    write_midi(tmp_path / "good/a.mid", [60, 62, None, 64, 67], beats=3)
    write_midi(tmp_path / "bad/a.mid", range(60, 72))
    return lambda *words: cli(*words, env=env)


def measured(folder):
    return [
        r["metrics"]["midi"] for r in json.loads((folder / "report.json").read_text())["results"]
    ]


def test_evaluate_finds_its_files_and_shows_its_table(run, tmp_path):
    done = run("evaluate", "good", "bad", "--output", "out")
    assert "Pitch-class entropy" in done.stdout
    assert "Generated MIDI" in (tmp_path / "out/report.md").read_text()
    assert [list(values.values()) for values in measured(tmp_path / "out")] == [
        pytest.approx([1 / 5, 2, 1]),
        pytest.approx([0, math.log2(12), 7 / 12]),
    ]


def test_its_command_is_listed_reads_the_project_file_and_gates_each_system(run, tmp_path):
    assert "score-midi" in run("--help").stdout
    assert "midi" in run("list-metrics").stdout.split()
    assert run("score-midi", "good", "bad").returncode == 0
    gate = "mean(midi.scale_consistency)>=0.7"
    (tmp_path / "music-eval.toml").write_text(f'[score-midi]\ngate = ["{gate}"]')
    assert [run("score-midi", "good", *more).returncode for more in ([], ["bad"])] == [0, 1]


def test_its_codes_are_known_and_a_misspelt_one_is_refused(run):
    assert run("evaluate", "good", "--ignore", "no_notes").returncode == 0
    assert 'did you mean "no_notes"' in run("evaluate", "good", "--ignore", "no_note").stderr


def test_its_command_skips_hidden_files_and_leaves_no_old_pass_behind(run, tmp_path):
    (tmp_path / "good/._a.mid").write_text("a resource fork")
    assert run("score-midi", "good", "good/", "--junit", "ci.xml").returncode == 0
    assert run("score-midi", "absent", "--junit", "ci.xml").returncode == 2
    assert not (tmp_path / "midi-report/report.json").exists()
    assert "<error" in (tmp_path / "ci.xml").read_text()


def test_odd_files_are_read_and_broken_ones_fail_with_their_cause(run, tmp_path):
    whole = (tmp_path / "good/a.mid").read_bytes()
    keyed = mido.MidiFile(tmp_path / "good/a.mid")
    keyed.tracks[0].insert(0, mido.UnknownMetaMessage(0x59, (0, 255)))
    keyed.save(tmp_path / "good/key.mid")
    (tmp_path / "good/riff.mid").write_bytes(b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + whole)
    assert run("evaluate", "good", "--gate", "midi.pitch_class_entropy==2").returncode == 0
    (tmp_path / "bad/cut.mid").write_bytes(whole[:-9])
    (tmp_path / "bad/frames.mid").write_bytes(whole[:12] + b"\xe7\x28" + whole[14:])
    told = run("evaluate", "bad").stdout
    assert "cut.mid: is damaged: it ends early" in told
    assert "frames.mid: has no bars" in told


def test_its_probe_audits_its_metric(run, tmp_path):
    for number in range(6):
        write_midi(tmp_path / f"tunes/{number}.mid", [60, 62, 64, 65, 67, 69, 71] * (20 + number))
    done = run("audit-metrics", "tunes", "--expect", "midi_wrong_notes:midi.scale_consistency")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("method", "told"),
    [("pass", "must have save"), ("def save(self, subject, stem): 1 / 0", "ZeroDivisionError")],
)
def test_a_faulty_probe_is_named_without_a_traceback(run, tmp_path, method, told):
    (tmp_path / "own.py").write_text(
        "from music_eval import Probe\nfrom music_eval_midi.pieces import MIDI\n"
        f"class Own(Probe):\n    name, field, doses = 'own', MIDI, (1, 2, 3)\n    {method}\n"
    )
    done = run("audit-metrics", "good", "--probes", "own:Own")
    assert done.returncode
    assert told in done.stdout + done.stderr
    assert "Traceback" not in done.stderr


def test_real_files_agree_with_pretty_midi(run, tmp_path):
    pretty_midi = pytest.importorskip("pretty_midi")
    if not (files := sorted(OPENMSX.glob("*.mid"))[:4]):
        pytest.skip("openttd-openmsx is not installed")
    assert run("evaluate", *files, "--output", "out").returncode == 0
    for file, ours in zip(files, measured(tmp_path / "out"), strict=True):
        shares = pretty_midi.PrettyMIDI(str(file)).get_pitch_class_histogram(normalize=True)
        entropy = -sum(share * math.log2(share) for share in shares if share)
        assert ours["pitch_class_entropy"] == pytest.approx(entropy, abs=0.01)


def test_a_metric_is_loaded_by_module_and_class(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "from music_eval import Measure, Metric\n"
        "class Length(Metric):\n"
        "    name, needs, measures = 'length', ('transcript',), (Measure('letters', type=int),)\n"
        "    def measure(self, case): return {'letters': len(case['transcript'])}\n"
    )
    (tmp_path / "m.jsonl").write_text('{"id": "a", "transcript": "four"}')
    words = ("evaluate", "m.jsonl", "--gate", "length.letters==4", "--metrics")
    assert cli(*words, "own:Length").returncode == 0
    assert 'cannot load "own:Lenth"' in cli(*words, "own:Lenth").stderr
