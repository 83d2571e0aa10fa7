"""An answer's lead as a sum of what the embedding, the heads and the feed-forward networks add."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ...run import Trace
from .. import direct_effect
from .question import Question


@dataclass(frozen=True, eq=False)
class Shares:
    lead: float  # over the rival, or else over the average score. The rest add up to it
    heads: Tensor  # (layers, heads). A translator's cross-attention heads follow its own
    feed_forward: Tensor  # (layers,)
    embedding: float
    biases: float  # of the norms, of attention's output, and of the scores
    edits: float  # what any `Replace` or `Add` put into the stream

    @property
    def table(self) -> Tensor:
        """(layers, parts): the heads, and then the feed-forward network."""
        return torch.cat([self.heads, self.feed_forward[:, None]], dim=1)

    @property
    def totals(self) -> dict[str, float]:
        return {
            "the heads": float(self.heads.sum()),
            "the feed-forward networks": float(self.feed_forward.sum()),
            "the embedding and the biases": self.embedding + self.biases,
        }


def crossings(trace: Trace) -> list[bool]:
    return [False, True] if trace.encoder else [False]


@torch.no_grad()
def shares(trace: Trace, question: Question) -> Shares:
    at, layers = question.position, range(trace.n_layers)
    route = direct_effect.route(trace, at, question.target, question.rival)
    toward, logits = route.of_outputs, trace.logits_at(at).double()
    each = [
        direct_effect.of_heads(trace, at, toward, layer, cross)
        for layer in layers
        for cross in crossings(trace)
    ]
    heads = torch.cat(each).view(len(layers), -1).cpu()
    outputs = [trace[f"{n}.feed_forward.output"][at] @ toward[n, "feed_forward"] for n in layers]
    feed_forward = torch.stack(outputs).cpu()
    embedding = float(trace.hidden(0)[at] @ route.direction)
    other = logits.mean() if question.rival is None else logits[question.rival]
    lead = float(logits[question.target] - other)
    rest = lead - float(heads.sum() + feed_forward.sum()) - embedding - route.biases
    return Shares(lead, heads, feed_forward, embedding, route.biases, rest if trace.patches else 0)


@dataclass(frozen=True)
class Reading:
    """By token read."""

    shares: Tensor  # of the head's attention
    effects: Tensor  # on the lead. They add up to the head's own
    source: int  # the token that gives most of that


def reading(trace: Trace, question: Question, layer: int, head: int, cross: bool) -> Reading:
    toward = direct_effect.directions(trace, question.position, question.target, question.rival)
    both = direct_effect.readings_in(trace, question.position, toward, layer, cross)
    visible = trace.visible(cross)[question.position]
    shares, effects = (each[head, visible].cpu() for each in both)
    return Reading(shares, effects, int((effects * effects.sum().sign()).argmax()))


def best_neuron(trace: Trace, question: Question, layer: int) -> tuple[int, float]:
    """The one that moves the lead most, either way, and by how much."""
    toward = direct_effect.directions(trace, question.position, question.target, question.rival)
    effects = direct_effect.of_neurons(trace, question.position, toward, layer)
    neuron = int(effects.abs().argmax())
    return neuron, float(effects[neuron])


def peak(table: Tensor) -> tuple[int, int, float]:
    """The row, column and value of the highest cell that is known."""
    row, column = divmod(int(table.nan_to_num(-torch.inf).argmax()), table.size(1))
    return row, column, float(table[row, column])
