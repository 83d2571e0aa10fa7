"""The Transformer again, in float64 and plain loops. It shares only its weights with the engine."""

import math
from collections import defaultdict
from functools import cache

import torch
import torch.nn.functional as F

from tests.engine.small_models import TEXT, assert_close, small_model

OUTPUT = "a cat ran"
ACTIVATIONS = {
    "relu": lambda x: x.clamp(min=0),
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": lambda x: x / (1 + (-x).exp()),
}
model_of = cache(small_model)


def traced(design, edits=(), text=TEXT):
    return model_of(design).trace(text, edits, output=OUTPUT)


def assert_near(ours, expected, tolerance=1e-4):
    ours, expected = (torch.as_tensor(x, dtype=torch.float64).detach() for x in (ours, expected))
    assert_close(ours, expected, tolerance)


def turn(vector, place):
    """Rotary positions, as products of complex numbers."""
    half = len(vector) // 2
    angles = torch.tensor([place / 10_000 ** (i / half) for i in range(half)], dtype=torch.float64)
    turned = torch.complex(vector[:half], vector[half:]) * (1j * angles).exp()
    return torch.cat([turned.real, turned.imag])


class Plain:
    """A pass over a trace's tokens. `off` holds edits as strings, by default the trace's own."""

    def __init__(self, trace, off=None, ids=None):
        self.config, self.is_encoder = trace.model.config, trace.is_encoder
        self.off = set(map(str, trace.edits if off is None else off))
        self.weights = {n: w.double() for n, w in trace.model.network.state_dict().items()}
        self.stack = "encoder" if trace.is_encoder else "stack"
        self.memory = trace.encoder and Plain(trace.encoder, off).final
        self.seen = defaultdict(dict)  # by (layer, sublayer)
        self.streams = [self.embed(ids or trace.ids).requires_grad_()]
        for layer in range(trace.n_layers):
            self.streams.append(self.block(self.streams[-1], layer, self.config.norm_position))
        self.final = self.finish(self.streams[-1])
        self.logits = self.scores(self.final)

    def is_off(self, part, *numbers):
        own = ".".join(map(str, (part, *numbers)))
        return bool({part, f"encoder.{own}" if self.is_encoder else own} & self.off)

    def linear(self, x, name):
        return x @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def norm(self, x, name):
        if self.config.norm == "layer":
            x = x - x.mean(dim=-1, keepdim=True)
        x = x / ((x * x).mean(dim=-1, keepdim=True) + self.config.norm_eps).sqrt()
        return x * self.weights[f"{name}.gamma"] + self.weights.get(f"{name}.beta", 0)

    def embed(self, ids):
        config, width = self.config, self.config.d_model
        x = self.weights["embedding.table"][ids] * (width**0.5 if config.scale_embeddings else 1)
        if config.positions == "learned" and not self.is_off("positions"):
            x = x + self.weights["embedding.position_table"][: len(ids)]
        if config.positions == "sinusoidal" and not self.is_off("positions"):
            x = x + torch.tensor(
                [[wave(at, d, width) for d in range(width)] for at in range(len(x))]
            )
        return x

    def attention(self, x, layer, name="attention"):
        config, part, crosses = self.config, f"{self.stack}.blocks.{layer}.{name}", "cross" in name
        source, seen = self.memory if crosses else x, defaultdict(list)
        q = self.linear(x, f"{part}.query").split(config.d_k, dim=1)
        k, v = (self.linear(source, f"{part}.{n}").split(config.d_k, 1) for n in ("key", "value"))
        for head in range(config.n_heads):
            shared = head * config.kv_heads // config.n_heads
            step = {"query": q[head], "key": k[shared], "value": v[shared]}
            queries, keys = q[head], k[shared]
            if config.positions == "rotary" and not self.is_off("positions"):
                queries, keys = (
                    torch.stack([turn(row, at) for at, row in enumerate(rows)])
                    for rows in (queries, keys)
                )
            step["dot_products"] = queries @ keys.T
            divisor = 1 if self.is_off("score_scale", layer) else config.d_k**0.5
            step["scores"] = step["dot_products"] / divisor
            shares = (step["scores"] - step["scores"].detach().amax(1, keepdim=True)).exp()
            if config.causal and not (crosses or self.is_encoder or self.is_off("mask")):
                shares = shares.tril()
            step["weights"] = shares / shares.sum(dim=1, keepdim=True)
            step["output"] = step["weights"] @ v[shared]
            if self.is_off("cross_head" if crosses else "head", layer, head):
                step["output"] = 0 * step["output"]
            for key, tensor in step.items():
                seen[key].append(tensor)
        self.seen[layer, name] |= {key: torch.stack(each).detach() for key, each in seen.items()}
        return self.linear(torch.cat(seen["output"], dim=1), f"{part}.output")

    def feed_forward(self, x, layer, name="feed_forward"):
        part = f"{self.stack}.blocks.{layer}.{name}"
        expanded = bent = self.linear(x, f"{part}.expand")
        if not self.is_off("activation", layer):
            bent = ACTIVATIONS[self.config.activation](expanded)
        neurons = bent * self.linear(x, f"{part}.gated") if self.config.gated else bent
        self.seen[layer, name] |= {"expanded": expanded, "bent": bent, "neurons": neurons}
        return self.linear(neurons, f"{part}.compress")

    def block(self, x, layer, norm_position):
        for name in ("attention", "cross_attention", "feed_forward"):
            if name == "cross_attention" and self.memory is None:
                continue

            def norm(x, name=name):
                weights = f"{self.stack}.blocks.{layer}.{name}_norm"
                self.seen[layer, name]["before_norm"] = x
                return x if self.is_off("norm", layer) else self.norm(x, weights)

            work = self.feed_forward if name == "feed_forward" else self.attention
            read = norm(x) if norm_position == "pre" else x
            update = work(read, layer, name) * (0 if self.is_off(name, layer) else 1)
            total = update if self.is_off("residual", layer) else x + update
            self.seen[layer, name] |= {
                "stream_in": x,
                "input": read,
                "update": update,
                "sum": total,
            }
            x = self.seen[layer, name]["stream_out"] = (
                total if norm_position == "pre" else norm(total)
            )
        return x

    def finish(self, x):
        is_normed = self.config.norm_position == "pre" and "norm" not in self.off
        return self.norm(x, f"{self.stack}.final_norm") if is_normed else x

    def scores(self, final):
        return final @ self.weights.get("output_table", self.weights["embedding.table"]).T


def wave(place, dimension, width, base=10_000):
    angle = place / base ** (dimension // 2 * 2 / width)
    return math.cos(angle) if dimension % 2 else math.sin(angle)
