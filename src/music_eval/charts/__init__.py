"""Rhythm-game chart measurements."""
