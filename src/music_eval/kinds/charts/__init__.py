"""Rhythm-game charts. `kind` declares all that this package brings."""
