"""How the model learns where each token stands."""

from ui.shell.frame import show

show("positions")
