"""Tokens read from each other."""
