"""What a reply costs."""

from ui.shell.frame import show

show("inference")
