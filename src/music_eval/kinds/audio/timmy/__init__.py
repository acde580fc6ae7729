"""TIMMY's plugin interface, short names of gates and report keys."""
