"""Where a mixture's router sends each token."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..checkpoints.assembly import count_parameters
from ..model import Config
from ..run import Trace


def neurons_each(config: Config) -> int:
    return config.d_ff // (config.n_experts or 1)


def owner(config: Config, neuron: int) -> int:
    return neuron // neurons_each(config)


def parameters_used(config: Config) -> int:
    """By one token: all but those of the experts that it isn't sent to."""
    idle = config.n_experts - config.experts_used if config.n_experts else 0
    each = (3 if config.gated else 2) * config.d_model * neurons_each(config)
    return count_parameters(config) - (config.n_layers + config.n_encoder_layers) * idle * each


def shares(trace: Trace, layer: int) -> Tensor:
    """(token, expert). A plain network counts as one expert, which gets all of every token."""
    if not trace.model.config.n_experts:
        return torch.ones(len(trace), 1, device=trace.device)
    return trace[f"{layer}.feed_forward.router_shares"]


def shares_by_neuron(trace: Trace, layer: int) -> Tensor:
    """(token, neuron): what each neuron's output is multiplied by, and 0 if it isn't used."""
    return shares(trace, layer).repeat_interleave(neurons_each(trace.model.config), dim=1)


def neurons_used(trace: Trace, layer: int) -> int:
    """By each token."""
    return int(shares(trace, layer)[0].count_nonzero()) * neurons_each(trace.model.config)


def load(shares: Tensor) -> Tensor:
    """For each expert, the part of the tokens that is sent to it."""
    return (shares != 0).float().mean(dim=0)


@dataclass(frozen=True)
class Routing:
    """One token's, in one block."""

    scores: list[float]  # of every expert, even one that is switched off
    chosen: dict[int, float]  # with their shares, the largest first
    closed: list[int]

    @property
    def favourite(self) -> int:
        return self.scores.index(max(self.scores))


def routing(trace: Trace, layer: int, token: int) -> Routing:
    scores = trace[f"{layer}.feed_forward.router_scores"][token].tolist()
    given = sorted(enumerate(shares(trace, layer)[token].tolist()), key=lambda pair: -pair[1])
    closed = [n for n in range(len(scores)) if trace.is_off(f"expert.{n}", layer)]
    return Routing(scores, {expert: share for expert, share in given if share}, closed)


@dataclass(frozen=True)
class Routed:
    """The tokens of a text, each with its experts."""

    ids: Sequence[int]
    shares: Tensor  # (token, expert)


@dataclass(frozen=True)
class Overlap:
    """How many of their experts two tokens have in common, on average. None without such pairs."""

    unrelated: float | None  # different tokens, from different subjects
    same_subject: float | None  # different tokens
    same_token: float | None  # from different subjects


def _together(subjects: Mapping[str, Routed]) -> tuple[Tensor, Tensor]:
    ids = torch.tensor([id_ for it in subjects.values() for id_ in it.ids])
    return ids, torch.cat([it.shares for it in subjects.values()]).cpu() != 0


def overlap(subjects: Mapping[str, Routed]) -> Overlap:
    """Which says more about where a token is sent: the subject of its text, or which it is?"""
    ids, used = _together(subjects)
    about = torch.tensor([at for at, it in enumerate(subjects.values()) for _ in it.ids])
    common = used.float() @ used.float().T
    same_token, same_subject = ids[:, None] == ids, about[:, None] == about
    kinds = ~same_token & ~same_subject, ~same_token & same_subject, same_token & ~same_subject
    return Overlap(*(float(common[pairs].mean()) if pairs.any() else None for pairs in kinds))


def sent_to(subjects: Mapping[str, Routed], expert: int) -> dict[str, list[int]]:
    """From each subject, the different tokens that this expert gets, by falling share."""
    found = {}
    for name, it in subjects.items():
        given = sorted(zip(it.shares[:, expert].tolist(), it.ids, strict=True), reverse=True)
        found[name] = list(dict.fromkeys(id_ for share, id_ in given if share))
    return found
