"""A rerun does only the work that is needed, and agrees with a whole pass."""

from dataclasses import replace

import pytest
import torch

from engine import Add, Edit, InputError, Replace, run
from engine.model.names import TENSORS, site_of
from engine.run import packing, reruns
from engine.run.probing import dropout, probe_for
from engine.run.sampling import seeded
from tests.engine.small_models import DECODERS, DESIGNS, TEXT, assert_close, recording, small_model

OUTPUT = "a cat ran after a mouse"
VECTOR = torch.linspace(-1, 1, 32)


def whole_pass(model, edits):
    return replace(model).trace(TEXT, edits, output=OUTPUT)  # a copy has no last trace


def blocks_run(model):
    """A list that gains (layer, rows, tokens) whenever a block runs."""
    calls = []
    for layer, block in enumerate(model.network.stack.blocks):
        block.register_forward_pre_hook(lambda _, xs, n=layer: calls.append((n, *xs[0].shape[:2])))
    return calls


def every_tensor(model):
    probe, ids = recording(steps=True), model.batch_of(model.encode(TEXT))
    cross = model.network.encode(ids, probe) if model.objective == "translate" else None
    model.network(ids, probe, cross=cross)
    return probe.plan.recorded


def test_the_declared_names_are_those_that_passes_reach():
    sites = [site_of(name) for design in DESIGNS for name in every_tensor(small_model(design))]
    declared = {(part, step) for part, steps in TENSORS.items() for step in steps}
    never_rotated = {("cross_attention", f"unrotated_{name}") for name in ("queries", "keys")}
    assert {(site.part, site.step) for site in sites} == declared - never_rotated


@pytest.mark.parametrize("design", DESIGNS)
def test_every_tensor_can_be_edited_in_its_declared_shape(design):
    model = small_model(design, n_layers=1)
    plain = model.trace(TEXT, output=TEXT[1:])
    for name, tensor in every_tensor(model).items():
        if plain.encoder:
            tensor = run.rerun(plain, keep=[name])[name]
        nudge = torch.rand(tensor.shape[1:], generator=seeded(0))
        finals = run.rerun(plain, [Replace(name, tensor[0]), Add(name, nudge)])["final"]
        assert_close(finals[0], plain["final"], 1e-4)
        assert not torch.allclose(finals[1], plain["final"], atol=1e-4), name


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("at_once", [1, 60, 512])
@pytest.mark.slow
def test_a_mixed_batch_equals_separate_passes(design, at_once, monkeypatch):
    monkeypatch.setattr(reruns, "TOKENS_AT_ONCE", at_once)
    model, base = small_model(design), ["head.0.1", Add("1.feed_forward.output", VECTOR, 19)]
    each = [[], ["norm.1"], ["attention"], ["head.2.0", "residual.2"], ["positions"]]
    each += [[Add("2.attention.input", VECTOR, token)] for token in (20, 2, 11)]
    each += [[Replace("embedding.rows", VECTOR, 7)], [Add("1.attention.scores", VECTOR[:24], 9)]]
    each += [["mask"]] if model.config.causal else []
    if design == "translator":
        each += [["encoder.head.1.1"], [Replace("encoder.final", 0, 3)]]
        each += [[Replace("1.cross_attention.values", 0, token=23, head=1)]]
    keep = ["final", "2.attention.queries", "2.feed_forward.activated"]
    found = run.rerun(whole_pass(model, base), each, keep=keep, tokens=range(18, 21))
    for row, edits in enumerate(each):
        expected = whole_pass(model, base + edits)
        for name in keep:
            assert_close(found[name][row], expected[name][..., 18:21, :], 1e-4)


@pytest.mark.parametrize("design", DECODERS)
@pytest.mark.parametrize("at_once", [1, 256])
def test_packed_variants_equal_separate_passes(design, at_once, monkeypatch):
    monkeypatch.setattr(packing, "PACKED_TOKENS", at_once)
    if design != "side by side":  # which has to take the slower way
        monkeypatch.setattr(reruns, "in_batches", None)  # so that they must be packed
    model, base = small_model(design, n_segments=2), ["head.0.1", "residual.2"]
    each = [[], ["head.2.0"], ["feed_forward"], [Add("final", VECTOR, 20)]]
    each += [[Add("2.feed_forward.output", VECTOR, token)] for token in (20, 19)]
    each += [[Replace("embedding.rows", VECTOR, 7), Add("1.attention.keys", 1, 9, head=1)]]
    each += [[Replace("1.attention.heads", 0, range(11, 15), 2)], [Add("0.attention.sum", 1, 22)]]
    found = run.scores(whole_pass(model, base), each, at=20)
    for row, edits in zip(found, each, strict=True):
        assert_close(row, whole_pass(model, base + edits).logits[20], 1e-4)


def test_a_range_of_tokens_is_each_of_them():
    model, name = small_model(), "1.attention.heads"
    value = model.trace(TEXT[::-1])[name]
    each = [Replace(name, value, token, 2) for token in range(3, 9)]
    assert_close(
        whole_pass(model, Replace(name, value, range(3, 9), 2)).logits,
        whole_pass(model, each).logits,
    )
    with pytest.raises(InputError, match="must be adjacent, and from 0 to 23"):
        whole_pass(model, Replace(name, value, range(20, 25)))


def test_rows_that_share_a_long_opening_hold_few_copies_of_its_keys(monkeypatch):
    monkeypatch.setattr(reruns, "KEYS_AT_ONCE", 5 * len(TEXT))
    model, held = small_model(), []
    trace = model.trace(TEXT)

    def count(_, given, __):
        held.append(sum(len(k) for k, _ in given[1].cache.layers.values()))

    model.network.stack.blocks[2].register_forward_hook(count)
    run.scores(trace, [Add("0.attention.input", VECTOR, 23)] * 12)
    assert held == [5, 5, 2]


@pytest.mark.parametrize("design", ["rotary", "encoder"])
@pytest.mark.parametrize("frugal", [False, True])
def test_gradients_at_some_tokens_are_those_at_all(design, frugal):
    trace, name = small_model(design).trace(TEXT), "embedding.rows"
    every, some = (
        run.gradients(trace, lambda x: x[:, 5], [name], at=14, tokens=tokens, frugal=frugal)[name]
        for tokens in (None, range(3, 15))
    )
    assert_close(some, every[:, 3:15], 1e-4)


def test_an_encoders_trace_is_rerun_under_its_own_names():
    model, edit = small_model("translator"), Add("encoder.1.attention.input", VECTOR, 4)
    found = run.rerun(whole_pass(model, "encoder.norm.0").encoder, [edit], off=frozenset())
    assert_close(found["final"][0], whole_pass(model, edit).encoder["final"])


def test_a_rerun_spans_only_the_layers_and_tokens_that_matter():
    model = small_model()
    trace, calls = model.trace(TEXT), blocks_run(model)
    each = [Replace(f"{layer}.attention.heads", 0, token) for token in (12, 10) for layer in (2, 1)]
    run.rerun(trace, each, tokens=range(13, 15))
    assert sorted(calls) == [(1, 2, 5), (2, 2, 5), (2, 2, 5)]
    calls.clear()
    run.scores(trace, each, at=14)  # packed into one row, which two of them join later
    assert calls == [(1, 1, 3 + 5), (2, 1, 2 * (3 + 5))]
    calls.clear()
    run.rerun(trace, ["head.0.0"], keep=["1.attention.output"])
    assert calls == [(0, 1, 24), (1, 1, 24)]


@pytest.mark.parametrize(
    ("design", "before", "after", "blocks"),
    [
        ("paper", (), "head.2.1", [(2, 1, 24)]),
        ("paper", "norm.1", (), [(1, 1, 24), (2, 1, 24)]),
        ("segments", "head.0.0", ["head.0.0", "feed_forward.2"], [(2, 1, 24)]),
        ("rotary", (), Add("1.attention.keys", 1, 20), [(1, 1, 4), (2, 1, 4)]),
        ("pre-norm", Add("2.attention.input", VECTOR, 18), (), [(2, 1, 6)]),
        ("encoder", (), Add("2.attention.input", VECTOR, 20), [(2, 1, 24)]),
        ("pre-norm", (), Add("final", VECTOR), []),
    ],
)
def test_a_trace_starts_where_it_differs_from_the_one_reused(design, before, after, blocks):
    model = small_model(design)
    earlier, expected = model.trace(TEXT, before), whole_pass(model, after)
    calls = blocks_run(model)
    trace = model.trace(TEXT, after, reuse=earlier)
    assert calls == blocks
    assert trace.names == expected.names
    for name in trace.names:
        assert_close(trace[name], expected[name], 1e-4)


@pytest.mark.parametrize(("token", "recomputed"), [(None, 1), (3, 1), (-1, 2)])
def test_a_word_added_under_an_edit_costs_a_word(token, recomputed):
    model, edit = small_model(), Add("0.attention.output", VECTOR, token)
    expected = whole_pass(model, edit)
    model.trace(TEXT[:-1], edit)
    calls = blocks_run(model)
    assert_close(model.trace(TEXT, edit).logits, expected.logits, 1e-4)
    assert {tokens for *_, tokens in calls} == {recomputed}


def test_an_edit_keeps_its_own_copy_and_leaves_the_trace_alone():
    model, value = small_model(), VECTOR.clone()
    trace, edit = model.trace(TEXT), Replace("1.attention.stream_in", value)
    before = trace.hidden(1).clone()
    value.zero_()
    assert_close(model.trace(TEXT, edit, reuse=trace)[edit.name], VECTOR.expand(24, -1))
    assert trace.hidden(1).equal(before)


def test_a_translation_is_steered_and_then_edited_token_by_token():
    model = small_model("translator")
    steer, late = Add("final", 9 * VECTOR), Replace("0.attention.input", 0, token=2)
    trace = model.trace(TEXT, [steer, late])
    assert trace.ids[1:] == [step.id for step in model.generate(TEXT, 95, 0, edits=steer)]
    assert trace.ids != model.trace(TEXT).ids
    assert trace[late.name].any(dim=1).tolist()[:4] == [True, True, False, True]


@pytest.mark.parametrize("frugal", [False, True])
def test_gradients_reach_the_encoder(frugal):
    model = small_model("translator")
    trace, names = whole_pass(model, ()), ["encoder.embedding.rows", "1.cross_attention.keys"]
    found = run.gradients(trace, lambda logits: logits[:, 5], names, frugal=frugal)
    for name in names:
        step = 1e-2 * found[name][0] / found[name].norm()
        above, below = run.scores(trace, [Add(name, step), Add(name, -step)])[:, 5]
        assert float(above - below) / 2e-2 == pytest.approx(float(found[name].norm()), rel=0.02)


def test_a_traces_tensors_can_take_part_in_a_gradient():
    with torch.inference_mode():
        trace = small_model().trace(TEXT)
    weights = torch.ones(32, requires_grad=True)
    (trace["final"] * weights).sum().backward()
    assert_close(weights.grad, trace["final"].sum(dim=0))


def test_dropout_thins_each_update_and_keeps_its_mean():
    model = small_model("translator")
    ids, then = model.batch_of(range(30)), dropout(model.config, 0.25, seeded(0))
    probe = probe_for(model.config, [], keep=None, then=then)
    model.network(ids, probe, cross=model.network.encode(ids, probe))
    recorded = probe.plan.recorded
    for name in filter(lambda name: name.endswith(".output"), recorded):
        assert float((recorded[name] == 0).float().mean()) == pytest.approx(0.25, abs=0.06), name
    kept = recorded["embedding.output"] != 0
    assert_close(recorded["embedding.output"][kept], recorded["embedding.sum"][kept] / 0.75)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("1.attention.querys", 0), "called '1.attention.querys'. attention has: .*queries"),
        (("attention.heads", 0), "Names look like"),
        (("1.embedding.rows", 0), "Names look like"),
        (("01.attention.heads", 0), "Names look like"),
        (("1.attention", 0), "attention has"),
        ((None, 0), "No tensor is called"),
        (("3.attention.heads", 0), "layers run from 0 to 2"),
        (("encoder.final", 0), "Only an encoder-decoder"),
        (("0.cross_attention.keys", 0), "Only an encoder-decoder"),
        (("embedding.positions", 0), "never computes embedding.positions"),
        (("embedding.segments", 0), "never computes"),
        (("0.attention.mean", 0), "never computes"),  # RMSNorm takes none
        (("final", "much"), "a number or a tensor"),
        (("final", None), "a number or a tensor"),
        (("final", float("nan")), "NaN"),
        (("final", torch.ones(31)), r"shape \[31\] doesn't fit final, here \[24, 32\]"),
        (("final", torch.ones(5, 32)), "doesn't fit"),
        (("final", torch.ones(5, 32), 0), r"here \[32\]"),
        (("final", 0, 24), "no token 24: they run from 0 to 23"),
        (("final", 0, -25), "no token -25"),
        (("final", 0, 1.5), "whole numbers"),
        (("final", 0, None, 0), "not split by head"),
        (("0.attention.queries", 0, None, 4), "no head 4: they run from 0 to 3"),
        (("0.attention.keys", 0, None, 2), "no head 2: they run from 0 to 1"),
    ],
)
def test_a_bad_edit_is_refused_by_every_kind_of_pass(arguments, message):
    model = small_model("rotary")
    trace = model.trace(TEXT)
    for attempt in (
        lambda edit: model.trace(TEXT, edit),
        lambda edit: list(model.generate(TEXT, 2, edits=[edit])),
        lambda edit: run.scores(trace, [edit]),
        lambda edit: run.gradients(trace, torch.sum, ["final"], [edit]),
    ):
        with pytest.raises(InputError, match=message):
            attempt(Replace(*arguments))


def test_an_edit_to_a_step_that_is_switched_off_is_refused():
    with pytest.raises(InputError, match=r"never computes 1\.attention\.variance"):
        small_model().trace(TEXT, [Edit("norm", 1), Add("1.attention.variance", 1)])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda trace: run.rerun(trace, []), "a list of variants"),
        (lambda trace: run.rerun(trace, "norm"), "a list of variants"),
        (lambda trace: run.rerun(trace, Add("final", 1)), "a list of variants"),
        (lambda trace: run.rerun(trace, [7]), "Unknown edit '7'"),
        (lambda trace: run.rerun(trace, keep=["wings"]), "No tensor is called 'wings'"),
        (lambda trace: run.rerun(trace, keep=["9.attention.heads"]), "layers run from 0 to 2"),
        (lambda trace: run.rerun(trace, keep=["0.feed_forward.gated"]), "never computes"),
        (lambda trace: run.rerun(trace, tokens=range(20, 25)), "from 0 to 23"),
        (lambda trace: run.scores(trace, [()], at=24), "no token 24"),
        (lambda trace: run.scores(trace, [()], only=[31]), "from 0 to 30"),
        (lambda trace: run.gradients(trace, torch.sum, ["embedding.segments"]), "never computes"),
    ],
)
def test_a_bad_request_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt(small_model().trace(TEXT))
