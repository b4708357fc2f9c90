"""Ranks a profile's memories against a text, with an index that follows the database."""
