"""What the bundled models have learned, on sentences that training never showed them."""

import re
from itertools import permutations
from statistics import mean

import pytest
import torch
import torch.nn.functional as F

from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import BUNDLED, BUNDLED_FOLDER
from engine.run.many_texts import read_together
from engine.training import bundled, translation, world

HELD_OUT = world.sentences(3000, held_out=True, seed=7)


@pytest.fixture(params=["tiny", "tiny-experts"])
def tiny(request, load_model):
    return load_model(request.param)


@pytest.fixture
def encoder(load_model):
    return load_model("tiny-encoder")


@pytest.fixture
def translator(load_model):
    return load_model("tiny-translator")


def held_out(pattern, count=100):
    found = [match for sentence in HELD_OUT if (match := re.match(pattern, sentence))]
    assert len(found) >= 20
    return found[:count]


def best(model, text):
    return model.tokenizer.token(int(model.trace(text).next_logits.argmax()))


def chance(model, text, words):
    return float(model.trace(text).next_logits.softmax(-1)[model.encode(words)].sum())


def unit_rows(model, words):
    return F.normalize(model.network.embedding.table[model.encode(" ".join(words))], dim=-1)


def analogy(model, start, minus, plus):
    a, b, c = unit_rows(model, [start, minus, plus])
    closeness = F.normalize(model.network.embedding.table, dim=-1) @ (a - b + c)
    closeness[model.encode(f"{start} {minus} {plus}")] = -torch.inf
    return model.tokenizer.token(int(closeness.argmax()))


@pytest.mark.parametrize("name", BUNDLED)
def test_is_small_and_is_what_its_recipe_describes(name, load_model):
    model, (_, recipe) = load_model(name), bundled.BUILDS[name]
    config = model.config
    assert (BUNDLED_FOLDER / f"{name}.safetensors").stat().st_size <= 1_500_000
    assert (model.steps, config.n_layers) == (recipe.steps, recipe.n_layers)
    assert (config.n_experts, model.n_parameters) == (recipe.n_experts, catalogue.parameters(name))
    assert (config.positions, config.norm_position) == ("sinusoidal", "post")
    assert (config.activation, config.scale_embeddings) == ("relu", True)


def test_the_picker_lists_every_model_once():
    listed = [name for group in catalogue.PURPOSES.values() for name in group]
    assert sorted(listed) == sorted(catalogue.NAMES)


def test_held_out_sentences_are_never_trained_on():
    assert not set(HELD_OUT) & set(world.sentences(20_000))


def test_the_nearest_word_to_a_dish_is_another_dish(tiny):
    dishes = [land.dish for land in world.LANDS]
    closeness = unit_rows(tiny, dishes) @ F.normalize(tiny.network.embedding.table, dim=-1).T
    nearest = [tiny.tokenizer.token(id_) for id_ in closeness.topk(2).indices[:, 1].tolist()]
    assert mean(word in dishes for word in nearest) >= 0.9


def test_pizza_is_to_italy_as_curry_is_to_india(tiny):
    assert analogy(tiny, "pizza", "italy", "india") == "curry"
    pairs = permutations(world.LANDS, 2)
    assert mean(analogy(tiny, a.dish, a.country, b.country) == b.dish for a, b in pairs) >= 0.8


def test_word_order_decides_who_runs(tiny):
    assert best(tiny, "The cat chased the mouse and the") == "mouse"
    assert best(tiny, "The mouse chased the cat and the") == "cat"
    for pattern in (r"(.* (?:chased|followed) .* and the) (\w+)", r"(.* because the) (\w+)"):
        assert mean(best(tiny, match[1]) == match[2] for match in held_out(pattern)) >= 0.95


def test_the_sense_of_match_decides_what_follows(tiny):
    sport, flame = "ended was started thrilled", "that and"
    assert chance(tiny, "The cricket match", sport) > 0.9
    assert chance(tiny, "She lit a match", flame) > 0.9
    for match in held_out(r"(.* (?:lit|struck) a match) "):
        assert chance(tiny, match[1], flame) > 10 * chance(tiny, match[1], sport)


def test_verbs_agree_with_the_subject_and_not_the_nearer_noun(tiny):
    plural, singular = " ".join(["are", *world.VERBS]), "is " + "s ".join(world.VERBS) + "s"
    phrases = held_out(r"the (?:\w+ )?(\w+) (?:near|behind|with) the (\w+)", 400)
    tricky = [match for match in phrases if match[1].endswith("s") != match[2].endswith("s")]
    says_plural = [chance(tiny, m[0], plural) > chance(tiny, m[0], singular) for m in tricky]
    assert (
        mean(said == m[1].endswith("s") for said, m in zip(says_plural, tricky, strict=True)) > 0.95
    )


def test_the_gift_goes_to_the_name_that_was_not_repeated(tiny):
    assert best(tiny, "When Mary and John went to the store, John gave a drink to") == "mary"
    gifts = held_out(r"((?:when|\w+ met) .* to) (\w+) \.$")
    assert mean(best(tiny, match[1]) == match[2] for match in gifts) >= 0.95


def test_every_expert_is_in_use(load_model):
    model = load_model("tiny-experts")
    texts = [model.encode(sentence) for sentence in HELD_OUT[:200]]
    names = [f"{layer}.feed_forward.router_shares" for layer in range(model.config.n_layers)]
    for shares in read_together(model, texts, names):
        used = torch.cat([row[: len(ids)] != 0 for row, ids in zip(shares, texts, strict=True)])
        load = used.float().mean(dim=0)  # 25% each would be even
        assert load.min() > 0.1 and load.max() < 0.5


def match_closeness(model, first, second, depth):
    traces = model.trace(first), model.trace(second)
    vectors = [trace.hidden(depth)[trace.tokens.index("match")] for trace in traces]
    return float(F.cosine_similarity(*vectors, dim=0))


def test_the_encoder_moves_the_senses_of_match_apart(encoder):
    last = encoder.config.n_layers
    before = match_closeness(encoder, "Cricket match", "Match the colors", 0)
    after = match_closeness(encoder, "Cricket match", "Match the colors", last)
    alike = match_closeness(encoder, "Cricket match", "Football match", last)
    assert after < before - 0.15
    assert after < alike - 0.2


@pytest.mark.parametrize(
    "pattern",
    [
        rf".*\b({'|'.join(land.dish for land in world.LANDS)})\b.* (?:in|from|food) ",
        r"the (?:\w+ )?(\w+) (?:chased|followed) .* because",
        r"\w+ (?:gave|handed|showed) a \w+ to (\w+) and",
    ],
    ids=["dish", "hunter", "name"],
)
def test_the_encoder_fills_a_blank_from_the_words_after_it(encoder, pattern):
    def filled(match):
        return best(
            encoder, f"{match.string[: match.start(1)]}[MASK]{match.string[match.end(1) :]}"
        )

    assert mean(filled(match) == match[1] for match in held_out(pattern)) >= 0.85


def test_without_positions_the_encoder_only_permutes_its_vectors(encoder):
    def final(text, *edits):
        return encoder.trace(text, edits)["final"]

    one, other = "the cat chased the mouse", "the mouse chased the cat"
    swap = [0, 4, 2, 3, 1]
    assert torch.allclose(final(one, "positions"), final(other, "positions")[swap], atol=1e-4)
    assert not torch.allclose(final(one), final(other)[swap], atol=0.1)


def test_the_translator_gets_whole_sentences_right(translator):
    def translated(english):
        return [step.id for step in translator.generate(english, temperature=0)]

    pairs = translation.pairs(200, held_out=True, seed=7)
    assert mean(translated(a) == translator.encode(b) for a, b in pairs) >= 0.95


def test_one_cross_attention_head_shows_the_reordering(translator):
    trace = translator.trace("the cat chased the white mouse in the garden yesterday")
    written = trace.tokens[1:]
    assert " ".join(written) == "kinou neko ga niwa de shiroi nezumi o oikaketa"
    meanings = {"kinou": 9, "neko": 1, "niwa": 8, "shiroi": 4, "nezumi": 5, "oikaketa": 2}
    heads = torch.cat([trace.attention(layer, cross=True) for layer in range(trace.n_layers)])
    # The row before a word is the one that predicts it.
    looked_at = heads[:, [written.index(word) for word in meanings]].argmax(dim=-1)
    assert (looked_at == torch.tensor(list(meanings.values()))).sum(dim=1).max() >= 5
