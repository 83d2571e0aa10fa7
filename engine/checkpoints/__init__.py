"""Finding, downloading, reading and writing models."""

from .loading import load
from .native import save

__all__ = ["load", "save"]
