"""Lyrics as text: their markup, spellings and phonemes, and their alignment with what was heard."""
