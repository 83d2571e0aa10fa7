"""The small model as it starts: nine words, four numbers a token, and weights set on purpose.

It matches a country and a verb to a dish or a drink. The four numbers are called a, b, c and d.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ..model import Config
from ..run import Edit

WIDTH, HEADS, D_K, NEURONS = 4, 2, 2, 4
FEWEST_TOKENS, MOST_TOKENS = 3, 5

# A word: its row of the table, and its row of the scoring weights.
#                a: which country, b: which verb, c: country or verb, d: how hard it asks
_WORDS = {
    "Italy": ([1, 0, 1, 0], [0, 0, 0, 0]),
    "Japan": ([-1, 0, 1, 0], [0, 0, 0, 0]),
    "eats": ([0, 1, -1, 0], [0, 0, 0, 0]),
    "drinks": ([0, -1, -1, 0], [0, 0, 0, 0]),
    "fresh": ([0, 0, 0, 1], [0, 0, 0, 0]),
    "pizza": ([1, 1, 0, 0], [0, 0, 2, 0]),
    "sushi": ([-1, 1, 0, 0], [0, 0, 0, 2]),
    "coffee": ([1, -1, 0, 0], [0, 0, -2, 0]),
    "tea": ([-1, -1, 0, 0], [0, 0, 0, -2]),
}
_KEEP_C_AND_D = [[0, 0], [0, 0], [1, 0], [0, 1]]
_KEEP_A_AND_B = [[1, 0], [0, 1], [0, 0], [0, 0]]
# Matrices are written as on paper: a token's row of numbers multiplies them from the left.
_WEIGHTS: dict[str, object] = {
    "table": [row for row, _ in _WORDS.values()],
    "places": [[0, 0, 0, place / 2] for place in range(MOST_TOKENS)],
    "stretch0": [[1] * WIDTH],
    "query0": [[0, 0], [0, 0], [0, 0], [1, -0.5]],  # wants a high c, and an early place
    "key0": _KEEP_C_AND_D,
    "value0": _KEEP_A_AND_B,
    "query1": [[0, 0], [0, 0], [0, 0], [-1, -0.5]],  # wants a low c
    "key1": _KEEP_C_AND_D,
    "value1": _KEEP_A_AND_B,
    "gather": [[1, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 1, 0, 0]],
    "stretch1": [[1] * WIDTH],
    "expand": [[1, -1, 1, -1], [1, 1, -1, -1], [0, 0, 0, 0], [0, 0, 0, 0]],  # a pair to a neuron
    "compress": [[0, 0, 2, -1], [0, 0, 0, 1], [0, 0, -2, -1], [0, 0, 0, -3]],
    "stretch2": [[1] * WIDTH],
    "scoring": [row for _, row in _WORDS.values()],
}
# The values of each switch, of which the first is the one that it starts on.
SWITCHES = {
    "positions": ("on", "off"),
    "scale": ("on", "off"),
    "mask": ("on", "off"),
    "activation": ("relu", "gelu", "off"),
    "norm": ("pre", "post"),
}


@dataclass(frozen=True, eq=False)
class Setup:
    """Everything that can be edited."""

    words: tuple[str, ...]
    ids: tuple[int, ...]
    target: int  # the id that the loss takes to be the right next word
    switches: Mapping[str, str]
    weights: Mapping[str, Tensor]

    @property
    def tokens(self) -> list[str]:
        return [self.words[id_] for id_ in self.ids]

    def equals(self, other: "Setup") -> bool:
        same_weights = all(grid.equal(other.weights[name]) for name, grid in self.weights.items())
        return same_weights and vars(self) | {"weights": None} == vars(other) | {"weights": None}

    def is_off(self, switch: str) -> bool:
        return self.switches[switch] == "off"

    @property
    def norm_first(self) -> bool:
        return self.switches["norm"] == "pre"

    @property
    def off(self) -> frozenset[Edit]:
        parts = {name: "score_scale" if name == "scale" else name for name in SWITCHES}
        return frozenset(Edit(part) for name, part in parts.items() if self.is_off(name))

    @property
    def config(self) -> Config:
        return Config(
            vocab_size=len(self.words),
            context=MOST_TOKENS,
            d_model=WIDTH,
            d_ff=NEURONS,
            n_layers=1,
            n_heads=HEADS,
            scale_embeddings=False,
            positions="learned",
            norm="rms",  # a zero stays a zero, so that the sums stay short
            norm_position="pre" if self.norm_first else "post",
            activation="gelu" if self.switches["activation"] == "gelu" else "relu",
            attention_bias=False,
            feed_forward_bias=False,
            tied_output=False,
        )


START = Setup(
    words=tuple(_WORDS),
    ids=(0, 2, 4),
    target=5,
    switches={name: values[0] for name, values in SWITCHES.items()},
    weights={name: torch.tensor(rows, dtype=torch.float32) for name, rows in _WEIGHTS.items()},
)
# The sentences that the weights were set for, and the word that should follow each.
INTENDED: dict[tuple[int, ...], int] = {(0, 2, 4): 5, (1, 2, 4): 6, (0, 3, 4): 7, (1, 3, 4): 8}
