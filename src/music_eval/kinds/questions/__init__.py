"""Questions about music. `kind` declares all that this package brings."""
