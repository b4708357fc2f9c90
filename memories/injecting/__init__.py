"""What a model is told: the section of its system prompt, and each turn's recall and notices."""
