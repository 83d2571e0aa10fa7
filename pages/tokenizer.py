"""Text to tokens to ids, and back."""

from ui.shell.frame import show

show("tokenizer")
