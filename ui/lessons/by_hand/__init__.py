"""A Transformer small enough to check by hand."""
