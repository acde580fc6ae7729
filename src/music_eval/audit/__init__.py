"""Testing the metrics themselves, with damage of known size."""
