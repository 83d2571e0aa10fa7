"""Keeping each token's numbers at a workable size."""

from ui.shell.frame import show

show("layer_norm")
