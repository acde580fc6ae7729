"""Cases, evidence, the metric protocol and gates: what every other floor builds on."""
