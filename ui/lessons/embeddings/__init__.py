"""Ids become vectors."""
