"""Glassformer's engine: one Transformer that shows its work.

model = engine.load("tiny")
trace = model.trace("The cat chased the mouse")
"""

import os

# Read when torch loads. On Linux its idle threads otherwise spin for so long that one busy
# neighbour, such as the browser, makes a pass several times slower.
os.environ.setdefault("GOMP_SPINCOUNT", "5000")

from .checkpoints import load, save
from .edits import Edit
from .errors import InputError
from .language_model import Model
from .model import Config
from .trace import Trace

__all__ = ["Config", "Edit", "InputError", "Model", "Trace", "load", "save"]
