"""What a trace holds, and properties that hold for any text."""

from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine import Config, InputError, memory
from engine.checkpoints.catalogue import NAMES
from tests.awkward import AWKWARD
from tests.engine.small_models import DECODERS, DESIGNS, TEXT, assert_close, small_model
from tests.exhaustive import each_of

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
token_ids = st.lists(st.integers(0, 30), min_size=1, max_size=40)
shared_model = cache(small_model)


@seeded
@given(st.sampled_from(list(DESIGNS)), token_ids)
def test_attention_rows_sum_to_one_over_visible_keys(design, ids):
    trace = shared_model(design).trace(ids, output=ids[:7])
    views = [(trace, False)] + [(trace, True), (trace.encoder, False)] * bool(trace.encoder)
    for view, cross in views:
        weights = view.attention(-1, cross)
        assert_close(weights.sum(dim=-1), torch.ones(4, len(view)))
        assert weights.min() >= 0
        assert not weights[:, ~view.visible(cross)].any()
    assert not (trace.causal and trace.attention(0).triu(1).any())


@seeded
@given(st.sampled_from(DECODERS), token_ids, token_ids)
def test_a_later_token_never_changes_an_earlier_one(design, start, more):
    model = shared_model(design)
    unrelated = model.trace([0])  # so that neither pass can borrow from the other
    whole, alone = (model.trace(ids, reuse=unrelated) for ids in (start + more, start))
    assert_close(whole.logits[: len(start)], alone.logits, 1e-4)


@seeded
@given(token_ids.flatmap(lambda ids: st.tuples(st.just(ids), st.permutations(range(len(ids))))))
def test_without_positions_or_mask_reordering_only_reorders_the_output(case):
    (ids, order), model = case, shared_model("encoder")
    reordered = model.trace([ids[at] for at in order], "positions")
    assert_close(reordered["final"], model.trace(ids, "positions")["final"][order], 1e-4)


def test_a_causal_mask_leaks_order_by_itself():
    one, other = (small_model().trace(text, "positions")["final"] for text in ("abc", "bac"))
    assert not torch.allclose(one[-1], other[-1], atol=1e-2)


@pytest.mark.parametrize("design", DESIGNS)
def test_every_tensor_has_one_row_per_token(design):
    trace = small_model(design).trace(TEXT, output="a cat")
    for view in filter(None, (trace, trace.encoder)):
        for name in view.names:
            of_source = name.endswith(("cross_attention.keys", "cross_attention.values"))
            assert view[name].size(-2) == len(trace.encoder if of_source else view), name
        assert view.tokens[-3:] == list(("a cat" if view.encoder else TEXT)[-3:])


@pytest.mark.parametrize("design", DESIGNS)
def test_the_size_of_a_trace_is_foreseen_within_a_factor_of_two(design):
    model = small_model(design)
    assert 0.5 < model.trace_size(len(TEXT)) / model.trace(TEXT, output=TEXT).nbytes < 2


def test_a_trace_that_cannot_fit_is_refused(load_model, monkeypatch):
    model = load_model("smollm2")
    monkeypatch.setattr(memory, "total_memory", lambda: 2e9)
    with pytest.raises(InputError, match=r"8,000 tokens needs about [\d.]+ GB"):
        model.trace([5] * 8000)


def test_the_first_mask_is_what_an_encoder_predicts():
    trace = small_model("encoder").trace("ab[MASK]c[MASK]")
    assert trace.predicts_at == 2
    assert_close(trace.next_logits, trace.logits[2])
    assert_close(trace.logits_at(4), trace.logits[4])


def test_a_pass_leaves_no_gradients_modes_or_random_draws_behind():
    model, before = small_model(), torch.get_rng_state()
    assert not model.trace(TEXT).logits.requires_grad
    for _ in model.generate(TEXT, max_new_tokens=2):
        assert torch.is_grad_enabled()
        assert not torch.is_inference_mode_enabled()
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("name", each_of(NAMES))
def test_awkward_prompts_give_finite_numbers_or_ask_for_words(name, load_model):
    model = load_model(name)
    for text in [*AWKWARD, "half a pair: \ud83d"]:
        if model.tokenizer.encode(text):
            output = [] if name == "flan-t5" else None  # it can go on for 511 tokens
            assert model.trace(text, output=output).next_logits.isfinite().all()
        else:
            assert not text.strip()
            with pytest.raises(InputError, match="empty"):
                model.trace(text)


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("", "empty"),
        ([], "empty"),
        ("a" * 97, "97 tokens, and paper reads at most 96"),
        ("a" * 1_000_000, "1,000,000 characters"),
        ([31], "from 0 to 30"),
        ([-1], "from 0 to 30"),
    ],
    ids=["no text", "no ids", "too long", "megabyte", "high id", "negative id"],
)
def test_a_bad_prompt_is_refused(prompt, message):
    with pytest.raises(InputError, match=message):
        small_model().trace(prompt)


def test_a_full_context_is_accepted():
    assert len(small_model("pre-norm").trace("a" * 96)) == 96


def test_what_a_trace_lacks_is_named():
    trace = small_model().trace(TEXT)
    with pytest.raises(InputError, match="no layer 3: they run from 0 to 2"):
        trace.attention(3)
    with pytest.raises(InputError, match="no layer -4"):
        trace.attention(-4)
    with pytest.raises(InputError, match="cross-attention"):
        trace.attention(0, cross=True)
    with pytest.raises(KeyError, match="wings"):
        trace["wings"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_heads": 7}, "among 7 heads"),
        ({"n_kv_heads": 3}, "3 equal groups"),
        ({"n_layers": 0}, "n_layers must be a positive"),
        ({"norm_eps": float("nan")}, "norm_eps must be a positive"),
        ({"positions": "rotary", "d_head": 5}, "even width, not 5"),
    ],
)
def test_an_impossible_config_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Config(vocab_size=10, context=10, **settings)
