"""Audio as a kind of case: its fields, its named gates and its keys in a report."""
