"""Annotations of MIR tasks, as the arguments that mir_eval's scorers take."""
