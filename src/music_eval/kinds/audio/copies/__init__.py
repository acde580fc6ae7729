"""Passages that repeat a corpus or another case, and how far takes lie apart."""
