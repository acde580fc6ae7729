"""Writing manifests, from folders, prompt tables and prompt suites."""
