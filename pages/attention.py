"""Tokens read from each other."""

from ui.shell.frame import show

show("attention")
