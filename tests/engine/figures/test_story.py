"""The story's picks, numbers and captions, for ordinary prompts and awkward ones."""

import json
import math
import re
from dataclasses import replace

import pytest
import torch
from pytest import approx

from engine import Add, Edit
from engine.analysis.prediction import best_of
from engine.analysis.story import Facts
from engine.figures import story
from engine.figures.film.frame import TALL, WIDE, three_digits
from tests.awkward import AWKWARD
from tests.engine.small_models import DESIGNS, TEXT, small_model
from tests.films import assert_fits, beats_of

FLUENT = "She grew up in France, so she speaks fluent"
ITALY = "We flew to Italy and ate"


class Told:
    def __init__(self, model, text, edits=(), head=None, seed=0, **more):
        self.trace = model.trace(text, edits, **more)
        self.facts = Facts(self.trace, self.trace.predicts_at, head, seed)
        self.reel = story.told(self.facts, is_live=True)
        self.beats = beats_of(self.reel)

    def __getitem__(self, name):
        return self.beats[story.number_of(name) - 1]


def assert_sound(told):
    assert len(told.beats) == sum(count for _, count in story.OUTLINE) == 27
    for beat in told.beats:
        assert_fits(beat, (WIDE, TALL))


@pytest.mark.parametrize(
    ("text", "answer", "head", "clue"),
    [
        (FLUENT, " French", (11, 2), " France"),
        ("He was born in Tokyo, the capital of", " Japan", (8, 11), " Tokyo"),
        ("She lives in Spain and speaks", " Spanish", (11, 2), " Spain"),
        ("When Mary and John went to the store, John gave a drink to", " Mary", (9, 6), " Mary"),
    ],
)
def test_it_picks_the_heads_that_are_known_to_matter(load_model, text, answer, head, clue):
    trace = load_model("gpt2").trace(text)
    facts = Facts(trace, len(trace) - 1)
    assert trace.model.tokenizer.token(facts.answer.id) == answer
    assert (facts.layer, facts.head) == head and trace.tokens[facts.clue] == clue


def test_its_numbers_are_those_of_transformers(load_model):
    from tests.browser.oracle import run

    told, truth = Told(load_model("gpt2"), FLUENT), run(FLUENT)
    shares = truth.attention[11, 2, -1]
    assert [told["shares"].words(f"share {at} is") for at in (0, 4)] == ["46%", "43%"]
    assert told["everyone"].values("grid")[-10:] == approx(shares.tolist(), rel=6e-3)
    assert f"“fluent” gives {shares[4]:.0%} of its attention to “France”" in told["shares"].text
    assert "“She” gets 46%, but its value is nearly empty" in told["values"].text
    assert "Block 11 lifts “French” from 9% to 80%" in told["guess_forms"].text
    query = truth.outputs["h.11.attn.c_attn"][-1, 128:138]
    assert told["query"].values("query") == approx(query.tolist(), rel=6e-3)
    mix = truth.inputs["h.11.attn.c_proj"][-1, 128:138]
    assert told["values"].values("mix") == approx(mix.tolist(), rel=6e-3)
    neurons = truth.inputs["h.11.mlp.c_proj"][-1]
    assert told["quieten"].values("neurons") == approx(neurons.tolist(), rel=6e-3, abs=1e-4)
    quiet = int((truth.outputs["h.11.mlp.c_fc"][-1] <= 0).sum())
    assert f"here, {quiet:,} of the 3,072" in told["quieten"].text
    hot = (truth.logits[-1] / 2).softmax(dim=-1).max()
    assert f"At 2 it has {hot:.0%}" in told["temperature"].text
    after = run(f"{FLUENT} French").logits[-1].softmax(dim=-1).max()
    assert told["joins"].words("odds 0 chance") == f"{after:.1%}"
    assert len(told.reel) < 500_000


@pytest.mark.parametrize("model", ["gpt2", "smollm2", "bert"])
def test_a_long_prompt_shows_the_lanes_that_matter_and_counts_the_rest(load_model, model):
    loaded = load_model(model)
    ids = loaded.encode(" ".join([f"{FLUENT} French."] * 40)[:1500])[:256]
    told = Told(loaded, ids)
    assert_sound(told)
    assert len(told.reel) < 1_000_000
    for screen, shapes in told["shares"].frames.items():
        chips = [it["words"] for it in shapes if it["name"].startswith("token ") and "words" in it]
        assert sum(int(it.split()[0]) if it.endswith(" more") else 1 for it in chips) == len(ids)
        assert told["shares"].shapes(f"token {told.facts.favourite}", "box", screen)
    (grid,) = told["everyone"].shapes("grid", "cells")
    values = torch.tensor([value or 0 for value in grid["values"]]).view(-1, grid["columns"])
    assert {round(total, 1) for total in values.sum(dim=1).tolist()} == {0, 1}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_every_design_has_a_story_with_any_part_off(design):
    model = small_model(design)
    parts = ["positions", "attention", "feed_forward", "activation", "norm", "residual"]
    own = [it for it in (Edit("score_scale"), Edit("expert", 2, 1)) if it.fits(model.config)]
    for edits in ([], parts[:2], parts[2:4], parts[4:], [*own, "head.2.0"]):
        assert_sound(Told(model, TEXT, edits, output="le"))


@pytest.mark.parametrize(
    ("off", "beat", "says"),
    [
        ("attention", "inside", "No one reading stands out"),
        ("attention", "values", "switched off, so nothing is taken in"),
        ("attention", "add_and_norm", "Attention is switched off here"),
        ("attention", "other_heads", "finds no word that clearly helps"),
        ("mask", "everyone", "a token can read later ones too"),
        ("mask", "joins", "every lane has to be worked out afresh"),
        ("positions", "place", "places are left out"),
        ("norm", "add_and_norm", "but it is off"),
        ("residual", "add_and_norm", "replaces the vector"),
        ("residual", "narrow", "replaces the vector"),
        ("activation", "quieten", "but it is switched off"),
        ("feed_forward", "best_neuron", "This part is switched off"),
        ("feed_forward", "narrow", "so it adds nothing"),
    ],
)
def test_a_caption_says_what_is_switched_off(load_model, off, beat, says):
    tiny = load_model("tiny")
    assert says in Told(tiny, ITALY, off)[beat].text
    assert says not in Told(tiny, ITALY)[beat].text


def test_a_flat_prediction_claims_no_clue():
    model = small_model("pre-norm")
    with torch.no_grad():
        model.network.embedding.table.mul_(1e-3)
    told = Told(replace(model), TEXT)
    assert_sound(told)
    assert told.facts.answer.probability < 1.1 / model.config.vocab_size
    assert "No one reading stands out" in told["inside"].text
    assert "no one neuron that fires does much" in told["best_neuron"].text


def test_one_token_can_only_read_itself(load_model):
    told = Told(load_model("tiny"), "cat")
    assert_sound(told)
    assert "gives 100% of its attention to itself" in told["shares"].text
    assert "only one token" in told["everyone"].text


def test_a_full_context_is_not_overrun():
    model = small_model(context=len(TEXT))
    assert "as long as this model can read" in Told(model, TEXT)["joins"].text


@pytest.mark.parametrize("text", [text for text in AWKWARD if text.strip()])
def test_awkward_text_stays_text(load_model, text):
    told = Told(load_model("gpt2"), text)
    assert_sound(told)
    assert b"<" not in told.reel
    ours = r"</?(bdi|span|button|strong)\b[^>]*>"
    for beat in json.loads(told.reel)["beats"]:
        assert "<" not in re.sub(ours, "", beat["caption"] + beat["line"])
    assert ("1/2 is the first of two" in told["pieces"].text) == (
        text[0] in "न東ש👩" or "’" in text
    )


def test_the_draw_follows_the_chances(load_model):
    trace = load_model("tiny").trace("We flew to")
    draws = [Facts(trace, len(trace) - 1, seed=seed).draw for seed in range(400)]
    chances = trace.next_logits.softmax(dim=-1)
    best = chances.topk(5)
    assert all(draw.guess.probability == approx(float(chances[draw.guess.id])) for draw in draws)
    among_best = sum(draw.guess.id in best.indices for draw in draws) / len(draws)
    assert 0.1 < among_best == approx(float(best.values.sum()), abs=0.07) and among_best < 0.9


def test_each_kind_of_model_ends_in_its_own_way(load_model):
    blank = Told(load_model("tiny-encoder"), "We flew to [MASK] and ate pizza.")
    assert "the blank works out what" in blank["query"].text
    assert "this model's work is done" in blank["joins"].text
    translator = load_model("tiny-translator")
    first = Told(translator, "The cat chased the mouse", output=[])
    assert "the start mark reads a clue from “cat”" in first["inside"].text
    assert "“neko (cat)” joins the text" in first["joins"].text
    assert "drew the end mark" in Told(translator, "The cat chased the mouse")["joins"].text
    assert "turned by its place's angle" in Told(small_model("rotary"), TEXT)["keys"].text


def test_another_head_can_be_followed(load_model):
    told = Told(load_model("tiny"), ITALY, head=(1, 3))
    assert told["other_heads"].words("followed") == "We followed block 1, head 3."
    shares = told.trace.attention(1)[3, -1].tolist()
    assert told["everyone"].values("grid")[-6:] == approx(shares, rel=6e-3)
    link = told["query"].link[1]
    assert link["page"] == "attention"
    assert {"layer": "1", "head": "3", "token": "5"}.items() <= link["set"].items()


def test_any_place_in_the_text_has_a_story(load_model):
    trace = load_model("tiny").trace(ITALY)
    for position in range(len(trace)):
        beats = beats_of(story.told(Facts(trace, position)))
        said = beats[story.number_of("travel") - 1].text
        assert ("the last token" in said) == (position == len(trace) - 1)


def test_the_best_scores_are_listed_even_when_their_chances_round_to_nothing():
    logits = torch.tensor([-500.0, -300.0, 0.0, -200.0, -400.0])
    assert [guess.id for guess in best_of(logits, 4)] == [2, 3, 1, 4]


def test_an_edited_tensor_is_not_carried_into_another_text(load_model):
    told = Told(load_model("tiny"), ITALY, [Add("1.attention.output", 0.1, token=3)])
    assert "made for this text alone" in told["joins"].text


def test_a_cell_holds_three_digits_of_its_number():
    values = torch.randn(999, generator=torch.Generator().manual_seed(0)) * 10 ** torch.linspace(
        -9, 12, 999
    )
    assert three_digits(values) == [float(f"{value:.3g}") for value in values.tolist()]
    assert three_digits(torch.tensor([0, math.inf, math.nan, -math.inf])) == [0, None, None, None]
