"""Watch a Transformer learn."""

from ui.shell.frame import show

show("training")
