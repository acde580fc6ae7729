"""Asking models about music: preparing the prompts, and getting the replies."""
