"""Copies of the SQLite database: making them, and going back to one."""
