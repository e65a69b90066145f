"""What releases have promised: their public surface, and their data."""
