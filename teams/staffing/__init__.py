"""Composition in the product: a workspace's patterns, an admin's keywords, and teams made from requirements."""
