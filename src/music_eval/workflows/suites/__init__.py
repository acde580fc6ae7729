"""Prompt suites, and the manifests that say what to generate from them."""
