"""One pass of the small model through the real Transformer, forwards and backwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from ..checkpoints.assembly import skeleton
from ..lazy import cached_property
from ..run.probing import probe_for
from .design import D_K, HEADS, Setup

_BLOCK = "stack.blocks.0."
_EVERY_ROW = slice(None)
# Each grid of weights: the parameter that holds it, and which of that parameter's rows.
_HOMES = {
    "table": ("embedding.table", _EVERY_ROW),
    "places": ("embedding.position_table", _EVERY_ROW),
    "stretch0": (f"{_BLOCK}attention_norm.gamma", _EVERY_ROW),
    **{
        f"{kind}{head}": (f"{_BLOCK}attention.{kind}.weight", slice(head * D_K, (head + 1) * D_K))
        for head in range(HEADS)
        for kind in ("query", "key", "value")
    },
    "gather": (f"{_BLOCK}attention.output.weight", _EVERY_ROW),
    "stretch1": (f"{_BLOCK}feed_forward_norm.gamma", _EVERY_ROW),
    "expand": (f"{_BLOCK}feed_forward.expand.weight", _EVERY_ROW),
    "compress": (f"{_BLOCK}feed_forward.compress.weight", _EVERY_ROW),
    "stretch2": ("stack.final_norm.gamma", _EVERY_ROW),
    "scoring": ("output_table", _EVERY_ROW),
}
# Each grid of results, and the tensor that it is.
_NORMS = ("0.attention", "0.feed_forward", "final")
_RESULTS = {
    "rows": "embedding.rows",
    "vectors": "embedding.output",
    "found": "0.attention.output",
    "informed": "0.attention.sum",
    "neurons": "0.feed_forward.expanded",
    "fired": "0.feed_forward.activated",
    "written": "0.feed_forward.output",
    "finished": "0.feed_forward.sum",
    **{f"rescaled{n}": f"{part}.after_norm" for n, part in enumerate(_NORMS)},
}
_VARIANCES = {f"size{n}": f"{part}.variance" for n, part in enumerate(_NORMS)}
_BY_HEAD = {
    "queries": "0.attention.queries",
    "keys": "0.attention.keys",
    "values": "0.attention.values",
    "matches": "0.attention.dot_products",
    "scaled": "0.attention.scores",
    "masked": "0.attention.masked",
    "shares": "0.attention.weights",
    "fetched": "0.attention.heads",
}


@dataclass(frozen=True, eq=False)
class Worked:
    setup: Setup
    numbers: Mapping[str, Tensor]  # every grid in use, weights too, as (rows, columns)
    gradients: Mapping[str, Tensor]  # of the loss, for each grid of weights

    @cached_property
    def plain(self) -> dict[str, list[list[float]]]:
        """`numbers` as lists, which are quicker to read one by one."""
        return {name: grid.tolist() for name, grid in self.numbers.items()}

    @property
    def chances(self) -> list[float]:
        return [chance for (chance,) in self.plain["chances"]]

    @property
    def loss(self) -> float:
        return float(self.numbers["loss"])


def _on_paper(name: str, parameters: Mapping[str, Tensor]) -> Tensor:
    """A view of one grid. Torch stores a layer's matrix with a row for each output."""
    home, rows = _HOMES[name]
    stored = torch.atleast_2d(parameters[home][rows])
    return stored.T if home.endswith(".weight") else stored


@lru_cache(maxsize=200)
@torch.inference_mode(False)
@torch.enable_grad()
def work_out(setup: Setup) -> Worked:
    config = setup.config
    network = skeleton(config)
    stored = {name: torch.empty(each.shape) for name, each in network.named_parameters()}
    weights = {name: grid for name, grid in setup.weights.items() if _HOMES[name][0] in stored}
    for name, grid in weights.items():
        _on_paper(name, stored).copy_(grid)
    network.load_state_dict(stored, assign=True)

    probe = probe_for(config, setup.off, keep=[*(_RESULTS | _VARIANCES | _BY_HEAD).values()])
    scores = network.logits(network(torch.tensor([setup.ids]), probe)[0, -1])
    loss = F.cross_entropy(scores, torch.tensor(setup.target))
    found = torch.autograd.grad(loss, [*network.parameters()], materialize_grads=True)
    gradients = {name: _on_paper(name, dict(zip(stored, found, strict=True))) for name in weights}

    seen = {name: tensor[0] for name, tensor in probe.plan.recorded.items()}
    numbers = {
        **weights,
        "id": torch.tensor(setup.ids)[:, None],
        "target": torch.tensor([[setup.target]]),
        **{name: seen[tensor] for name, tensor in _RESULTS.items() if tensor in seen},
        **{n: (seen[v] + config.norm_eps).sqrt() for n, v in _VARIANCES.items() if v in seen},
        **{f"{n}{head}": seen[t][head] for n, t in _BY_HEAD.items() for head in range(HEADS)},
        "scores": scores[:, None],
        "chances": scores.softmax(dim=0)[:, None],
        "loss": loss.view(1, 1),
    }
    return Worked(setup, {name: grid.detach() for name, grid in numbers.items()}, gradients)
