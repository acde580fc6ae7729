"""The commands that score a benchmark's own files, and add the tables that papers print."""
