"""Code shared by the REST APIs, pages and admin of all apps."""
