"""The local embedding model: fetching it, converting it and running it. Nothing here knows Django."""
