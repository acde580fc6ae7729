"""Lazy loaders of learned models."""
