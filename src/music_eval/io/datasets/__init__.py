"""Data sets as they are stored: tar shards and Parquet, here or at a remote address."""
