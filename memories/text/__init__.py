"""What every part must agree on about text. Nothing here knows Django."""
