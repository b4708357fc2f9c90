"""One reader per format, and what they share. Each returns a Bundle or raises a Refusal, with no query."""
