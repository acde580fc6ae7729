"""Taiko-style charts and their grids: native JSON, TJA and osu!taiko."""
