"""The 2017 blocks give the numbers that `torch.nn`'s layers give."""

import math

import pytest
import torch
from torch import nn

from engine.model import Probe
from tests.engine.small_models import TEXT, assert_close, recording, small_model

IDS = torch.randint(4, 30, (3, 9), generator=torch.Generator().manual_seed(0))
REAL = torch.arange(9) < torch.tensor([[9], [5], [1]])


def torch_layer(block, config):
    crosses = hasattr(block, "cross_attention")
    layer = (nn.TransformerDecoderLayer if crosses else nn.TransformerEncoderLayer)(
        config.d_model,
        config.n_heads,
        config.d_ff,
        dropout=0.0,
        batch_first=True,
        norm_first=config.norm_position == "pre",
    )
    state = {}
    attentions = {"self_attn": "attention"} | (
        {"multihead_attn": "cross_attention"} if crosses else {}
    )
    for leaf in ("weight", "bias"):
        for theirs, ours in attentions.items():
            parts = [block.get_parameter(f"{ours}.{n}.{leaf}") for n in ("query", "key", "value")]
            state[f"{theirs}.in_proj_{leaf}"] = torch.cat(parts)
            state[f"{theirs}.out_proj.{leaf}"] = block.get_parameter(f"{ours}.output.{leaf}")
        state[f"linear1.{leaf}"] = block.get_parameter(f"feed_forward.expand.{leaf}")
        state[f"linear2.{leaf}"] = block.get_parameter(f"feed_forward.compress.{leaf}")
    for number, ours in enumerate([*attentions.values(), "feed_forward"], 1):
        norm = block.get_submodule(f"{ours}_norm")
        state |= {f"norm{number}.weight": norm.gamma, f"norm{number}.bias": norm.beta}
    layer.load_state_dict(state)
    return layer.requires_grad_(False)


def paper_embedding(model, ids):
    width = model.config.d_model
    waves = [
        [
            (math.cos if d % 2 else math.sin)(at / 10_000 ** (d // 2 * 2 / width))
            for d in range(width)
        ]
        for at in range(ids.size(1))
    ]
    return model.network.embedding.table[ids] * math.sqrt(width) + torch.tensor(waves)


def later(length):
    return torch.ones(length, length, dtype=torch.bool).triu(1)


@pytest.mark.parametrize("steps", [False, True], ids=["fused", "explicit"])
@pytest.mark.parametrize("norm_position", ["post", "pre"])
@pytest.mark.parametrize("causal", [True, False])
def test_encoder_layers_with_padding(causal, norm_position, steps):
    model = small_model(causal=causal, norm_position=norm_position)
    x = paper_embedding(model, IDS)
    for block in model.network.stack.blocks:
        x = torch_layer(block, model.config)(x, later(9) if causal else None, ~REAL)
    if norm := model.network.stack.final_norm:
        x = nn.functional.layer_norm(x, [32], norm.gamma, norm.beta)
    assert_close(model.network(IDS, recording(steps), real=REAL)[REAL], x[REAL])


@pytest.mark.parametrize("steps", [False, True], ids=["fused", "explicit"])
def test_encoder_and_decoder_with_padding(steps):
    model = small_model("translator")
    network, target = model.network, IDS.flip(0)[:, :6]
    memory, x = paper_embedding(model, IDS), paper_embedding(model, target)
    for block in network.encoder.blocks:
        memory = torch_layer(block, model.config)(memory, src_key_padding_mask=~REAL)
    for block in network.stack.blocks:
        x = torch_layer(block, model.config)(x, memory, later(6), memory_key_padding_mask=~REAL)
    probe = recording(steps)
    ours = network(target, probe, cross=network.encode(IDS, probe, REAL))
    assert_close(ours, x)
    assert_close(network.logits(ours), x @ network.embedding.table.T)


@pytest.mark.parametrize("output", ["", "a cat", "a cat that is longer than its source text"])
def test_all_three_kinds_of_attention_weights(output):
    model = small_model("translator")
    trace = model.trace(TEXT, output=output)
    encoder = torch_layer(trace.encoder.block(1), model.config)
    decoder = torch_layer(trace.block(1), model.config)

    def weights(attention, queries, keys, mask=None):
        return attention(queries, keys, keys, attn_mask=mask, average_attn_weights=False)[1]

    source, x = trace.encoder.hidden(1), trace.hidden(1)
    assert_close(trace.encoder.attention(1), weights(encoder.self_attn, source, source))
    assert_close(trace.attention(1), weights(decoder.self_attn, x, x, later(len(x))))
    x, memory = trace["1.attention.stream_out"], trace.encoder["final"]
    assert_close(trace.attention(1, cross=True), weights(decoder.multihead_attn, x, memory))


@pytest.mark.parametrize("design", ["encoder", "segments", "rotary"])
def test_padding_changes_nothing(design):
    network = small_model(design).network
    padded = network(IDS, Probe(), real=REAL)
    assert_close(padded[1, :5], network(IDS[1:2, :5], Probe())[0])
