"""Goals in all three modes while the server is being broken, and an audit of what its clients were told."""
