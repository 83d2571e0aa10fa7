"""The overview: the whole model at once."""

from ui.shell.frame import show

show("overview")
