"""Each token, alone, through a small network."""

from ui.shell.frame import show

show("feed_forward")
