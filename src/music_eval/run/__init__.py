"""From cases to a report: planning, execution, judging and summaries."""
