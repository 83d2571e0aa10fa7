"""The model's own parts, holding an exercise's round numbers. Lists go in and come out."""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from ..model import Config, Probe, Transformer
from ..model.attention import attention_weights
from ..model.context import Context, visibility
from ..model.probe import Plan
from ..run.edits import Edit
from ..run.probing import probe_for
from .writing import Vector

Part = TypeVar("Part", bound=nn.Module)


def tensor(values: Any) -> Tensor:
    return torch.tensor(values, dtype=torch.float64)


def plain(values: Tensor) -> Any:
    """Without the last digits, which differ between machines and could change what is drawn."""
    return values.round(decimals=6).tolist()


def small(d_model: int, **design: Any) -> Config:
    usual: dict[str, Any] = {"vocab_size": 1, "context": 8, "n_layers": 1, "n_heads": 1, "d_ff": 1}
    usual |= {"positions": "none", "scale_embeddings": False, "norm_position": "pre"}
    return Config(d_model=d_model, norm_eps=1e-18, **usual | design)


def holding(kind: type[Part], config: Config, weights: Mapping[str, Any]) -> Part:
    """Any other weight is 0, and any other norm is a plain one."""
    with torch.device("meta"):  # random weights would draw on the generator that threads share
        part = kind(config)
    blank = {
        name: torch.full(it.shape, float(name.endswith("gamma")), dtype=torch.float64)
        for name, it in part.named_parameters()
    }
    part.load_state_dict(blank | {name: tensor(it) for name, it in weights.items()}, assign=True)
    return part.requires_grad_(False)


def recording(*off: str, unfused: bool = False) -> Probe:
    """For a part on its own, whose tensors have no prefix."""
    return Probe(Plan(off=[(step, "") for step in off], unfused=[""] if unfused else [], keep=None))


class Look(NamedTuple):
    dots: list[float]
    scores: list[float]
    shares: list[float]


def look(query: Vector, keys: Collection[Vector], place: int, *off: str) -> Look:
    """One token's attention. `off` can name the mask and the score_scale."""
    probe = recording(*off)
    visible = visibility(torch.tensor([place]), len(keys), causal="mask" not in off)[0, 0]
    attention_weights(tensor([query]), tensor([*keys]), Context(visible), probe)
    steps = ("dot_products", "scores", "weights")
    return Look(*(plain(probe.plan.recorded[step][0]) for step in steps))


def through_blocks(
    config: Config, weights: Mapping[str, Any], vector: Vector, off: Collection[Edit] = ()
) -> dict[str, list[float]]:
    """Every tensor of one token's pass, by its name."""
    network = holding(Transformer, config, {"embedding.table": [vector], **weights})
    probe = probe_for(config, off, keep=None)
    network(torch.tensor([[0]]), probe)
    recorded = probe.plan.recorded.items()
    return {name: plain(it[0, 0]) for name, it in recorded if it.dim() == 3}


@lru_cache(maxsize=16)  # a goal asks again at every key press
def _knowing(*rows: tuple[float, ...]) -> Transformer:
    config = small(len(rows[0]), vocab_size=len(rows))
    return holding(Transformer, config, {"embedding.table": rows})


def logits(final: Vector, rows: Iterable[Vector]) -> list[float]:
    return plain(_knowing(*map(tuple, rows)).logits(tensor(final)))


def dot(a: Vector, b: Vector) -> float:
    """For choosing numbers quickly, and for following a learner's mistakes."""
    return sum(x * y for x, y in zip(a, b, strict=True))


def leads(values: Vector, at: int, by: float = 0) -> bool:
    """Is this one ahead of all the others, and by at least that much?"""
    gap = values[at] - max(value for other, value in enumerate(values) if other != at)
    return gap > 0 and gap >= by
