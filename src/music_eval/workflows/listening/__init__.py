"""Blind A/B listening studies: building, serving and analysing them."""
