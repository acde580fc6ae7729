"""Separated stems. `kind` declares all that this package brings."""
