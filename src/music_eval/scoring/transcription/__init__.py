"""`score-transcription`: from folders of notes to a report with the tables of a paper."""
