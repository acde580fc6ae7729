"""`score-qa`: from a file of replies to a report, with the benchmark's official scores."""
