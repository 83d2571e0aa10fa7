"""A LoRA step against `peft` on `transformers`, and how soon SmolLM2 learns ten examples.

Both sides start from one adapter, take turns at steps of Adam, and must agree on every loss.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence

import engine
from engine import Model, tuning
from engine.checkpoints import catalogue, download
from engine.run.branching import Scored
from engine.tuning import Example
from engine.tuning.example_files import parse
from engine.tuning.examples import all_scored
from engine.tuning.trainers import BETAS, Imitation, Recipe
from ui import assets

from .timing import Budgeted, Row, medians, print_table

MODEL = "smollm2"
IGNORED = -100  # as a label, in `transformers`
TOLERANCE = 2e-3


class Baseline:
    """The usual way: one padded batch, with labels on the replies alone."""

    def __init__(self, ours: Imitation, texts: Sequence[Scored]) -> None:
        from peft import PeftModel
        from transformers import AutoModelForCausalLM

        folder = download.fetch(catalogue.DOWNLOADED[MODEL])
        base = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        with tempfile.TemporaryDirectory() as saved:
            ours.adapter.save(saved)
            self.model: Any = PeftModel.from_pretrained(base, saved, is_trainable=True)
        weights = [it for it in self.model.parameters() if it.requires_grad]
        self.optimiser = torch.optim.Adam(weights, ours.rate, BETAS, fused=True)
        rows = [torch.tensor(text.ids) for text in texts]
        labels = [torch.tensor([IGNORED] * start + [*ids[start:]]) for ids, start in texts]
        self.batch = {
            "input_ids": pad_sequence(rows, batch_first=True),
            "attention_mask": pad_sequence([*map(torch.ones_like, rows)], batch_first=True),
            "labels": pad_sequence(labels, batch_first=True, padding_value=IGNORED),
        }
        self.losses: list[float] = []

    def step(self) -> None:
        loss = self.model(**self.batch, use_cache=False).loss
        loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        self.losses.append(loss.item())


def steps(model: Model, examples: Sequence[Example], blocks: int | None, repeats: int) -> Row:
    texts = all_scored(model, examples)
    ours = Imitation(model, texts, Recipe(blocks=blocks))
    baseline = Baseline(ours, texts)
    times = medians(lambda: None, repeats, lambda _: ours.step(), lambda _: baseline.step())
    if any(abs(a - b) > TOLERANCE for a, b in zip(ours.losses, baseline.losses, strict=True)):
        raise SystemExit(f"The losses differ: {ours.losses} against {baseline.losses}.")
    adapted = f"{model.config.n_layers - ours.first} of {model.config.n_layers} blocks"
    return Row(f"A LoRA step on ten examples, {adapted}", times[0], times[1], target=2)


def learning(model: Model, examples: Sequence[Example]) -> Budgeted:
    began = time.perf_counter()
    taught = tuning.teach(model, examples).on(model)
    taken = time.perf_counter() - began
    right = sum(tuning.reply(taught, each.prompt) == each.reply for each in examples)
    if right < 0.8 * len(examples):
        raise SystemExit(f"Only {right} of {len(examples)} replies were learned.")
    return Budgeted(f"Teaching ten examples, of which it then repeats {right} exactly", taken, 30)


def rows(repeats: int) -> Iterator[Row | Budgeted]:
    model = engine.load(MODEL)
    examples = parse(assets.table("teaching.toml")["usual"]["examples"], "The examples").examples
    taught = learning(model, examples)  # first, so that it pays for everything that starts cold
    yield steps(model, examples, None, repeats)
    yield steps(model, examples, model.config.n_layers, repeats)
    yield taught


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    print(f"LoRA on SmolLM2, against peft, on {torch.get_num_threads()} threads\n")
    print_table(rows(repeats))


if __name__ == "__main__":
    main()
