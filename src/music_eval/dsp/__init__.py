"""Signal measurements as plain functions."""
