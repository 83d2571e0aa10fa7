"""What to build and how to train it. Recipes are data."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from ..checkpoints.native import MOST_EXPERTS
from ..errors import InputError
from ..model.config import Activation, Config, Positions
from ..run.edits import Edit
from .datasets import Dataset, RunningText

Optimiser = Literal["muon", "adam", "sgd"]
MUST_BE_POSITIVE = {
    "d_model": "width",
    "n_layers": "number of layers",
    "n_heads": "number of heads",
    "experts_used": "number of experts used",
    "steps": "number of steps",
    "batch_tokens": "batch size",
    "learning_rate": "learning rate",
}
LARGEST_SETTING = 10**12
MOST_READINGS = 10  # of one text; beyond that it is learned by heart, and held-out loss rises
MOST_STEPS_TIMES_VOCABULARY = 1_200_000  # scoring a large vocabulary takes most of a step
FEWEST_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class Recipe:
    d_model: int = 64
    n_layers: int = 2
    n_heads: int = 4
    positions: Positions = "rotary"
    norm_position: Literal["pre", "post"] = "pre"
    activation: Activation = "relu"
    tied_output: bool = False
    bias: bool = False
    n_experts: int = 0  # above 0: a mixture, each of whose experts has d_model neurons
    experts_used: int = 2
    zero_outputs: bool = True  # each block starts as "change nothing"
    without: frozenset[Edit] = frozenset()

    steps: int = 1000
    batch_tokens: int = 1024
    optimiser: Optimiser = "muon"
    learning_rate: float = 0.05  # at its peak
    adam_share: float = 0.25  # of that rate, for the tables and vectors that Muon leaves to Adam
    warm_up: int = 0  # steps
    decay: Literal["linear", "inverse_sqrt", "none"] = "linear"
    betas: tuple[float, float] = (0.8, 0.95)
    eps: float = 1e-8
    weight_decay: float = 0.1
    dropout: float = 0.0
    label_smoothing: float = 0.0
    balancing: float = 0.02  # the price of an uneven load on the experts: see balance.py

    def __post_init__(self) -> None:
        for name, label in MUST_BE_POSITIVE.items():
            if not (value := getattr(self, name)) > 0:
                raise InputError(f"The {label} must be a positive number, not {value}.")
            if value > LARGEST_SETTING:
                raise InputError(f"The {label} is absurdly large: over {LARGEST_SETTING:,}.")
        if self.n_experts and not 2 <= self.n_experts <= MOST_EXPERTS:
            raise InputError(
                f"A mixture has from 2 to {MOST_EXPERTS} experts, not {self.n_experts}. "
                "For one plain network, choose 0."
            )

    def config(self, data: Dataset) -> Config:
        return Config(
            vocab_size=data.tokenizer.vocab_size,
            context=data.context,
            d_model=self.d_model,
            d_ff=(self.n_experts or 4) * self.d_model,
            n_layers=self.n_layers,
            n_heads=self.n_heads,
            causal=data.objective != "masked",
            n_encoder_layers=self.n_layers if data.objective == "translate" else 0,
            positions=self.positions,
            norm_position=self.norm_position,
            activation=self.activation,
            attention_bias=self.bias,
            feed_forward_bias=self.bias and not self.n_experts,
            tied_output=self.tied_output,
            n_experts=self.n_experts,
            experts_used=self.experts_used,
        )

    def rows(self, data: Dataset) -> int:
        return max(1, self.batch_tokens // data.context)

    def rate(self, step: int, progress: float) -> float:
        """The learning rate at `step` (from 1), when `progress` of the run is behind us."""
        rising = min(1.0, step / self.warm_up) if self.warm_up else 1.0
        if self.decay == "inverse_sqrt":
            return self.learning_rate * min(rising, math.sqrt(max(self.warm_up, 1) / step))
        falling = min(1.0, (1 - progress) / 0.6) if self.decay == "linear" else 1.0
        return self.learning_rate * rising * max(falling, 0.02)


def paper_peak_rate(d_model: int, warm_up: int) -> float:
    """The top of the paper's schedule, d_model^-0.5 * min(step^-0.5, step * warm_up^-1.5)."""
    return 1 / math.sqrt(d_model * warm_up)


FAST = Recipe()
# The paper warms up for 4,000 of its 100,000 steps. A run this short takes 400.
PAPER = Recipe(
    positions="sinusoidal",
    norm_position="post",
    tied_output=True,
    bias=True,
    zero_outputs=False,
    steps=1500,
    optimiser="adam",
    learning_rate=paper_peak_rate(64, 400),
    warm_up=400,
    decay="inverse_sqrt",
    betas=(0.9, 0.98),
    eps=1e-9,
    weight_decay=0.0,
    dropout=0.1,
    label_smoothing=0.1,
)
RECIPES = {"fast": FAST, "paper": PAPER}
USUAL_RATES: dict[Optimiser, float] = {"muon": FAST.learning_rate, "adam": 0.004, "sgd": 0.3}


def suited(recipe: Recipe, data: Dataset) -> Recipe:
    """`recipe`, with fewer steps where its usual number would only waste time or do harm."""
    if recipe.optimiser != "muon":  # the others need every step
        return recipe
    steps = min(recipe.steps, MOST_STEPS_TIMES_VOCABULARY // data.tokenizer.vocab_size)
    if data.exact_answers:
        steps = min(steps, recipe.steps * 3 // 5)
    elif isinstance(data, RunningText) and data.objective == "next":
        steps = min(steps, MOST_READINGS * len(data.train_ids) // recipe.batch_tokens)
    return replace(recipe, steps=min(recipe.steps, max(FEWEST_STEPS, round(steps, -1))))


def customised(base: Recipe, **changes: object) -> Recipe:
    """`base` with changes, and a learning rate that suits them unless one is given."""
    recipe = replace(base, **changes)  # type: ignore[arg-type]
    if "learning_rate" in changes:
        return recipe
    if recipe.optimiser != base.optimiser:
        return replace(recipe, learning_rate=USUAL_RATES[recipe.optimiser])
    if recipe.decay == "inverse_sqrt":
        return replace(recipe, learning_rate=paper_peak_rate(recipe.d_model, recipe.warm_up))
    return recipe
