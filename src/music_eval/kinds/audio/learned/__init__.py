"""Metrics that need a trained model."""
