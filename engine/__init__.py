"""Glassformer's engine: one Transformer that shows its work.

model = engine.load("tiny")
trace = model.trace("The cat chased the mouse")
"""

from importlib import import_module
from types import ModuleType

from . import before_torch, inference  # noqa: F401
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
    "explain",
    "inference",
    "load",
    "save",
    "show",
    "tuning",
]


def __getattr__(name: str) -> ModuleType:
    """These bring in every figure or the training code, which most programs never need."""
    if name not in ("explain", "show", "tuning"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f".{name}", __name__)
