"""Yaoyao: a group chat where agents report and the server judges."""
