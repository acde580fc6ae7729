"""A new user's first steps: the demo, the doctor, the list of metrics and proposed gates."""
