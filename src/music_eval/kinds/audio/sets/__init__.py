"""Embeddings, and the distances between sets of them."""
