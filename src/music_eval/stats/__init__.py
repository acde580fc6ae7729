"""Intervals, rank statistics, assignment and distances."""
