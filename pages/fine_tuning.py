"""How a text predictor becomes an assistant."""

from ui.shell.frame import show

show("fine_tuning")
