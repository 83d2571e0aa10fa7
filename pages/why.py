"""Why did the model say that?"""

from ui.shell.frame import show

show("why")
