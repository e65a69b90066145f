"""Background work that is not a turn."""
