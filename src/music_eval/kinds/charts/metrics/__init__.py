"""The metrics of a chart."""
