"""Corpus distances: embedding audio, and comparing sets of embeddings."""
