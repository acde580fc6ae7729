"""The kind's table, and the function behind its command."""

from pathlib import Path

from music_eval import DataTable, Gathered, InputError, Section, evaluate, list_files, takes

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


def is_midi(path):
    return path.suffix.lower() in Midi.suffixes


@takes(ScoreMidi)
def score_midi(folders, **keywords):
    """Evaluate each folder as a system of its own."""
    cases, skipped = [], []
    folders = [folders] if isinstance(folders, str | Path) else folders
    for folder in dict.fromkeys(map(Path, folders)):
        names = list_files(folder, is_midi, output=keywords.get("output"), skipped=skipped)
        if not names:
            raise InputError("holds no MIDI files", folder)
        labels, files = {"system": folder.as_posix()}, [folder / name for name in names]
        cases += [{"id": file.as_posix(), "midi": file, "labels": labels} for file in files]
    return evaluate(Gathered(cases, skipped, apart_by="system"), **keywords)
