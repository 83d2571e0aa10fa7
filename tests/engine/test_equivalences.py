"""Each shortcut gives the same numbers as the long way."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch

import engine
from engine import Edit
from engine.model import KVCache, Probe
from engine.run.probing import probe_for
from tests.engine.small_models import (
    DECODERS,
    DESIGNS,
    TEXT,
    Everywhere,
    assert_close,
    recording,
    small_model,
)

LONG = "the quick brown fox jumps over the lazy dog"


def assert_same_trace(ours, expected):
    assert (ours.ids, ours.names) == (expected.ids, expected.names)
    for name in expected.names:
        assert_close(ours[name], expected[name], 1e-4)
    for layer in range(expected.n_layers):
        assert_close(ours.attention(layer), expected.attention(layer), 1e-4)
    assert_close(ours.next_logits, expected.next_logits, 1e-4)


def fresh(model, text, edits=()):
    trace = replace(model).trace(text, edits)  # the same weights, with no last trace
    assert len(trace.chunks) == 1
    return trace


@pytest.mark.parametrize("edits", [(), ["score_scale.1", "head.0.1", "norm.2"]])
@pytest.mark.parametrize("design", DESIGNS)
def test_fused_equals_explicit(design, edits):
    model = small_model(design)
    trace = model.trace(TEXT, [it for it in edits if Edit.parse(it).fits(model.config)])
    probe = probe_for(model.config, trace.edits, keep=None)
    probe.plan.unfused = Everywhere()
    cross = trace.encoder and model.network.encode(model.batch_of(trace.encoder.ids), probe)
    assert_close(model.network(model.batch_of(trace.ids), probe, cross=cross)[0], trace["final"])
    for layer in range(trace.n_layers):
        assert_close(probe.plan.recorded[f"{layer}.attention.weights"][0], trace.attention(layer))


@pytest.mark.parametrize("steps", [False, True], ids=["fused", "explicit"])
@pytest.mark.parametrize("design", DECODERS)
def test_cached_equals_uncached(design, steps):
    model = small_model(design)
    ids, cache = model.batch_of(model.encode(TEXT)), KVCache()
    parts = ids.split([5, 1, 1, 7, 10], dim=1)
    cached = [model.network(part, recording(steps), cache=cache) for part in parts]
    assert cache.length == len(TEXT)
    assert_close(torch.cat(cached, dim=1), model.network(ids, Probe()))


@pytest.mark.parametrize("design", DECODERS)
@pytest.mark.slow
def test_threaded_equals_serial(design):
    model = small_model(design)

    def job(n):
        text, edits = LONG[: 10 + n % 30], [f"head.{n % 3}.{n % 4}"] * (n % 5 == 0)
        tokens = model.generate(text, max_new_tokens=4, seed=n, edits=edits)
        return model.trace(text, edits).logits, [token.id for token in tokens]

    serial = [job(n) for n in range(48)]
    with ThreadPoolExecutor(8) as pool:
        for ours, expected in zip(pool.map(job, range(48)), serial, strict=True):
            assert_close(ours[0], expected[0], 1e-4)
            assert ours[1] == expected[1]


@pytest.mark.parametrize("edits", [(), ["head.1.2", "positions"]])
@pytest.mark.parametrize("design", DECODERS)
def test_prefix_reuse_equals_fresh(design, edits):
    model = small_model(design)
    model.trace(LONG, edits)
    longer = LONG + " and runs"
    for text in (longer, longer, longer[:-2] + "sh", LONG[:20], LONG[:18] + "elsewhere"):
        trace = model.trace(text, edits)
        assert len(trace.chunks) > 1
        assert_same_trace(trace, fresh(model, text, edits))


def test_typing_a_long_text_keeps_a_bounded_chain():
    model, text = small_model("rotary"), LONG * 2
    traces = [model.trace(text[:length]) for length in range(16, len(text) + 1)]
    assert 1 < max(len(trace.chunks) for trace in traces) <= 24
    for trace in traces[::23]:  # later traces have not disturbed earlier ones
        assert_same_trace(trace, fresh(model, trace.ids))


@pytest.mark.parametrize(
    ("design", "before", "after"),
    [("encoder", (), ()), ("paper", "mask", "mask"), ("paper", (), "norm"), ("paper", "norm", ())],
)
def test_a_prefix_is_not_reused_when_it_would_differ(design, before, after):
    model = small_model(design)
    trace = model.trace(LONG + " too", after, reuse=model.trace(LONG, before))
    assert_same_trace(trace, fresh(model, LONG + " too", after))


def test_one_token_added_to_a_short_text_is_all_that_is_worked_out():
    model = small_model("rotary")
    trace = model.trace([5, 6, 7, 8], reuse=model.trace([5, 6, 7]))
    assert [chunk.length for chunk in trace.chunks] == [3, 1]
    torch.testing.assert_close(trace.logits, model.trace([5, 6, 7, 8]).logits, atol=1e-4, rtol=0)


def test_another_models_trace_is_not_reused():
    model = small_model("paper")
    trace = model.trace(LONG + " too", reuse=small_model("pre-norm").trace(LONG))
    assert_same_trace(trace, fresh(model, LONG + " too"))


def test_a_dropped_model_is_freed_without_garbage_collection():
    model = small_model()
    model.trace(LONG)
    watched = weakref.ref(model)
    gc.disable()
    try:
        del model
        assert watched() is None
    finally:
        gc.enable()


@pytest.mark.gpu
@pytest.mark.parametrize("family", ["gpt2", "bert", "llama"])
def test_gpu_equals_cpu(family, published):
    folder = published(family)
    on_gpu, on_cpu = (engine.load(folder, device).trace(TEXT) for device in ("cuda", "cpu"))
    assert_close(on_gpu.logits.cpu(), on_cpu.logits, 1e-3)
    assert_close(on_gpu.attention(1).cpu(), on_cpu.attention(1), 1e-3)
