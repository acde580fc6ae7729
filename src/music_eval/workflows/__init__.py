"""Jobs built on top of the runner and its reports."""
