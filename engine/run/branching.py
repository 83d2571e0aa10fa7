"""Several texts as one row with no padding, in which a beginning that they share is read once.

Each token sees only its own text's earlier tokens, so its numbers are those of that text alone.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from .probing import probe_for
from .runnable import Runnable


class Scored(NamedTuple):
    """A text, of which the tokens from `start` on are to be predicted."""

    ids: tuple[int, ...]
    start: int


def _paths(texts: Sequence[Scored]) -> list[list[int]]:
    """For each text, where in the row its tokens are. Its last is predicted, but never read."""
    seen, paths = dict[tuple[int, int], int](), []
    for text in texts:
        path = [-1]
        for id_ in text.ids[:-1]:
            path.append(seen.setdefault((path[-1], id_), len(seen)))
        paths.append(path[1:])
    return paths


def length(texts: Sequence[Scored]) -> int:
    """Of the row that they would make."""
    return 1 + max(path[-1] for path in _paths(texts))


def in_groups(texts: Sequence[Scored], most: int) -> list[list[Scored]]:
    """In order, so that each group's row has at most `most` tokens, unless one text alone has."""
    groups = [[texts[0]]]
    for text in texts[1:]:
        if length([*groups[-1], text]) > most:
            groups.append([])
        groups[-1].append(text)
    return groups


class Branches:
    """The blocks before `first` never change, so they are run only once, here."""

    def __init__(self, model: Runnable, texts: Sequence[Scored], first: int) -> None:
        self.first, paths = first, _paths(texts)
        tensor, count = partial(torch.tensor, device=model.device), length(texts)
        ids = torch.empty(count, dtype=torch.long, device=model.device)
        places, visible = torch.empty_like(ids), ids.new_zeros(count, count, dtype=torch.bool)
        for text, path in zip(texts, map(tensor, paths), strict=True):
            ids[path], places[path] = tensor(text.ids[:-1]), tensor(range(len(path)))
            visible[path[:, None], path] = path[:, None] >= path
        before = [path[text.start - 1 :] for text, path in zip(texts, paths, strict=True)]
        self.counts = [len(each) for each in before]
        predicting = tensor([at for each in before for at in each])
        self.predicting, self.rows = predicting.unique(return_inverse=True)
        self.targets = tensor([id_ for text in texts for id_ in text.ids[text.start :]])
        network, probe = model.network, probe_for(model.config, model.without)
        with torch.no_grad():
            context = network.stack.context(places, probe)
            self.context = replace(context, visible=visible[None, None])
            self.x = network.embedding(ids[None], places, None, probe.at("embedding"))
            for layer in range(first):
                self.x = network.stack.blocks[layer](self.x, self.context, None, probe.at(layer))

    def log_chances(self, model: Runnable) -> tuple[Tensor, ...]:
        """For each text, the logarithm of the chance that `model` gives each scored token."""
        network, config, x = model.network, model.config, self.x
        narrowed = partial(torch.index_select, dim=1, index=self.predicting)
        # After the last attention, only the tokens that predict something matter.
        last = f"{config.n_layers - 1}.feed_forward.stream_{'out' if config.side_by_side else 'in'}"
        probe = probe_for(config, model.without, then=[(last, narrowed)])
        for layer in range(self.first, config.n_layers):
            x = network.stack.blocks[layer](x, self.context, None, probe.at(layer))
        logits = network.logits(network.stack.finish(x, probe)[0])
        return logits.log_softmax(dim=-1)[self.rows, self.targets].split(self.counts)
