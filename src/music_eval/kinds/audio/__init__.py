"""Audio. `kind` declares all that this package brings."""
