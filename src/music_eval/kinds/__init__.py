"""The built-in kinds of case, one package each."""
