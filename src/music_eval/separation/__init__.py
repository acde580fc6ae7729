"""Source separation: stems as a kind of case, BSS Eval, and probes."""
