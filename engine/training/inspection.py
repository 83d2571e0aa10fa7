"""Looking inside a run: one step opened up, and what a snapshot has learned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..analysis.embeddings import pca
from ..analysis.prediction import top_guesses
from ..errors import NumbersOverflowedError
from ..gpu_lock import takes_turns
from ..language_model import Model
from .datasets import IGNORED, Batch, Dataset, Examples
from .loop import Progress, Trainer

SHOWN = 16  # rows and columns of the watched matrix


@dataclass(frozen=True)
class OpenedStep:
    progress: Progress
    batch: Batch
    losses: Tensor  # (row, token)
    name: str  # of the watched matrix; the rest is its top left corner
    rate: float  # that matrix's own
    before: Tensor
    gradient: Tensor
    after: Tensor

    @property
    def steepest(self) -> tuple[int, int]:
        return divmod(int(self.gradient.abs().argmax()), self.gradient.size(1))

    def row(self, number: int, most: int) -> tuple[list[int], list[int | None], list[float | None]]:
        """Inputs, targets and losses, with None where a place isn't scored."""
        targets = [None if t == IGNORED else t for t in self.batch.targets[number, :most].tolist()]
        losses = zip(targets, self.losses[number, :most].tolist(), strict=True)
        return (
            self.batch.inputs[number, :most].tolist(),
            targets,
            [None if t is None else x for t, x in losses],
        )


@takes_turns
def open_step(
    trainer: Trainer, steps: Iterator[Progress]
) -> tuple[Progress | None, OpenedStep | None]:
    """Take the next step, and keep its batch and what it did to the output matrix."""
    watched = trainer.network.output_rows
    before = watched.detach().to("cpu", copy=True)
    progress = next(steps, None)
    if progress is None or trainer.last_batch is None or watched.grad is None:
        return progress, None
    first = min(len(trainer.data.tokenizer.special_ids), max(0, len(before) - SHOWN))
    corners = (
        t.detach().cpu()[first : first + SHOWN, :SHOWN].clone()
        for t in (before, watched.grad, watched)
    )
    share = trainer.recipe.adam_share if trainer.recipe.optimiser == "muon" else 1.0
    name = "embedding table" if trainer.network.config.tied_output else "output table"
    return progress, OpenedStep(
        progress,
        trainer.last_batch,
        trainer.last_losses.cpu(),
        name,
        progress.rate * share,
        *corners,
    )


def samples(model: Model, data: Dataset) -> list[tuple[str, str, str | None]]:
    """Prompts, what the model makes of each, and the right answer where there is one."""
    try:
        if isinstance(data, Examples):
            between = " → " if model.objective == "translate" else ""  # a task has its own "="
            return [
                (asked + between, _written(model, asked, 0), answer)
                for asked, answer in data.questions[:3]
            ]
        if model.objective == "next":
            return [(model.example, _written(model, model.example, 0.8), None)]
        ids = data.quick_held_out.inputs[0, :12].tolist()
        ids[len(ids) // 2] = model.tokenizer.roles["mask"]
        trace = model.trace(ids)
        guess = top_guesses(trace, trace.predicts_at, 1)[0].id
        return [(model.tokenizer.decode(trace.ids), f" → {model.tokenizer.token(guess)}", None)]
    except NumbersOverflowedError:
        return []


def _written(model: Model, prompt: str, temperature: float) -> str:
    room = model.config.context - (
        0 if model.objective == "translate" else len(model.encode(prompt))
    )
    count = min(room, 40 if model.tokenizer.kind == "character" else 20)
    return "".join(model.generate(prompt, count, temperature, seed=0))


def common_tokens(data: Dataset, count: int) -> list[int]:
    counts = data.quick_held_out.inputs.flatten().bincount(minlength=data.tokenizer.vocab_size)
    counts[list(data.tokenizer.special_ids)] = 0
    return counts.topk(max(1, min(count, int(counts.count_nonzero())))).indices.tolist()


def embedding_maps(snapshots: Sequence[Model], ids: list[int]) -> list[Tensor]:
    """The same tokens in each snapshot, all on the last one's axes so that movement is real."""
    tables = [
        torch.nn.functional.normalize(m.network.embedding.table[ids], dim=1) for m in snapshots
    ]
    last = pca(tables[-1], 2)
    assert last.axes is not None and last.centre is not None
    return [(table - last.centre) @ last.axes.T for table in tables]


def example_attention(
    model: Model, layer: int, head: int, like: Model
) -> tuple[Tensor, list[int], list[int]]:
    """Weights, query ids and key ids for the example. A translator follows `like`'s translation."""
    if model.objective != "translate":
        trace = model.trace(model.encode(model.example)[:24])
        weights = trace.attention(layer)[head].masked_fill(~trace.visible(), torch.nan)
        return weights, trace.ids, trace.ids
    trace = model.trace(model.example, output=like.trace(like.example).ids[1:13])
    assert trace.encoder
    return trace.attention(layer, cross=True)[head], trace.ids, trace.encoder.ids
