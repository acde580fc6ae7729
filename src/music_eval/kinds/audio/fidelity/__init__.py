"""How near a clip is to its reference."""
