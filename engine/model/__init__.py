"""One Transformer, configured by mechanism.

Read in this order: config, embedding, positions, attention, feed_forward, norm, block,
transformer. Every `forward` takes a probe, which records tensors by name and says which
parts are switched off.
"""

from .config import Config
from .context import Context, KVCache
from .transformer import Stack, Transformer

__all__ = ["Config", "Context", "KVCache", "Stack", "Transformer"]
