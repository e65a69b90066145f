"""What the entry points of all apps share: REST, pages and admin."""
