"""The one place where arithmetic is tuned. Everything here equals its plain torch twin.

Nearly all of a pass is matrix products. On x86, torch ships oneDNN but sends float32 products
to a slower library, so we call oneDNN ourselves. Everywhere else `F.linear` runs unchanged.
"""

import math
import mmap
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import pauses
from .packed import Packed

USE_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() in (
    "AVX2",
    "AVX512",
)
# Below this many multiplications, oneDNN's set-up costs more than it saves.
SMALLEST_PRODUCT = 100_000
# How a matrix is best stored for short prompts, as measured on one processor of each kind.
BY_COLUMN = torch.backends.cpu.get_cpu_capability() == "AVX512"
MANY_TOKENS = math.inf if BY_COLUMN else 128  # from which oneDNN is the slower, outside training
SMALLEST_IN_HUGE_PAGES = 2**25  # bytes; a smaller model stays in the processor's cache


def _product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return result


@cache
def _shares(count: int, threads: int) -> tuple[Tensor, Tensor]:
    """Column numbers, and where each thread's share of them begins."""
    return torch.arange(count), torch.arange(0, count, math.ceil(count / threads))


def _one_token_product(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """A weighted sum of the weight's columns, which each thread reads in the order stored."""
    columns, starts = _shares(x.numel(), torch.get_num_threads())
    sums = torch.embedding_bag(weight.T, columns, starts, per_sample_weights=x.reshape(-1))[0]
    total = sums.sum(dim=0).view(*x.shape[:-1], -1)
    return total if bias is None else total.add_(bias)


def _weight_gradient(gradient: Tensor, x: Tensor) -> Tensor:
    """gradientᵀ x. oneDNN copies its transposed first operand, so the narrower one goes first."""
    if gradient.size(1) <= x.size(1):
        return _product(gradient.T, x.T)
    return _product(x.T, gradient.T).T


class _DifferentiableProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(x if weight.requires_grad else None, weight)
        return _product(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        rows = gradients[0].flatten(0, -2)
        for_x, for_weight, for_bias = ctx.needs_input_grad
        return (
            _product(gradients[0], weight.T) if for_x else None,
            _weight_gradient(rows, x.flatten(0, -2)) if for_weight else None,
            rows.sum(dim=0) if for_bias else None,
        )


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """x Wᵀ + b."""
    if x.is_cpu:
        pauses.offer()
    if type(weight) is Packed and x.dim() > 1 and x.dtype == torch.float32:
        return weight.product(x) if bias is None else weight.product(x) + bias
    suits = USE_ONEDNN and x.is_cpu and x.dtype == torch.float32 and x.dim() > 1
    is_long = x.numel() >= MANY_TOKENS * x.size(-1) and not weight.requires_grad
    if not suits or is_long or x.numel() * weight.size(0) < SMALLEST_PRODUCT:
        return F.linear(x, weight, bias)
    if torch.is_grad_enabled():
        result: Tensor = _DifferentiableProduct.apply(x, weight, bias)
        return result
    if x.numel() == x.size(-1) and weight.stride(0) == 1:
        return _one_token_product(x, weight, bias)
    return _product(x, weight, bias)


@lru_cache(32)  # a class that keeps the usual seed rolls the same dice, a few tokens apart
def _waits(state: bytes, count: int) -> tuple[Tensor, Tensor]:
    """Exponential waiting times, and the generator's state after them."""
    generator = torch.Generator().set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
    waits = torch.rand(count, dtype=torch.float64, generator=generator).neg_().log1p_()
    return waits.float().abs_(), generator.get_state()


def one_draw(chances: Tensor, generator: torch.Generator) -> int:
    """What `torch.multinomial` draws: the winner of a race. It takes its logarithms one by one."""
    waits, state = _waits(generator.get_state().numpy().tobytes(), len(chances))
    generator.set_state(state)
    return int((chances.cpu() / waits).numpy().argmax())


class Linear(nn.Linear):
    """`nn.Linear`, on the fastest matrix product at hand."""

    stays_by_row = False  # its weight is left as it was loaded

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)

    def reset_parameters(self) -> None:
        """Weights come from a checkpoint or a seeded generator, never the shared one."""


@contextmanager
def without_autograd() -> Iterator[None]:
    """As quick as `inference_mode`, whose tensors could never take part in a later gradient."""
    with torch.inference_mode(False), torch.no_grad(), torch._C._AutoDispatchBelowADInplaceOrView():
        yield


def _memory_for(count: int) -> Tensor:
    """Floats in huge pages on Linux: looking up many small pages slows every read."""
    if sys.platform != "linux" or 4 * count < SMALLEST_IN_HUGE_PAGES:
        return torch.empty(count)
    memory = mmap.mmap(-1, 4 * count, flags=mmap.MAP_PRIVATE)
    with suppress(OSError):  # only advice, which a kernel may be built without
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=torch.float32)


def rooms_for_inference(network: nn.Module) -> dict[str, Tensor]:
    """Empty matrices by name, laid out as suits oneDNN."""
    if not USE_ONEDNN:
        return {}
    layers = network.named_modules()
    shapes = {
        f"{name}.weight": layer.weight.shape
        for name, layer in layers
        if isinstance(layer, Linear) and not layer.stays_by_row
    }
    sizes = [shape.numel() for shape in shapes.values()]
    rooms = zip(shapes.items(), _memory_for(sum(sizes)).split(sizes), strict=True)
    return {
        name: room.view(shape[::-1]).T if BY_COLUMN else room.view(shape)
        for (name, shape), room in rooms
    }


def arrange_for_inference(network: nn.Module) -> None:
    for name, room in rooms_for_inference(network).items():
        weight = network.get_parameter(name)
        weight.data = room.copy_(weight.data)
