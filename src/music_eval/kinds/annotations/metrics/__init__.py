"""One metric for each MIR task."""
