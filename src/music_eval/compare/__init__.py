"""A candidate run against its baseline: what changed, how surely, and the verdict."""
