"""A Transformer small enough to check by hand."""

from ui.shell.frame import show

show("by_hand")
