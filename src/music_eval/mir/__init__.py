"""Annotations of MIR tasks as a kind of case."""
