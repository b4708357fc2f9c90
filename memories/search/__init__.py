"""Finding memories: the index, ranking and the embedding model."""
