"""Whether a clip does what was asked of it."""
