"""A whole kind of case: generated MIDI. This module only declares it, and so imports quickly."""

from music_eval import Command, Kind, Parameter, late, scoring_parameters


class ScoreMidi(Command):
    """Measure generated MIDI files, and print a table with a row for each folder.

    example:
      music-eval score-midi base/ tuned/ --gate 'mean(midi.scale_consistency)>=0.9'
    """

    name, summary = "score-midi", "measure generated MIDI files, folder by folder"
    function = late(".scoring:score_midi")
    parameters = (
        Parameter("folders", "FOLDER", "each holds the files of one system", nargs="+"),
        *scoring_parameters(output="midi-report"),
    )


class Midi(Kind):
    name = "midi"
    suffixes = (".mid", ".midi")
    fields = late(".pieces:FIELDS")
    metrics = {"midi": ".metric:MidiMetric"}
    defaults = {"midi": "midi"}
    probes = {"midi_wrong_notes": ".probes:WrongNotes"}
    commands = (ScoreMidi,)
    tables = late(".scoring:tables")
