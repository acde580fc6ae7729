"""Cases, evidence, the metric protocol and gates: what every other layer builds on."""
