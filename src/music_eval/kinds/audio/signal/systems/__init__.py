"""What the clips of one system have in common, which no single clip can show."""
