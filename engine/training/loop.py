"""The training loop: draw a batch, measure the loss, follow its gradient, repeat."""

import contextlib
import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor

from ..checkpoints.assembly import assemble, count_parameters, skeleton
from ..checkpoints.initial_weights import untrained
from ..errors import InputError
from ..gpu_lock import takes_turns, turn_on
from ..language_model import Model
from ..memory import require_memory
from ..model import Config, Probe, Transformer
from ..model.block import Block
from ..run.edits import checked
from ..run.probing import dropout, probe_for
from ..run.sampling import seeded
from .balance import imbalance, router_tensors
from .datasets import IGNORED, Batch, Dataset, in_parts
from .devices import free_gpu_memory, has_bfloat16, ran_out_of_memory
from .optimisers import Optimiser
from .recipes import Recipe

CPU = torch.device("cpu")
LARGEST_SEED = 2**32 - 1  # torch's CPU generator ignores higher bits
LOGITS_AT_ONCE = 2**20
EXPLODED = 20  # times the loss of blind guessing


class TrainingStoppedError(InputError):
    """The run can't go on. The message says why."""


@dataclass(frozen=True)
class Progress:
    step: int
    seconds: float  # spent on steps, without pauses or evaluation
    loss: float
    rate: float
    done: float  # from 0 to 1


@dataclass(frozen=True)
class Score:
    loss: float
    accuracy: float | None  # the share of whole answers that are right, where answers are exact


def memory_needed(config: Config, batch_tokens: int) -> int:
    """Weights, gradients, the optimiser's state, a snapshot, and what the backward pass keeps."""
    layers = config.n_layers + 2 * config.n_encoder_layers
    per_layer = 16 * config.d_model + 3 * config.d_ff + config.n_heads * config.context
    per_token = layers * per_layer + 4 * config.vocab_size
    return 4 * (6 * count_parameters(config) + max(batch_tokens, config.context) * per_token)


class Trainer:
    """One run. It draws only from its own generators, so runs side by side don't interact."""

    def __init__(
        self,
        data: Dataset,
        recipe: Recipe,
        seed: int = 0,
        device: torch.device = CPU,
        start: Model | None = None,
    ) -> None:
        if not 0 <= seed <= LARGEST_SEED:
            raise InputError(f"The seed must be from 0 to {LARGEST_SEED:,}, not {seed}.")
        if start and not recipe.warm_up:  # full-sized first steps would undo what it has learned
            recipe = replace(recipe, warm_up=recipe.steps // 10)
        self.data, self.recipe, self.device = data, recipe, device
        config = start.config if start else recipe.config(data)
        self.without = start.without if start else checked(recipe.without, config)
        needed = memory_needed(config, recipe.batch_tokens)
        require_memory(needed, "Training this model", free_gpu_memory(device))
        network = (
            _copy(start.network) if start else untrained(config, seeded(seed), recipe.zero_outputs)
        )
        self.earlier_steps, self.steps, self.seconds = start.steps if start else 0, 0, 0.0
        self._mixed = has_bfloat16(device)
        with turn_on(device), self._watching_memory():
            self.network = network.to(device)
            self.optimiser = Optimiser(self.network, recipe)
            self._dropout = torch.Generator("cpu" if device.type == "meta" else device)
            self._dropout.manual_seed(seed + 2)
        # Batches have a generator to themselves, so paired runs see the same ones.
        self._batches = seeded(seed + 1 + self.earlier_steps)
        self.last_batch: Batch | None = None
        self._loss_limit = EXPLODED * data.uniform_loss

    @contextlib.contextmanager
    def _watching_memory(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not ran_out_of_memory(error):
                raise
            raise TrainingStoppedError(
                f"The {self.device.type} device ran out of memory at step {self.steps + 1}. "
                "Try a smaller model, batch or context."
            ) from error

    def _precision(self) -> contextlib.AbstractContextManager[object]:
        return torch.autocast("cuda", torch.bfloat16) if self._mixed else contextlib.nullcontext()

    def final_vectors(self, batch: Batch, probe: Probe) -> Tensor:
        with self._precision():
            cross = None
            if batch.source is not None:
                real = batch.source != self.data.tokenizer.roles["pad"]
                cross = self.network.encode(batch.source, probe, real)
            return self.network(batch.inputs, probe, cross=cross)

    def _logits_of(self, final: Tensor) -> Tensor:
        with self._precision():
            return self.network.logits(final).float()

    def logits(self, batch: Batch, probe: Probe) -> Tensor:
        return self._logits_of(self.final_vectors(batch, probe))

    @takes_turns
    def learn(self, batch: Batch, rate: float) -> Tensor:
        """One step. Returns each target's cross-entropy before it, which is 0 where ignored."""
        recipe, batch = self.recipe, batch.to(self.device)
        config = self.network.config
        thinning = dropout(config, recipe.dropout, self._dropout)
        probe = probe_for(config, self.without, keep=router_tensors(config), then=thinning)
        self.network.zero_grad()
        targets = batch.targets.flatten()
        count = (targets != IGNORED).sum()
        # A CPU is several times faster on a large vocabulary when it scores few tokens at a time.
        size = max(64, LOGITS_AT_ONCE // config.vocab_size) if self.device == CPU else len(targets)
        with torch.enable_grad():
            final = self.final_vectors(batch, probe).flatten(0, 1)
            parts = [part.requires_grad_() for part in final.detach().split(size)]
            losses = [
                self._blame(part, wanted, count)
                for part, wanted in zip(parts, targets.split(size), strict=True)
            ]
            blame = torch.cat([part.grad for part in parts if part.grad is not None])
            if config.n_experts:  # this steers the routers, and is no part of the loss reported
                uneven = imbalance(config, probe, batch, self.data.tokenizer.roles.get("pad", -1))
                torch.autograd.backward([final, recipe.balancing * uneven], [blame, None])
            else:
                final.backward(blame)
        self.optimiser.step(rate)
        return torch.cat(losses).view_as(batch.targets)

    def _blame(self, final: Tensor, targets: Tensor, count: Tensor) -> Tensor:
        """Each target's cross-entropy. Its share of the gradient goes back as far as `final`."""
        scores = self._logits_of(final).log_softmax(dim=-1)
        losses = aim = F.nll_loss(scores, targets, reduction="none")
        if smoothing := self.recipe.label_smoothing:  # spread a little of the target over all
            aim = (1 - smoothing) * losses - smoothing * scores.mean(dim=-1) * (targets != IGNORED)
        (aim.sum() / count).backward()
        return losses.detach()

    @takes_turns
    def step(self, done: float) -> tuple[float, float]:
        """Learn from a fresh batch. Returns its loss and the learning rate."""
        began, rate = time.perf_counter(), self.recipe.rate(self.steps + 1, done)
        batch = self.data.batch(self.recipe.rows(self.data), self._batches)
        with self._watching_memory():
            self.last_batch, self.last_losses = batch, self.learn(batch, rate)
        loss = float(self.last_losses.sum()) / int((batch.targets != IGNORED).sum())
        self.steps += 1
        self.seconds += time.perf_counter() - began
        if self.steps == 1:  # a model without norms can start far worse than guessing
            self._loss_limit = max(self._loss_limit, 3 * loss)
        self.require_sound(loss)
        return loss, rate

    def require_sound(self, loss: float) -> None:
        if not math.isfinite(loss) or loss > self._loss_limit:
            what = f"exploded to {loss:.3g}" if math.isfinite(loss) else "stopped being a number"
            raise TrainingStoppedError(
                f"The loss {what} at step {self.steps}: the updates were too large for this "
                "model. Try a lower learning rate."
            )

    def run(self, seconds: float | None = None) -> Iterator[Progress]:
        """Train for the recipe's steps, or for `seconds`, reporting after each step."""

        def done() -> float:
            return min(1.0, self.seconds / seconds if seconds else self.steps / self.recipe.steps)

        while done() < 1:
            loss, rate = self.step(done())
            yield Progress(self.steps, self.seconds, loss, rate, done())

    @takes_turns
    @torch.no_grad()
    def score(self, whole: bool = False) -> Score:
        """The loss on held-out data: all of it, or a fixed sample."""
        held_out = self.data.held_out if whole else self.data.quick_held_out
        probe, total, right = probe_for(self.network.config, self.without), 0.0, 0
        for part in in_parts(held_out, self.data.tokenizer.vocab_size):
            with self._watching_memory():
                batch = part.to(self.device)
                logits, targets = self.logits(batch, probe), batch.targets
            total += float(
                F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")
            )
            if self.data.exact_answers:
                right += int(((logits.argmax(-1) == targets) | (targets == IGNORED)).all(1).sum())
        accuracy = right / len(held_out.inputs) if self.data.exact_answers else None
        return Score(total / int((held_out.targets != IGNORED).sum()), accuracy)

    @takes_turns
    def gradient_sizes(self) -> list[float]:
        """The length of the last gradient of each block, an encoder's first."""
        blocks = [module for module in self.network.modules() if isinstance(module, Block)]
        gradients = [[w.grad for w in b.parameters() if w.grad is not None] for b in blocks]
        return [float(torch.nn.utils.get_total_norm(each)) for each in gradients]

    @takes_turns
    def snapshot(self, name: str = "trained") -> Model:
        """A frozen copy on the CPU, which any page can open."""
        data, state = self.data, self.network.state_dict()
        weights = {key: weight.to("cpu", copy=True) for key, weight in state.items()}
        if not all(weight.isfinite().all() for weight in weights.values()):
            raise TrainingStoppedError(
                f"The weights stopped being numbers at step {self.steps}. "
                "Try a lower learning rate."
            )
        return Model(
            name,
            assemble(self.network.config, weights),
            data.tokenizer,
            data.objective,
            self.without,
            data.about,
            data.example,
            self.earlier_steps + self.steps,
        )

    @takes_turns
    def forked(self) -> "Trainer":
        """A copy with its own weights, optimiser and generators."""
        twin = copy.deepcopy(self, {id(self.data): self.data})
        for mine, theirs in zip(self.network.parameters(), twin.network.parameters(), strict=True):
            theirs.grad = mine.grad  # a step replaces gradients, and never changes them
        return twin

    @takes_turns
    def retire(self, last: Model) -> None:
        """It takes no more steps, so a snapshot can stand in for its working memory."""
        self.network = last.network
        del self.optimiser


def _copy(network: Transformer) -> Transformer:
    twin, row_major = skeleton(network.config), torch.contiguous_format
    weights = {name: w.clone(memory_format=row_major) for name, w in network.state_dict().items()}
    twin.load_state_dict(weights, assign=True)
    return twin
