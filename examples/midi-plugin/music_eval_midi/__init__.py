"""A whole kind of case: generated MIDI. This module only declares it, and so imports quickly."""

from music_eval import Command, Kind, Parameter, late


class ScoreMidi(Command):
    """Measure generated MIDI files, and print a table with a row for each folder.

    example:
      music-eval score-midi base/ tuned/ --gate 'mean(midi.scale_consistency)>=0.9'
    """

    name, summary = "score-midi", "measure generated MIDI files, folder by folder"
    function = late(".scoring:score_midi")
    parameters = (
        Parameter("folders", "FOLDER", "each holds the files of one system", nargs="+"),
        Parameter("--gate", "GATE", "as for evaluate", keyword="gates", repeats=True, adds_up=True),
        Parameter("--output", "DIR", "folder to write", default="midi-report", is_path=True),
    )


class Midi(Kind):
    name = "midi"
    suffixes = (".mid", ".midi")
    fields = late(".pieces:FIELDS")
    metrics = {"midi": ".metric:MidiMetric"}
    defaults = {"midi": "midi"}
    commands = (ScoreMidi,)
    tables = late(".scoring:tables")
