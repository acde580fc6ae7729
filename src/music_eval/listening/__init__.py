"""Blind listening studies (A/B, MOS and MUSHRA): building, serving and analysing them."""
