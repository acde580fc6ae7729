"""Reading and scoring answers to music questions."""
