"""Keeping each token's numbers at a workable size."""
