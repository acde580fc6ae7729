"""Beats, chords, keys and other annotations. `kind` declares all that this package brings."""
