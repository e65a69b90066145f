"""The server's own requests to the web."""
