"""Many systems or checkpoints in one table, as papers print it."""
