"""Note matching and transcription scores."""
