"""`yaoyao runtime serve`: the server with one bundled runtime's routes, and no others."""
