"""About how long a run will take, without building its model."""

from dataclasses import replace
from functools import cache

import torch

from ..clocks import work_clock
from ..model import Config
from . import corpora
from .loop import Trainer
from .recipes import FAST, Recipe

# What other work costs, in multiplications of a large matrix product. Fitted on a CPU.
ACTIVATION_COST = 2500  # norms, residuals and activations: per token, block and dimension
DROPOUT_COST = 700  # likewise
ROUTING_COST = 550  # per token and neuron of a mixture, which computes them all while it trains
SCORE_COST = 300  # per attention score
LOGIT_COST = 200
UPDATE_COST = 100  # per weight
MUON_COST = 25  # per weight and dimension


def _blocks(config: Config) -> float:
    """Cross-attention makes a decoder's block about half as dear again."""
    return config.n_layers + 1.5 * config.n_encoder_layers


def _work(config: Config, recipe: Recipe) -> float:
    width, tokens = config.d_model, max(1, recipe.batch_tokens // config.context) * config.context
    if config.n_encoder_layers:  # sentence pairs fill only part of the context
        tokens = tokens * 3 // 5
    weights = _blocks(config) * width * (4 * width + 2 * config.d_ff)
    table = config.vocab_size * width
    per_block = width * (ACTIVATION_COST + (DROPOUT_COST if recipe.dropout else 0))
    per_block += ROUTING_COST * config.d_ff if config.n_experts else 0
    per_block += config.context * (10 * width + SCORE_COST * config.n_heads)
    per_token = 3 * (weights + table) + _blocks(config) * per_block + LOGIT_COST * config.vocab_size
    muon = MUON_COST * width * weights if recipe.optimiser == "muon" else 0
    return tokens * per_token + muon + UPDATE_COST * (weights + 2 * table)


def _timed_step(recipe: Recipe, context: int, device: torch.device) -> tuple[float, float]:
    """The seconds that one step of a small model takes, and the work in it."""
    trainer = Trainer(corpora.from_text("0123456789" * context, "char", context), recipe, 0, device)
    times = []
    for _ in range(8):  # the first sets things up, and any may be disturbed
        began = work_clock(device)
        trainer.step(0)
        times.append(work_clock(device) - began)
    return min(times), _work(trainer.network.config, recipe)


@cache
def _speeds(device: torch.device) -> tuple[float, float]:
    """Seconds for each block however little it does, and seconds for each unit of work."""
    idle = replace(FAST, d_model=8, n_heads=1, n_layers=2, batch_tokens=4)
    busy = replace(FAST, d_model=64, n_heads=4, n_layers=2, batch_tokens=1024)
    if device.type != "cpu":  # it takes far more to keep a GPU busy
        busy = replace(busy, d_model=256, batch_tokens=16_384)
    overhead, _ = _timed_step(idle, 4, device)
    seconds, work = _timed_step(busy, 64, device)
    return overhead / idle.n_layers, max(seconds - overhead, seconds / 10) / work


def estimate_seconds(config: Config, recipe: Recipe, device: torch.device) -> float:
    per_block, per_unit = _speeds(device)
    return recipe.steps * (per_block * _blocks(config) + per_unit * _work(config, recipe))
