"""Exercises to print for a class."""

from ui.shell.frame import show

show("worksheets")
