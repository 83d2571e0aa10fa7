"""Ids become vectors."""

from ui.shell.frame import show

show("embeddings")
