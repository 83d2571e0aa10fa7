"""One Transformer, configured by mechanism.

Read in this order: config, embedding, positions, attention, feed_forward, norm, block,
transformer. Every `forward` takes a probe. On a first reading, take `probe("name", x)` to be
just x: it lets a page record or edit that tensor. `names` lists them all. What only some
models have, such as experts, is in `variants`.
"""

from .config import Config
from .context import Context, KVCache
from .probe import Probe
from .transformer import Stack, Transformer

__all__ = ["Config", "Context", "KVCache", "Probe", "Stack", "Transformer"]
