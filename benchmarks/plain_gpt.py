"""The baseline: a GPT with nanoGPT's character-level settings, in torch's stock parts only."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from engine.training.datasets import RunningText

PEAK_RATE, LAST_RATE, WARM_UP = 1e-3, 1e-4, 100
STEPS_BETWEEN_SCORES = 250


@dataclass(frozen=True)
class Settings:
    layers: int
    heads: int
    width: int
    context: int
    rows: int
    steps: int
    dropout: float


class Block(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.heads, width = settings.heads, settings.width
        self.first_norm, self.second_norm = (nn.LayerNorm(width, bias=False) for _ in range(2))
        self.qkv = nn.Linear(width, 3 * width, bias=False)
        self.mix = nn.Linear(width, width, bias=False)
        self.expand = nn.Linear(width, 4 * width, bias=False)
        self.compress = nn.Linear(4 * width, width, bias=False)
        self.dropout = nn.Dropout(settings.dropout)
        for layer in (self.qkv, self.expand):
            nn.init.normal_(layer.weight, std=0.02)
        for layer in (self.mix, self.compress):
            nn.init.normal_(layer.weight, std=0.02 / math.sqrt(2 * settings.layers))

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.first_norm(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        dropout = self.dropout.p if self.training else 0.0
        heads = F.scaled_dot_product_attention(q, k, v, dropout_p=dropout, is_causal=True)
        x = x + self.dropout(self.mix(heads.transpose(1, 2).flatten(2)))
        return x + self.dropout(self.compress(F.gelu(self.expand(self.second_norm(x)))))


class PlainGPT(nn.Module):
    def __init__(self, settings: Settings, vocab_size: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(0.02 * torch.randn(vocab_size, settings.width))
        self.places = nn.Parameter(0.02 * torch.randn(settings.context, settings.width))
        self.body = nn.Sequential(
            nn.Dropout(settings.dropout),
            *(Block(settings) for _ in range(settings.layers)),
            nn.LayerNorm(settings.width, bias=False),
        )

    def forward(self, inputs: Tensor, targets: Tensor) -> Tensor:
        """The summed cross-entropy."""
        with torch.autocast("cuda", torch.bfloat16, enabled=inputs.is_cuda):
            logits = F.linear(
                self.body(F.embedding(inputs, self.tokens) + self.places), self.tokens
            )
            return F.cross_entropy(logits.flatten(0, 1), targets.flatten(), reduction="sum")


def rate(step: int, steps: int) -> float:
    if step <= WARM_UP:
        return PEAK_RATE * step / WARM_UP
    falling = (1 + math.cos(math.pi * (step - WARM_UP) / (steps - WARM_UP))) / 2
    return LAST_RATE + falling * (PEAK_RATE - LAST_RATE)


@torch.no_grad()
def held_out_loss(model: PlainGPT, data: RunningText) -> float:
    held_out = data.held_out.to(model.tokens.device)
    model.eval()
    total = sum(map(model, held_out.inputs.split(64), held_out.targets.split(64)))
    model.train()
    return float(total / (held_out.targets >= 0).sum())


def train(
    settings: Settings, data: RunningText, seed: int, device: torch.device
) -> Iterator[tuple[int, float, float]]:
    """Now and then: the steps taken, the seconds that they took, and the held-out loss."""
    generator, on_gpu = torch.manual_seed(seed), device.type == "cuda"
    model = PlainGPT(settings, data.tokenizer.vocab_size).to(device)
    groups = [
        {"params": [w for w in model.parameters() if w.dim() == dim], "weight_decay": decay}
        for dim, decay in ((2, 0.1), (1, 0.0))
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=on_gpu or None)
    summed_loss = torch.compile(model) if on_gpu else model  # as the two recipes have it
    seconds = 0.0
    for step in range(1, settings.steps + 1):
        began = time.perf_counter()
        batch = data.batch(settings.rows, generator).to(device)
        for group in optimiser.param_groups:
            group["lr"] = rate(step, settings.steps)
        (summed_loss(batch.inputs, batch.targets) / batch.targets.numel()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        scoring = step % STEPS_BETWEEN_SCORES == 0 or step == settings.steps
        if on_gpu and scoring:
            torch.cuda.synchronize()
        if step > 1 or not on_gpu:  # compiling is not counted
            seconds += time.perf_counter() - began
        if scoring:
            yield step, seconds, held_out_loss(model, data)
