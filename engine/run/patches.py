"""Edits that change a named tensor: `Replace` and `Add`."""

import operator
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from ..errors import InputError
from ..model import Config
from ..model.names import Site, site_of

EVERY_TOKEN = range(sys.maxsize)  # those yet to be generated too


class TensorEdit:
    """Changes the tensor `name`: all of it, or one token's or one head's part.

    `value` is a number, a tensor that broadcasts to that part, or one shaped like the whole of
    `trace[name]`, from which the same part is taken. For a `range` of tokens, it is as for all.
    """

    def __init__(
        self,
        name: str,
        value: Tensor | float,
        token: int | range | None = None,
        head: int | None = None,
    ) -> None:
        self.name, self.site = name, site_of(str(name))
        try:
            self.token = token if isinstance(token, range | None) else operator.index(token)
            self.head = head if head is None else operator.index(head)
        except TypeError as error:
            raise InputError(f"The token and head of {name} must be whole numbers.") from error
        try:  # a copy, so that a trace made with this edit stays true to it
            self.value = torch.as_tensor(value).detach().to(torch.float32, copy=True)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"The value for {name} must be a number or a tensor.") from error
        if self.value.isnan().any():
            raise InputError(f"The value for {name} holds NaN.")
        if head is not None and len(self.site.axes) < 3:
            raise InputError(f"{name} is not split by head, so it doesn't take one.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, token={self.token}, head={self.head})"

    @property
    def picks_tokens(self) -> bool:
        return self.token is not None or (self.value.dim() > 1 and self.value.size(-2) > 1)


class Replace(TensorEdit):
    """`value` takes the place of what the pass computed."""


class Add(TensorEdit):
    """`value` is added to what the pass computed."""


@dataclass(frozen=True)
class Patch:
    """An edit, fitted to one text."""

    edit: TensorEdit
    tokens: range
    value: Tensor = field(compare=False)  # ([head,] one row or a row for each of `tokens`, width)

    def apply(self, x: Tensor, first: int) -> None:
        """Change `x` in place. It is (batch, [head,] token, width), from token `first` on."""
        first = 0 if self.edit.site.of_source else first
        start, stop = max(self.tokens.start, first), min(self.tokens.stop, first + x.size(-2))
        if start >= stop:
            return
        part = x if self.edit.head is None else x[:, self.edit.head]
        part, value = part[..., start - first : stop - first, :], self.value.to(x.device)
        if value.size(-2) > 1:
            value = value[..., start:stop, :]
        if value.size(-1) > 1:  # a grid gains keys as tokens are generated
            part = part[..., : value.size(-1)]
        if isinstance(self.edit, Add):
            part.add_(value)
        else:
            part.copy_(value)


def site_in(name: str, config: Config) -> Site:
    """Whether the layer has that very tensor is known only once a pass has reached it."""
    site = site_of(name)
    n_layers = config.n_encoder_layers if site.encoder else config.n_layers
    if (site.encoder or site.part == "cross_attention") and not config.n_encoder_layers:
        raise InputError(f"Only an encoder-decoder has {name}.")
    if (site.layer or 0) >= n_layers:
        raise InputError(f"There is no {name}: layers run from 0 to {n_layers - 1}.")
    return site


def _shape(site: Site, config: Config, n_tokens: int, n_source: int) -> list[int]:
    sizes = {"d_model": config.d_model, "d_ff": config.d_ff, "d_k": config.d_k, "one": 1}
    sizes |= {"head": config.n_heads, "kv_head": config.kv_heads, "expert": config.n_experts}
    sizes["token"] = n_source if site.encoder else n_tokens
    sizes["key"] = n_source if site.part == "cross_attention" else sizes["token"]
    return [sizes[axis] for axis in site.axes]


def _broadcasts(value: Tensor, shape: list[int]) -> bool:
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    return value.dim() <= len(shape) and all(size in (1, wanted) for size, wanted in pairs)


def are_adjacent(tokens: range, length: int) -> bool:
    return 0 <= tokens.start < tokens.stop <= length and tokens.step == 1


def _fit(edit: TensorEdit, config: Config, n_tokens: int, n_source: int) -> Patch:
    name, value, head = edit.name, edit.value, edit.head
    token, span = (None, edit.token) if isinstance(edit.token, range) else (edit.token, None)
    whole = _shape(site_in(name, config), config, n_tokens, n_source)
    part, length = list(whole), whole[-2]
    if token is not None and not -length <= token < length:
        raise InputError(f"{name} has no token {token}: they run from 0 to {length - 1}.")
    if span is not None and not are_adjacent(span, length):
        raise InputError(f"The tokens of {name} must be adjacent, and from 0 to {length - 1}.")
    if head is not None and not 0 <= head < whole[0]:
        raise InputError(f"{name} has no head {head}: they run from 0 to {whole[0] - 1}.")
    if token is not None:
        del part[-2]
    if head is not None:
        del part[0]
    if list(value.shape) == whole:
        value = value if head is None else value[head]
        value = value if token is None else value[..., token, :]
    elif not _broadcasts(value, part):
        raise InputError(f"A value of shape {list(value.shape)} doesn't fit {name}, here {part}.")
    if token is not None:
        at = token % length
        return Patch(edit, range(at, at + 1), torch.atleast_1d(value).unsqueeze(-2))
    has_rows = value.dim() > 1 and value.size(-2) == length
    tokens = span or (range(length) if has_rows else EVERY_TOKEN)
    return Patch(edit, tokens, torch.atleast_2d(value))


def fitted(
    edits: Iterable[TensorEdit], config: Config, n_tokens: int, n_source: int = 0
) -> tuple[Patch, ...]:
    """For a text of `n_tokens`, which in a translator follows a source text of `n_source`."""
    return tuple(_fit(edit, config, n_tokens, n_source) for edit in edits)
