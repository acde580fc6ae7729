"""Runs side by side: a candidate against its baseline, or many systems in one table."""
