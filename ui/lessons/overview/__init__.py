"""The overview: the whole model at once."""
