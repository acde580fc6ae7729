"""Readers of users' files, and the types they return."""
