"""Asking a chat model, directly or through DSH, and reading its reply."""
