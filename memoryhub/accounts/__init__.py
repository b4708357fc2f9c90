"""Signing in, by one-time link or by password."""
