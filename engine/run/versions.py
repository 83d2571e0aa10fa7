"""Several versions of one model, taken through a block at a time.

So each version of a block can be made just before it runs, and thrown away just after.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

import torch
from torch import Tensor, nn

from ..gpu_lock import takes_turns
from ..model import KVCache, Probe
from ..model.context import Context
from ..model.transformer import Stack
from .probing import probe_for
from .reading import Rows, Start, finite

Stream = tuple[Tensor, Context]  # one version's vectors, and what they may look at


class Versions:
    def __init__(
        self, start: Start, count: int, made_from: Callable[[nn.Module], Iterable[nn.Module]]
    ) -> None:
        """`made_from(block)` gives its `count` versions, one by one."""
        self.start, self.made_from, self.device = start, made_from, start.model.device
        self.network = start.model.network
        self.caches = [KVCache() if start.is_causal else None for _ in range(count)]
        self.crosses: Sequence[Context | None] = [None] * count

    def logits(self, texts: Rows) -> Iterator[tuple[float, Tensor | None]]:
        """The share of the pass that is done, and at last each version's scores for its text."""
        probe = probe_for(self.network.config, self.start.off)
        if self.start.source and self.crosses[0] is None:
            encoder, reading = self.network.encoder, probe.at("encoder")
            streams = [self._enter(encoder, self.start.source, None, reading)] * len(texts)
            for layer in range(len(encoder.blocks)):
                streams = self._block(encoder, layer, streams, reading)
                yield 0, None
            self.crosses = [self._memory(stream, reading) for stream in streams]
        stack, pairs = self.network.stack, zip(texts, self.caches, strict=True)
        streams = [self._enter(stack, text, cache, probe) for text, cache in pairs]
        for layer in range(len(stack.blocks)):
            streams = self._block(stack, layer, streams, probe)
            yield layer / len(stack.blocks), None
        yield 1, self._scores(streams, probe)

    @takes_turns
    @torch.inference_mode()
    def _enter(
        self, stack: Stack, text: Sequence[int], cache: KVCache | None, probe: Probe
    ) -> Stream:
        first = cache.length if cache else 0
        ids = self.start.model.batch_of(text[first:])
        places = torch.arange(first, len(text), device=self.device)
        x = self.network.embedding(ids, places, None, probe.at("embedding"))
        return x, stack.context(places, probe, cache=cache)

    @takes_turns
    @torch.inference_mode()
    def _block(self, stack: Stack, layer: int, streams: list[Stream], probe: Probe) -> list[Stream]:
        each = zip(self.made_from(stack.blocks[layer]), streams, self.crosses, strict=True)
        return [(block(x, own, cross, probe.at(layer)), own) for block, (x, own), cross in each]

    @takes_turns
    @torch.inference_mode()
    def _memory(self, stream: Stream, probe: Probe) -> Context:
        x, own = stream
        memory = self.network.encoder.finish(x, probe)
        return Context(own.visible[:, :, :1], memory=memory, divisor=own.divisor)

    @takes_turns
    @torch.inference_mode()
    def _scores(self, streams: list[Stream], probe: Probe) -> Tensor:
        last = torch.cat([x[:, -1:] for x, _ in streams])
        return finite(self.network.logits(self.network.stack.finish(last, probe))[:, 0])
