"""Which workspace and conversation a request belongs to."""
