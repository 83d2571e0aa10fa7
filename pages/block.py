"""The parts, wired together."""

from ui.shell.frame import show

show("block")
