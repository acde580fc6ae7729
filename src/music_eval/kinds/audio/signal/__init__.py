"""What any clip shows by itself: damage, production and its course in time."""
