"""Reads the test results of a command, and decides whether the user's own tests pass."""
