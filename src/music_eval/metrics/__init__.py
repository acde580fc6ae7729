"""The built-in metrics, one plugin per module."""
