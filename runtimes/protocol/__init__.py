"""What the Manager and a runtime say to each other. It needs no database."""
