"""The name and shape of every tensor that a probe can be shown. A model has only some of them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..errors import InputError

Axes = tuple[str, ...]  # after the batch; the last but one always counts tokens
VECTORS, NEURONS, ONE_EACH = ("token", "d_model"), ("token", "d_ff"), ("token", "one")
BY_QUERY, BY_KEY = ("head", "token", "d_k"), ("kv_head", "key", "d_k")
GRID = ("head", "token", "key")


def _each(axes: Axes, *steps: str) -> dict[str, Axes]:
    return dict.fromkeys(steps, axes)


# These two groups exist only where a part runs step by step, and not as one fused call.
NORM_STEPS = _each(ONE_EACH, "mean", "variance") | _each(
    VECTORS, "centred", "normalised", "stretched"
)
ATTENTION_STEPS = _each(GRID, "dot_products", "scores", "masked", "weights")

_NORM = _each(VECTORS, "before_norm", "after_norm") | NORM_STEPS
_SUBLAYER = _each(VECTORS, "stream_in", "input", "output", "sum", "stream_out") | _NORM
_ATTENTION = (
    _each(BY_QUERY, "unrotated_queries", "queries", "heads")
    | _each(BY_KEY, "unrotated_keys", "keys", "values")
    | ATTENTION_STEPS
)
_ROUTER = _each(("token", "expert"), "router_scores", "router_shares")
TENSORS = {
    "embedding": _each(VECTORS, "rows", "scaled", "positions", "segments", "sum", "output") | _NORM,
    "attention": _SUBLAYER | _ATTENTION,
    "cross_attention": _SUBLAYER | _ATTENTION,
    "feed_forward": _SUBLAYER | _each(NEURONS, "expanded", "gated", "activated") | _ROUTER,
    "final": {"": VECTORS} | _NORM,
}
SUBLAYERS = ("attention", "cross_attention", "feed_forward")
_SYNTAX = re.compile(r"(encoder\.)?(?:(0|[1-9][0-9]{0,3})\.)?([a-z_]+)(?:\.([a-z_]+))?")


@dataclass(frozen=True)
class Site:
    """A tensor's name, taken apart: `encoder.3.attention.queries`, `embedding.rows`, `final`."""

    encoder: bool
    layer: int | None
    part: str
    step: str
    axes: Axes

    @property
    def is_fused(self) -> bool:
        return self.step in NORM_STEPS or self.step in ATTENTION_STEPS

    @property
    def of_source(self) -> bool:
        """Does it have a row for each token of an encoder-decoder's source text?"""
        return self.encoder or (self.part == "cross_attention" and self.axes == BY_KEY)


@lru_cache(maxsize=4096)
def site_of(name: str) -> Site:
    match = _SYNTAX.fullmatch(name)
    unknown = f"No tensor is called {name[:60]!r}."
    if not match or match[3] not in TENSORS or (match[3] in SUBLAYERS) != bool(match[2]):
        raise InputError(f"{unknown} Names look like embedding.rows, 3.attention.heads or final.")
    encoder, layer, part, step = match.groups(default="")
    if step not in TENSORS[part]:
        raise InputError(f"{unknown} {part} has: {', '.join(filter(None, TENSORS[part]))}.")
    return Site(bool(encoder), int(layer) if layer else None, part, step, TENSORS[part][step])
