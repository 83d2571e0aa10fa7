"""From the final vector to one chosen token, again and again."""

from ui.shell.frame import show

show("next_token")
