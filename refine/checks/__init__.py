"""Plain code that compares a refined text with its draft."""
