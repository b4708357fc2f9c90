"""Finding the texts that bear on a message. Nothing here knows Django; docs/recall.md has the method."""
