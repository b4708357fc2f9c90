"""One reader per format. Each returns a Bundle or raises a Refusal, and none uses our database."""
