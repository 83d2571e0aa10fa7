"""Watch a Transformer learn."""
