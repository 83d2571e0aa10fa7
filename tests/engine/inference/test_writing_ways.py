"""Beam search, guessing ahead and the cache, against `transformers` and against plain passes."""

from dataclasses import replace

import pytest
import torch
from pytest import approx

import engine
from engine import Add, Edit, InputError, inference
from engine.analysis.inference import caching, rounding
from engine.run.reading import Start
from tests.engine.small_models import DECODERS, TEXT, save_published, small_model, with_weights
from tests.exhaustive import exhaustive

WRITERS = [*DECODERS, "translator", "relative"]


def greedy(model, count, edits=(), text=TEXT):
    return [step.id for step in model.generate(text, count, 0, edits=edits)]


def without_end(model, ids):
    return [id_ for id_ in ids if id_ not in model.tokenizer.end_ids]


@pytest.mark.parametrize("family", ["gpt2", "llama", "t5"])
def test_beams_are_those_of_transformers(family, tmp_path):
    reference, prompt = save_published(tmp_path, family), [7, 100, 31, 9]
    model = engine.load(tmp_path)
    # End tokens that the search is sure to meet, at several depths.
    met = [beam.ids for beam in inference.beams(model, prompt, 7, 3)]
    lengths = set()
    for ends in ([], [met[0][3]], [met[1][1], met[2][4]], [met[0][0], met[0][2], met[2][-1]]):
        vars(model.tokenizer)["end_ids"] = frozenset(ends)
        for width, penalty in ((2, 0.0), (3, 1.0), (5, 2.0), (4, -0.5)):
            ours = inference.beams(model, prompt, 7, width, length_penalty=penalty)
            theirs = reference.generate(
                torch.tensor([prompt]),
                attention_mask=torch.ones(1, 4),
                max_new_tokens=7,
                num_beams=width,
                num_return_sequences=width,
                length_penalty=penalty,
                eos_token_id=ends or None,
                pad_token_id=0,
                output_scores=True,
                return_dict_in_generate=True,
            )
            rows = theirs.sequences[:, 1 if family == "t5" else 4 :].tolist()
            counts = (theirs.beam_indices >= 0).sum(dim=1)
            assert [it.ids for it in ours] == [r[:n] for r, n in zip(rows, counts, strict=True)]
            assert [it.score for it in ours] == approx(theirs.sequences_scores.tolist(), rel=1e-4)
            lengths |= {len(it.ids) for it in ours}
    assert len(lengths) > 2


@exhaustive
def test_gpt2s_beams_and_drafts_are_those_of_transformers(load_model):
    from transformers import AutoModelForCausalLM

    from engine.checkpoints import catalogue, download

    model, text = load_model("gpt2"), "The teacher asked the class to read the"
    reference = AutoModelForCausalLM.from_pretrained(download.fetch(catalogue.DOWNLOADED["gpt2"]))
    ids = torch.tensor([model.encode(text)])
    theirs = reference.generate(ids, max_new_tokens=12, num_beams=4, num_return_sequences=4)
    assert [it.ids for it in inference.beams(model, text, 12)] == theirs[:, 8:].tolist()
    drafted = inference.guess_ahead(model, load_model("distilgpt2"), text, 30)
    assert drafted.ids == reference.generate(ids, max_new_tokens=30)[0, 8:].tolist()
    assert len(drafted.rounds) < 20


@pytest.mark.parametrize(("design", "edits"), [("experts", ["head.1.2"]), ("paper", ["mask"])])
def test_enough_beams_find_the_likeliest_text_and_one_is_greedy(design, edits):
    model = small_model(design)
    ids, size = model.encode(TEXT), model.config.vocab_size
    first = model.trace(ids, edits).next_logits.log_softmax(0)
    second = [model.trace([*ids, id_], edits).next_logits.log_softmax(0) for id_ in range(size)]
    totals = {(a, b): float(first[a] + second[a][b]) for a in range(size) for b in range(size)}
    ends = model.tokenizer.end_ids
    totals = {pair: it for pair, it in totals.items() if pair[0] not in ends}
    totals |= {(end,): float(first[end]) for end in ends}
    found = inference.beams(model, TEXT, 2, size, length_penalty=0, edits=edits)[:5]
    assert [tuple(it.ids) for it in found] == sorted(totals, key=totals.get, reverse=True)[:5]
    assert found[0].log_chance == approx(max(totals.values()), abs=1e-4)
    (alone,) = inference.beams(model, TEXT, 6, 1, length_penalty=0, edits=edits)
    assert alone.text == "".join(model.generate(TEXT, 6, 0, edits=edits))


@pytest.mark.parametrize("design", WRITERS)
def test_guessing_ahead_gives_the_greedy_text_whoever_guesses(design):
    model = small_model(design)
    for drafter, ahead in ((rounding.copy_of(model, 3), 3), (model, 4), (model, 0)):
        found = inference.guess_ahead(model, drafter, TEXT, 11, ahead)
        assert without_end(model, found.ids) == greedy(model, 11)
        if drafter is model:
            assert len(found.rounds) == -(-len(found.ids) // (ahead + 1))


def test_each_draft_is_the_small_models_own_text_from_what_was_accepted(load_model):
    model, drafter = load_model("tiny-experts"), load_model("tiny")
    text = model.encode("We flew to Italy and ate")
    found = inference.guess_ahead(model, drafter, text, 40, 3)
    assert found.text == "".join(model.generate(text, 40, 0))
    for each in found.rounds:
        assert each.drafted == greedy(drafter, len(each.drafted), text=text)
        text += each.ids
    assert len({each.accepted for each in found.rounds}) > 2


def test_an_end_token_in_a_draft_ends_the_text(load_model):
    model, text = load_model("tiny-translator"), "The mouse chased the cat"
    for ahead in range(1, 8):
        *words, end = inference.guess_ahead(model, model, text, ahead=ahead).ids
        assert words == greedy(model, 20, text=text) and end in model.tokenizer.end_ids


def test_what_cannot_be_done_is_refused_by_name(load_model):
    model, tiny = small_model(), load_model("tiny")
    short = small_model(context=30)
    for call, says in (
        (lambda: inference.beams(model, TEXT, 3, 0), "at least one beam"),
        (lambda: inference.beams(model, TEXT, 3, 10**12), "needs about"),
        (lambda: inference.beams(model, TEXT, 0), "1 or more"),
        (lambda: inference.beams(model, TEXT, 500), "from 0 to 72"),
        (lambda: inference.beams(model, TEXT, length_penalty=float("nan")), "length_penalty"),
        (lambda: inference.beams(model, TEXT, edits=[Add("final", 1.0)]), "Replace or Add"),
        (lambda: inference.beams(small_model("encoder"), TEXT), "can't continue"),
        (lambda: inference.guess_ahead(model, tiny, TEXT), "the same tokens"),
        (lambda: inference.guess_ahead(model, short, TEXT, 20), "holds only 30"),
        (lambda: inference.guess_ahead(model, model, TEXT, edits=["mask"]), "causal mask"),
        (lambda: inference.guess_ahead(model, model, TEXT, ahead=-1), "0 or more"),
    ):
        with pytest.raises(InputError, match=says):
            call()
    broken = with_weights(model, lambda weights: weights["embedding.table"].fill_(torch.inf))
    with pytest.raises(InputError, match="overflowed"):
        inference.beams(broken, TEXT)


@pytest.mark.parametrize("design", WRITERS)
def test_the_cache_gives_the_same_scores_from_fewer_tokens(design, monkeypatch):
    model = replace(small_model(design), without=frozenset([Edit("head", 0, 1)]))
    start, read = Start(model, tuple(model.encode(TEXT))), []
    monkeypatch.setitem(vars(model.tokenizer), "end_ids", frozenset())
    monkeypatch.setattr(caching, "MOST_TRIES", 2)
    monkeypatch.setattr(caching, "SECONDS_FOR_TRIES", 1000)
    model.network.stack.register_forward_pre_hook(lambda _, given: read.append(given[0].size(1)))
    *_, passes = caching.both_ways(start, 4)
    n = len(start.ids)
    assert read == [n, n, 1, 1, n + 1, n + 1, 1, 1, n + 2, n + 2, 1, 1, n + 3, n + 3, n, n]
    assert [(it.afresh.tokens, it.cached.tokens) for it in passes] == [
        (n + at, 1 if at else n) for at in range(4)
    ]
    written = [it.cached.best for it in passes]
    assert written == [it.afresh.best for it in passes] == greedy(model, 4)
    trace = model.trace(TEXT, output=written[:3])
    trace = trace if start.source else model.trace([*start.ids, *written[:3]])
    assert passes[-1].cached.scores == approx(trace.next_logits.topk(4).values.tolist(), abs=1e-4)
    assert max(it.gap for it in passes) < 1e-4
    for each in passes:
        torch.testing.assert_close(each.key, trace["2.attention.keys"][0, n - 1], atol=1e-4, rtol=0)
    read.clear()
    *_, timings = caching.by_length(model, caching.lengths_up_to(20))
    assert read == [4, 4, 1, 1, 16, 16, 1, 1, 20, 20, 1, 1] and len(timings) == 3
