"""Stores records: only what is new, in short transactions, and nothing at all in a dry run."""
