"""How often the server completes bad work, and refuses good work."""
