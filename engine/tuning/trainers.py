"""Training an adapter: to imitate some replies, or to prefer one reply to another."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adam import adam

from ..errors import InputError, NumbersOverflowedError
from ..gpu_lock import turn_on
from ..language_model import Model
from ..model import Config
from ..run import branching
from ..run.branching import Branches, Scored
from .adapter import untrained

SCALE = 2.0  # α / r
BETAS = 0.8, 0.99  # a short memory, for a run of a few steps
PART_BYTES = 2**29  # of working memory, for the texts that are read at once
PART_TOKENS = 256  # attention compares each with all, so many more would cost more than they save
FEWEST_BLOCKS = 4


@dataclass(frozen=True)
class Recipe:
    steps: int | None = None  # by default, enough to see a change
    rank: int = 4
    blocks: int | None = None  # how many of the last get adapters; by default, a quarter
    rate: float | None = None  # the learning rate; by default, smaller for a wider model
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            kind = "a number" if name == "rate" else "a whole number"
            is_number = isinstance(value, int | float if name == "rate" else int)
            if name != "seed" and value is not None and not (is_number and 0 < value < math.inf):
                raise InputError(f"{name} must be {kind} above zero, not {value!r}.")

    def first_block(self, config: Config) -> int:
        if (self.blocks or 0) > config.n_layers:
            raise InputError(f"blocks can be at most {config.n_layers} here, not {self.blocks}.")
        usual = max(FEWEST_BLOCKS, math.ceil(config.n_layers / 4))
        return max(0, config.n_layers - (self.blocks or usual))


def is_toy(config: Config) -> bool:
    return config.d_model <= 128


def bytes_per_token(config: Config, recipe: Recipe) -> int:
    """Roughly what a step holds until its gradients are known, if half of its tokens count."""
    block = 8 * config.d_model + (3 if config.gated else 2) * config.d_ff
    return 4 * ((config.n_layers - recipe.first_block(config)) * block + 2 * config.vocab_size)


class Trainer:
    """Every step sees all of the texts. `model` has the adapter as it is now."""

    usual_rate = 0.0  # times 1 / √d_model

    def __init__(self, base: Model, groups: Sequence[Sequence[Scored]], recipe: Recipe) -> None:
        self.groups, self.recipe = groups, recipe
        self.steps = recipe.steps or self.usual_steps(base.config)
        self.first = recipe.first_block(base.config)
        self.rate = recipe.rate or self.usual_rate / math.sqrt(base.config.d_model)
        with turn_on(base.device), torch.inference_mode(False), torch.enable_grad():
            self.adapter = untrained(base, self.first, recipe.rank, SCALE, recipe.seed)
            self.weights = [it.requires_grad_() for two in self.adapter.thin.values() for it in two]
            self.model = self.adapter.on(base)
            self._memory = [[torch.zeros_like(it) for it in self.weights] for _ in BETAS]
            self._counts = [torch.zeros(()) for _ in self.weights]
        self._branches: list[Branches] = []
        self.losses: list[float] = []  # after 0 steps, 1 step and so on
        self.log_chances: list[Tensor] = []  # of each text's scored tokens, at the last loss

    @staticmethod
    def usual_steps(config: Config) -> int:
        return 8 if is_toy(config) else 12

    def loss(self, group: int, log_chances: Sequence[Tensor]) -> Tensor:
        """One group's share of the loss."""
        raise NotImplementedError

    def measure(self, learns: bool = True) -> Iterator[None]:
        """The loss, and its gradient if it `learns`. It pauses between short parts."""
        total, seen = 0.0, list[Tensor]()
        for at, group in enumerate(self.groups):
            if at == len(self._branches):
                with turn_on(self.model.device), torch.inference_mode(False):
                    self._branches.append(Branches(self.model, group, self.first))
                yield
            with turn_on(self.model.device), torch.inference_mode(False):
                with torch.set_grad_enabled(learns):
                    log_chances = self._branches[at].log_chances(self.model)
                    loss = self.loss(at, log_chances)
                if learns:
                    loss.backward()
                total += loss.item()
                seen += [each.detach().cpu() for each in log_chances]
            yield
        if not math.isfinite(total):
            raise NumbersOverflowedError("The numbers overflowed. Try a lower learning rate.")
        self.losses.append(total)
        self.log_chances = seen

    def nudge(self) -> None:
        """One step of Adam, along the gradient that was last measured."""
        with turn_on(self.model.device), torch.no_grad():
            adam(
                self.weights,
                [torch.zeros_like(it) if it.grad is None else it.grad for it in self.weights],
                self._memory[0],
                self._memory[1],
                [],
                self._counts,
                fused=self.model.device.type == "cpu",
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=self.rate,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
        for weight in self.weights:
            weight.grad = None

    def step(self) -> float:
        """The loss before it."""
        for _ in self.measure():
            pass
        self.nudge()
        return self.losses[-1]


class Imitation(Trainer):
    """Supervised fine-tuning: make each reply's tokens likelier."""

    usual_rate = 0.04

    def __init__(
        self, base: Model, texts: Sequence[Scored], recipe: Recipe, memory: int = PART_BYTES
    ) -> None:
        most = min(PART_TOKENS, memory // bytes_per_token(base.config, recipe))
        super().__init__(base, branching.in_groups(texts, most), recipe)
        self.n_scored = sum(len(text.ids) - text.start for text in texts)

    @staticmethod
    def usual_steps(config: Config) -> int:
        """A toy learns less from each, and takes them in no time."""
        return 60 if is_toy(config) else 20

    def loss(self, group: int, log_chances: Sequence[Tensor]) -> Tensor:
        """The average surprise at the replies' tokens. The prompts' don't count."""
        return -torch.cat([*log_chances]).sum() / self.n_scored


def require_different(better: Scored, worse: Scored) -> None:
    if better == worse:
        raise InputError("The two replies are the same, so there is nothing to prefer.")


class Preference(Trainer):
    """Direct preference optimisation. Each group is a better text and a worse one."""

    usual_rate = 0.015
    beta = 0.1  # the larger it is, the sooner a lead is enough

    def __init__(self, base: Model, groups: Sequence[Sequence[Scored]], recipe: Recipe) -> None:
        for pair in groups:
            require_different(*pair)
        super().__init__(base, groups, recipe)
        self.first_leads: dict[int, Tensor] = {}

    def loss(self, group: int, log_chances: Sequence[Tensor]) -> Tensor:
        """It falls as the better reply's lead grows beyond what the frozen model gave it."""
        better, worse = (each.sum() for each in log_chances)
        lead = better - worse
        at_first = self.first_leads.setdefault(group, lead.detach())  # when B was zero
        return -F.logsigmoid(self.beta * (lead - at_first)) / len(self.groups)
