"""Edits, reruns and gradients give what hooks on a `transformers` model give."""

from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
import torch

from engine import Add, Replace, run
from tests.engine.small_models import assert_close

IDS = list(range(40, 60))
D_K = 8
# Our name, and the module whose input or output it is.
HOOKS = {
    "gpt2": {
        "embedding.rows": ("transformer.wte", "output"),
        "embedding.positions": ("transformer.wpe", "output"),
        "0.attention.input": ("transformer.h.0.ln_1", "output"),
        "0.feed_forward.activated": ("transformer.h.0.mlp.c_proj", "input"),
        "1.attention.stream_in": ("transformer.h.1", "input"),
        "1.attention.heads": ("transformer.h.1.attn.c_proj", "input"),
        "1.feed_forward.output": ("transformer.h.1.mlp", "output"),
        "final": ("transformer.ln_f", "output"),
    },
    "bert": {
        "embedding.sum": ("bert.embeddings.LayerNorm", "input"),
        "0.attention.queries": ("bert.encoder.layer.0.attention.self.query", "output"),
        "0.attention.sum": ("bert.encoder.layer.0.attention.output.LayerNorm", "input"),
        "1.attention.stream_in": ("bert.encoder.layer.1", "input"),
        "1.attention.heads": ("bert.encoder.layer.1.attention.output.dense", "input"),
        "1.feed_forward.expanded": ("bert.encoder.layer.1.intermediate.dense", "output"),
    },
    "llama": {
        "embedding.rows": ("model.embed_tokens", "output"),
        "0.attention.unrotated_keys": ("model.layers.0.self_attn.k_proj", "output"),
        "0.feed_forward.gated": ("model.layers.0.mlp.up_proj", "output"),
        "1.attention.stream_in": ("model.layers.1", "input"),
        "1.attention.values": ("model.layers.1.self_attn.v_proj", "output"),
        "1.attention.heads": ("model.layers.1.self_attn.o_proj", "input"),
        "final.before_norm": ("model.norm", "input"),
    },
}
SITES = [(family, name) for family, names in HOOKS.items() for name in names]


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def by_head(name):
    return name.endswith(("queries", "keys", "values", "heads"))


@contextmanager
def hooked(reference, family, name, change):
    """`change` takes and gives the tensor as a trace lays it out."""
    path, side = HOOKS[family][name]

    def through(x):
        if not by_head(name):
            return change(x[0])[None]
        return change(x[0].unflatten(1, (-1, D_K)).transpose(0, 1)).transpose(0, 1).flatten(1)[None]

    module = reference.get_submodule(path)
    if side == "input":
        handle = module.register_forward_pre_hook(lambda _, xs: (through(xs[0]), *xs[1:]))
    else:
        handle = module.register_forward_hook(lambda _, __, output: through(output))
    with handle:
        yield


def by_hand(kind, value, token=None, head=None):
    def change(x):
        x = x.clone()
        part = x if head is None else x[head]
        part = part if token is None else part[..., token, :]
        part[...] = part + value if kind is Add else value
        return x

    return change


def logits_of(reference, ids=IDS):
    return reference(torch.tensor([ids]), use_cache=False).logits[0]


def ways_to_edit(name, shape):
    """(kind, value, token, head), for the whole tensor and each kind of part."""
    width = shape[-1]
    ways = [(Replace, noise(*shape), None, None), (Add, noise(width), None, None)]
    ways += [(Replace, 0.5, 3, None), (Add, noise(*shape[:-2], width), 17, None)]
    ways += [(Replace, noise(width), -1, None)]
    if by_head(name):
        ways += [(Replace, noise(*shape[1:]), None, 1), (Add, noise(width), 18, 0)]
    return ways


@pytest.mark.parametrize(("family", "name"), SITES)
def test_an_edit_alone_from_a_trace_or_in_a_batch(pair, family, name):
    model, reference = pair(family)
    plain, edits, expected = model.trace(IDS), [], []
    for kind, *arguments in ways_to_edit(name, plain[name].shape):
        with hooked(reference, family, name, by_hand(kind, *arguments)):
            expected.append(logits_of(reference))
        assert not torch.allclose(expected[-1], plain.logits, atol=1e-3)
        edits.append(kind(name, *arguments))
        model.forget()
        for reuse in (None, plain):
            assert_close(model.trace(IDS, edits[-1], reuse=reuse).logits, expected[-1], 1e-4)
    expected = torch.stack(expected)
    assert_close(model.logits(run.rerun(plain, edits)["final"]), expected, 1e-4)
    assert_close(run.scores(plain, edits), expected[:, -1], 1e-4)
    assert_close(run.scores(plain, edits, at=17, only=[9, 4]), expected[:, 17, [9, 4]], 1e-4)


@pytest.mark.parametrize("family", HOOKS)
def test_edits_to_one_tensor_apply_in_order_after_a_switch(pair, family):
    (model, reference), name = pair(family), "1.attention.heads"
    first, second = noise(D_K), noise(D_K, seed=1)
    edits = [Add(name, 9.0, 5), Replace(name, first, 5), Add(name, second, head=2), "head.1.2"]

    def change(heads):
        heads = by_hand(Replace, first, 5)(by_hand(Replace, 0.0, head=2)(heads))
        return by_hand(Add, second, head=2)(heads)

    with hooked(reference, family, name, change):
        assert_close(model.trace(IDS, edits).logits, logits_of(reference), 1e-4)


@pytest.mark.parametrize("family", HOOKS)
def test_an_edit_inside_fused_attention(pair, family, monkeypatch):
    (model, reference), softmax, layers = pair(family), torch.nn.functional.softmax, count()
    row = noise(len(IDS)).softmax(dim=0)
    edit = Replace("1.attention.weights", row, token=18, head=2)
    plain = model.trace(IDS)
    trace, batch = model.trace(IDS, edit), run.scores(plain, [(), edit], at=18)

    def edited_softmax(*arguments, **options):
        weights = softmax(*arguments, **options)
        if next(layers) == 1:
            weights[0, 2, 18] = row
        return weights

    monkeypatch.setattr(torch.nn.functional, "softmax", edited_softmax)
    expected = logits_of(reference)
    assert_close(trace.logits, expected, 1e-4)
    assert_close(batch, torch.stack([plain.logits[18], expected[18]]), 1e-4)
    assert_close(trace.attention(1)[2, 18], row)
    assert "1.attention.scores" in trace
    assert "0.attention.scores" not in trace


def test_an_edit_inside_a_fused_norm(pair):
    (model, reference), value = pair("gpt2"), noise(32)
    norm = reference.transformer.h[0].ln_1
    change = by_hand(Replace, value * norm.weight + norm.bias, 4)
    with hooked(reference, "gpt2", "0.attention.input", change):
        ours = model.trace(IDS, Replace("0.attention.normalised", value, 4))
        assert_close(ours.logits, logits_of(reference), 1e-4)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("reach", ["every token", "the prompt", "its last token"])
def test_generation(pair, family, reach):
    (model, reference), name, prompt = pair(family), "1.attention.stream_in", IDS[:6]
    value, token, changed = {
        "every token": (3 * noise(32), None, slice(None)),
        "the prompt": (3 * noise(6, 32), None, slice(6)),
        "its last token": (3 * noise(32), -1, 5),
    }[reach]
    ids = list(prompt)
    with hooked(reference, family, name, by_hand(Add, value, changed)):
        for step in model.generate(prompt, 5, temperature=0, edits=Add(name, value, token)):
            best = logits_of(reference, ids)[-1].softmax(dim=0).max(dim=0)
            assert step.id == best.indices
            assert step.probability == pytest.approx(float(best.values), rel=1e-3)
            ids.append(step.id)
    assert len(ids) == 11


@pytest.mark.parametrize("frugal", [False, True])
@pytest.mark.parametrize("family", HOOKS)
def test_gradients_of_a_batch(pair, family, frugal):
    (model, reference), edited = pair(family), "1.attention.stream_in"
    values = [0 * noise(32), noise(32), noise(32, seed=1)]
    each = [(), *(Add(edited, value, 2) for value in values[1:])]

    def difference(logits):
        return logits[..., 0] - logits[..., 1]

    options = {"at": 15, "only": [7, 3], "frugal": frugal}
    ours = run.gradients(model.trace(IDS), difference, list(HOOKS[family]), each, **options)
    for row, value in enumerate(values):
        zeros = {name: torch.zeros_like(ours[name][row]).requires_grad_() for name in ours}
        with ExitStack() as hooks:
            hooks.enter_context(hooked(reference, family, edited, by_hand(Add, value, 2)))
            for name, zero in zeros.items():
                hooks.enter_context(hooked(reference, family, name, zero.add))
            difference(logits_of(reference)[15, [7, 3]]).backward()
        for name, zero in zeros.items():
            assert zero.grad.any()
            assert_close(ours[name][row], zero.grad, 1e-4)


def test_patching_gpt2_gives_the_values_of_transformer_lens(load_model):
    model = load_model("gpt2")
    text = "<|endoftext|>When Mary and John went to the store, {} gave a drink to"
    clean, corrupted = (model.trace(text.format(name)) for name in ("John", "Mary"))
    names = model.encode(" Mary John")
    good, bad = (float(-trace.next_logits[names].diff()) for trace in (clean, corrupted))
    assert (good, bad) == pytest.approx((3.362, -2.479), abs=1e-3)

    def restored(places):
        each = [Replace(name, clean[name], token, head) for name, token, head in places]
        differences = -run.scores(corrupted, each, only=names).diff()[:, 0]
        return ((differences - bad) / (good - bad)).tolist()

    streams = [f"{layer}.attention.stream_in" for layer in range(12)]
    assert restored((name, 10, None) for name in streams) == pytest.approx(
        [1, 1, 1, 0.99, 0.98, 0.93, 0.93, 0.87, 0.63, 0.09, 0.03, 0.02], abs=0.006
    )
    assert restored((name, -1, None) for name in streams[7:]) == pytest.approx(
        [0.04, 0.33, 0.97, 1.02, 1], abs=0.006
    )
    heads = {(10, 7): -0.461, (8, 10): 0.253, (9, 9): 0.245, (8, 6): 0.220, (5, 5): 0.178}
    found = restored((f"{layer}.attention.heads", None, head) for layer, head in heads)
    assert found == pytest.approx(list(heads.values()), abs=1e-3)
