"""Running the model under test, to make the takes that `evaluate` reads."""
