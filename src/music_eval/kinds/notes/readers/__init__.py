"""Reading notes from MIDI, text and JAMS files."""
