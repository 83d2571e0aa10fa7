"""Rounding against a really rounded copy, and the bill against what torch counts."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from pytest import approx
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

import engine
from engine import expert_kernels, kernels
from engine.analysis.inference import rounding
from engine.analysis.inference.bill import bill
from engine.figures.inference.published import PUBLISHED
from engine.run.reading import Reader, Start
from engine.tuning import adapter
from tests.engine.small_models import DECODERS, TEXT, save_published, small_model, with_weights

WRITERS = [*DECODERS, "translator", "relative"]


def rounded_plainly(matrix, bits):
    """Each row, 32 weights at a time. It also counts the bits that would be stored."""
    result, stored = matrix.numpy().copy(), 0
    for first in range(0, result.shape[1], 32):
        group = result[:, first : first + 32]
        low = group.min(axis=1, keepdims=True)
        span = group.max(axis=1, keepdims=True) - low
        levels = np.rint((group - low) / span * (2**bits - 1)).astype(np.uint8)
        low, step = low.astype(np.float16), (span / (2**bits - 1)).astype(np.float16)
        group[:] = low.astype(np.float32) + levels * step.astype(np.float32)
        stored += bits * levels.size + 8 * (low.nbytes + step.nbytes)
    return torch.from_numpy(result), stored


def really_rounded(model, bits):
    stored = []

    def change(weights):
        for name, weight in weights.items():
            size = 32 * weight.numel()
            if ".blocks." in name and weight.dim() == 2 and "router" not in name and bits < 32:
                weights[name], size = rounded_plainly(weight, bits)
            stored.append(size)

    return with_weights(model, change), sum(stored) // 8


@pytest.mark.parametrize(
    ("design", "edits"), [*((it, []) for it in WRITERS), ("paper", ["mask", "head.0.1"])]
)
def test_each_width_writes_what_a_really_rounded_copy_does(design, edits):
    model = small_model(design)
    before = {name: it.clone() for name, it in model.network.state_dict().items()}
    start = Start(model, tuple(model.encode(TEXT)), model.trace(TEXT, edits, output=[]).edits)
    *_, found = rounding.written(start, 5)
    original = model.trace(TEXT, edits, output=[]).next_logits.softmax(0)
    for bits in rounding.WIDTHS:
        copy, size = really_rounded(model, bits)
        chances = copy.trace(TEXT, edits, output=[]).next_logits.softmax(0)
        best, favourite, moved = found.predictions[bits]
        assert best == approx((int(chances.argmax()), float(chances.max())), abs=1e-4)
        assert favourite == approx(float(chances[original.argmax()]), abs=1e-4)
        assert moved == approx(float((original - chances).clamp(min=0).sum()), abs=1e-4)
        assert start.text_of(found.texts[bits]) == "".join(copy.generate(TEXT, 5, 0, edits=edits))
        assert rounding.sizes(model).in_bytes[bits] == size
        corner = copy.network.stack.blocks[0].feed_forward.expand.weight[:8, :32]
        torch.testing.assert_close(rounding.corner(model).weights[bits], corner)
    assert found.predictions[2].moved > 10 * found.predictions[8].moved > 0
    assert all(it.equal(before[name]) for name, it in model.network.state_dict().items())


def test_an_adapter_stays_unrounded_on_rounded_weights_that_came_in_16_bits(tmp_path):
    save_published(tmp_path, "llama", torch.bfloat16)
    base, plain = engine.load(tmp_path), engine.load(tmp_path, editable=True)
    taught = adapter.untrained(base, 0, rank=2, scale=2.0, seed=0)
    for thin in taught.thin.values():
        thin.b.normal_(std=0.2, generator=torch.Generator().manual_seed(1))
    model = taught.on(base)
    *_, found = rounding.written(Start(model, tuple(model.encode(TEXT))), 3)
    for bits in rounding.WIDTHS:
        copy, size = really_rounded(plain, bits)
        steps = [*taught.on(replace(base, network=copy.network)).generate(TEXT, 3, 0)]
        assert found.texts[bits] == [step.id for step in steps]
        assert found.predictions[bits].best.probability == approx(steps[0].probability, abs=1e-4)
        assert rounding.sizes(model).in_bytes[bits] == size
    assert rounding.corner(model).weights[2].equal(rounding.corner(plain).weights[2])


def test_a_group_has_no_more_values_than_its_bits_can_name():
    weights = torch.randn(3, 70, generator=torch.Generator().manual_seed(0))
    weights[1] = 0.5
    for bits in (2, 3, 4):
        rounded = rounding.Groups(weights).rounded(bits)
        assert rounded[1].tolist() == [0.5] * 70
        assert all(1 < len(group.unique()) <= 2**bits for group in rounded[0].split(32))


@pytest.mark.parametrize("design", WRITERS)
def test_the_bill_is_what_torch_counts(design, monkeypatch):
    monkeypatch.setattr(expert_kernels, "SMALLEST_SKIPPED", 0)
    monkeypatch.setattr(kernels, "USE_ONEDNN", False)
    model = small_model(design)
    start, text = Start(model, (5, 6, 7, 8)), list(range(4, 15))
    reader = Reader(start)
    reader.logits([text[:-1]])
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        reader.logits([text])
    ours = bill(model.config, len(text), source=len(start.source))
    assert ours.operations == counter.get_total_flops()
    trace = model.trace(start.source or text, output=text[1:])
    kept = [trace[it].nbytes for it in trace.names if it.endswith((".keys", ".values"))]
    assert ours.cache_bytes == sum(kept)
    assert ours.weight_bytes == sum(it.nbytes for it in model.network.parameters())
    assert bill(model.config, 10**6) == bill(model.config, model.config.context)


def test_the_published_models_have_their_published_sizes():
    counts = {name: bill(config, 1).parameters for name, (_, config) in PUBLISHED.items()}
    assert counts.pop("gpt3") == approx(175e9, rel=0.003)
    assert counts == {
        "gpt2-xl": 1_557_611_200,
        "llama-8b": 8_030_261_248,
        "mixtral": 46_702_792_704,
        "llama-70b": 70_553_706_496,
        "llama-405b": 405_853_388_800,
    }
    assert bill(PUBLISHED["llama-8b"][1], 8192, bits=16).cache_bytes == 2**30
    assert bill(PUBLISHED["mixtral"][1], 1).weight_operations / 2 == approx(12.9e9, rel=0.02)
