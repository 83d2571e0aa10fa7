"""Each edit equals a change made another way: to the weights, the config or the arithmetic."""

import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from engine import Edit, InputError, Model
from engine.checkpoints.assembly import assemble
from engine.errors import NumbersOverflowedError
from engine.model import Context, Probe
from tests.engine.small_models import TEXT, assert_close, small_model, with_weights


def assert_edit_equals(model, edits, altered):
    expected = altered.trace(TEXT, output="a cat").logits
    assert_close(model.trace(TEXT, edits, output="a cat").logits, expected, 1e-4)
    assert not torch.allclose(model.trace(TEXT, output="a cat").logits, expected, atol=1e-3)


def scaled(model, factor, *fragments):
    def change(weights):
        for name, tensor in weights.items():
            if any(fragment in name for fragment in fragments):
                tensor *= factor

    return with_weights(model, change)


@pytest.mark.parametrize(
    ("design", "edit", "setting"),
    [
        ("paper", "embedding_scale", {"scale_embeddings": False}),
        ("paper", "positions", {"positions": "none"}),
        ("pre-norm", "positions", {"positions": "none"}),
        ("rotary", "positions", {"positions": "none"}),
        ("translator", "positions", {"positions": "none"}),
        ("paper", "mask", {"causal": False}),
        ("translator", "mask", {"causal": False}),
    ],
)
def test_edit_equals_another_config(design, edit, setting):
    model = small_model(design)
    network = assemble(replace(model.config, **setting), model.network.state_dict())
    assert_edit_equals(model, edit, Model("other", network, model.tokenizer, model.objective))


@pytest.mark.parametrize(
    ("design", "edit", "factor", "weights"),
    [
        ("paper", "attention", 0, ".attention.output."),
        ("rotary", "attention.1", 0, "1.attention.output."),
        ("pre-norm", "feed_forward", 0, ".compress."),
        ("encoder", "feed_forward.2", 0, "2.feed_forward.compress."),
        ("translator", "cross_attention", 0, "cross_attention.output."),
        ("translator", "attention", 0, ".attention.output."),
        ("translator", "attention.1", 0, "stack.blocks.1.attention.output."),
        ("translator", "encoder.attention.1", 0, "encoder.blocks.1.attention.output."),
        ("paper", "score_scale.1", math.sqrt(8), "1.attention.query."),
        ("rotary", "score_scale", math.sqrt(8), ".query."),
    ],
)
def test_edit_equals_scaling_weights(design, edit, factor, weights):
    model = small_model(design)
    assert_edit_equals(model, edit, scaled(model, factor, weights))


@pytest.mark.parametrize(
    ("design", "prefix", "attention"),
    [
        ("pre-norm", "head", "stack.blocks.1.attention"),
        ("rotary", "head", "stack.blocks.1.attention"),
        ("translator", "head", "stack.blocks.1.attention"),
        ("translator", "cross_head", "stack.blocks.1.cross_attention"),
        ("translator", "encoder.head", "encoder.blocks.1.attention"),
    ],
)
def test_heads_off_equals_zeroing_their_output_columns(design, prefix, attention):
    model = small_model(design)
    altered = with_weights(model, lambda w: w[f"{attention}.output.weight"][:, 8:24].zero_())
    assert_edit_equals(model, [f"{prefix}.1.1", f"{prefix}.1.2"], altered)


def test_without_its_activation_the_network_is_one_affine_map():
    trace = small_model().trace(TEXT, "activation.1")
    for layer in (0, 1):
        network = trace.block(layer).feed_forward
        matrix = network.compress.weight @ network.expand.weight
        bias = network.compress.weight @ network.expand.bias + network.compress.bias
        affine = trace[f"{layer}.feed_forward.input"] @ matrix.T + bias
        is_affine = torch.allclose(trace[f"{layer}.feed_forward.output"], affine, atol=1e-4)
        assert is_affine == (layer == 1)


@pytest.mark.parametrize("design", ["paper", "pre-norm"])
@pytest.mark.parametrize("edit", ["norm", "norm.1", "residual", "residual.1"])
def test_block_wiring(design, edit):
    model = small_model(design)
    trace, off = model.trace(TEXT, edit), Edit.parse(edit)
    own, x = Context(trace.visible()), trace.hidden(0)[None]

    def normed(x, norm, layer):
        skipped = off.part == "norm" and off.layer in (None, layer)
        return x if skipped else F.layer_norm(x, [32], norm.gamma, norm.beta)

    for layer, block in enumerate(trace.stack.blocks):
        kept = 0 if off.part == "residual" and off.layer in (None, layer) else 1
        for f, to, norm in (
            (block.attention, [own], block.attention_norm),
            (block.feed_forward, [], block.feed_forward_norm),
        ):
            if design == "paper":
                x = normed(kept * x + f(x, *to, Probe()), norm, layer)
            else:
                x = kept * x + f(normed(x, norm, layer), *to, Probe())
    if design == "pre-norm":
        x = normed(x, trace.stack.final_norm, "final")
    assert_close(trace["final"], x[0])


def test_a_part_left_out_in_training_stays_off():
    model = small_model()
    without = replace(model, without=frozenset({Edit("mask")}))
    assert_edit_equals(model, "mask", without)
    assert not without.trace(TEXT).causal


def test_overflow_is_reported():
    model = scaled(small_model(), 1e8, "feed_forward.compress", "feed_forward.expand")
    with pytest.raises(NumbersOverflowedError):
        model.trace(TEXT, "norm")
    with pytest.raises(NumbersOverflowedError):
        list(model.generate(TEXT, edits="norm"))


@pytest.mark.parametrize("text", ["norm", "norm.3", "head.5.1", "encoder.head.0.0", "mask"])
def test_an_edit_survives_being_written(text):
    assert str(Edit.parse(text)) == text
    assert len({Edit.parse(text), Edit.parse(text)}) == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("wings", "Unknown edit 'wings'"),
        ("head.-1.0", "Unknown edit"),
        ("", "Unknown edit"),
        ("head.1", "layer and number"),
        ("norm.1.1", "doesn't take a head"),
        ("mask.1", "whole model"),
        ("encoder.norm", "needs a layer"),
        ("head.3.0", "no head 0 in block 3"),
        ("head.0.4", "no head 4 in block 0"),
        (Edit("head", 0, -1), "no head -1 in block 0"),
        ("norm.99", "no norms in block 99"),
        ("encoder.norm.0", "no norms in encoder block 0"),
        ("cross_attention", "no cross-attention"),
        ("embedding_scale", "no √d_model scaling"),
    ],
)
def test_a_bad_edit_is_refused(edit, message):
    with pytest.raises(InputError, match=message):
        small_model("rotary").trace(TEXT, edit)
