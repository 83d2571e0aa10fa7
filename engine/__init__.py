"""Glassformer's engine: one Transformer that shows its work.

model = engine.load("tiny")
trace = model.trace("The cat chased the mouse")
"""

from . import before_torch, show  # noqa: F401
from .checkpoints import load, save
from .errors import InputError
from .language_model import Model
from .model import Config
from .run import Add, Edit, Replace, Trace

__all__ = [
    "Add",
    "Config",
    "Edit",
    "InputError",
    "Model",
    "Replace",
    "Trace",
    "load",
    "save",
    "show",
]
