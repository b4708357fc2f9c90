"""The words that a model reads: the section, notices and the frame around memories."""
