"""The kind's table, and the function behind its command."""

from pathlib import Path

from music_eval import DataTable, Gathered, InputError, Section, evaluate, takes

from . import Midi, ScoreMidi
from .metric import MidiMetric


def tables(report, given):
    """Yield each system's means, or those of the whole run."""
    paths = [f"midi.{measure.path}" for measure in MidiMetric.measures]
    systems = {name: own["measures"] for name, own in report.groups.get("system", {}).items()}
    rows = [
        [name, *(measures.get(path, {}).get("mean") for path in paths)]
        for name, measures in (systems or {"all": report.measures}).items()
    ]
    columns = ["System", "Pitch-class entropy", "Scale consistency", "Empty bars"]
    yield Section("Generated MIDI", [DataTable(columns, rows, "Means over files.")], printed=True)


@takes(ScoreMidi)
def score_midi(folders, **keywords):
    """Evaluate each folder as a system of its own."""
    cases = []
    for folder in map(Path, folders):
        files = sorted(f for f in folder.rglob("*") if f.suffix.lower() in Midi.suffixes)
        if not files:
            raise InputError("holds no MIDI files", folder)
        labels = {"system": folder.as_posix()}
        cases += [{"id": file.as_posix(), "midi": file, "labels": labels} for file in files]
    return evaluate(Gathered(cases, apart_by="system"), **keywords)
