"""One call to a chat model, opened up."""

from ui.shell.frame import show

show("chat")
