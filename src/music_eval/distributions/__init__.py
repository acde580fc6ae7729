"""Commands on sets of embeddings: making them, comparing them, and checking a recipe."""
