"""From answers to results, and how far to trust them."""
