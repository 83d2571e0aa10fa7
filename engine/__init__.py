"""Glassformer's engine: one Transformer that shows its work.

model = engine.load("tiny")
trace = model.trace("The cat chased the mouse")
"""

from . import before_torch  # noqa: F401
from .checkpoints import load, save
from .errors import InputError
from .language_model import Model
from .model import Config
from .run.edits import Edit
from .run.trace import Trace

__all__ = ["Config", "Edit", "InputError", "Model", "Trace", "load", "save"]
