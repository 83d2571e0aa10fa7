"""The stage pages draw and work out each model's own mechanisms."""

import html
import math
import re
from functools import cache, partial
from unittest.mock import patch

import pytest
import torch
from pytest import approx

from engine.checkpoints import native
from tests.engine.small_models import TEXT, small_model
from tests.ui.runner import show

NUMBER = r"−?\d[\d,]*(?:\.\d+)?"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """`opened(design, page, **view)` gives the page, and the trace of the stack that it shows."""
    folder = tmp_path_factory.mktemp("designs")

    made = cache(partial(small_model, context=32))

    def open_page(design, page, **view):
        whole, path = made(design).trace(TEXT), folder / f"{design}.safetensors"
        path.touch()
        view = {"layer": 1, "head": 2, "token": 9, "stack": "encoder"} | view
        trace = whole.encoder if whole.encoder and view["stack"] == "encoder" else whole
        return show(page, model=path, text=TEXT, **view), trace

    with patch.object(
        native, "read", lambda path: made(path.stem)
    ):  # not every design can be saved
        yield open_page


def numbers(markup):
    text = html.unescape(re.sub("<[^>]+>", "", markup))
    return [float(it.replace("−", "-").replace(",", "")) for it in re.findall(NUMBER, text)]


def worked(shown):
    """Each card of arithmetic, as {what: (the numbers in its working, its result)}."""
    line = r"<div><span>([^<]+)(.*?)</span><b>([^<]*)</b></div>"
    return [
        {html.unescape(what): (numbers(how), *numbers(result)) for what, how, result in lines}
        for card in shown.markup.split('class="gf-sums"')[1:]
        if (lines := re.findall(line, card))
    ]


def near(value):
    return approx(float(value), rel=0.01, abs=0.003)


def formulas(shown):
    return " ".join(each.value for each in shown.app.latex)


@pytest.mark.parametrize("design", ["side by side", "experts", "relative", "labels"])
def test_a_share_is_what_its_written_steps_come_to(opened, design):
    shown, trace = opened(design, "attention", key=4, detail=1)
    (card,) = worked(shown)
    queries, keys = (trace.per_head(1, name)[2] for name in ("queries", "keys"))
    score = card["Match"][1]
    assert score == near(queries[9] @ keys[4])
    if "Score" in card:
        (divisor,), scaled = card["Score"]
        assert scaled == near(score / (divisor**0.5 if "÷ √" in shown.text else divisor))
        score = scaled
    if "With its distance" in card:
        (added, distance), placed = card["With its distance"]
        assert placed == near(score + added) and distance == 5 and "5 places back" in shown.text
        score = placed
    positive, ((total,), share) = card["Made positive"][1], card["Share"]
    assert positive == near(math.exp(score))
    assert share / 100 == near(positive / total) and share / 100 == near(
        trace.attention(1)[2, 9, 4]
    )


def test_a_querys_sum_goes_through_its_norm(opened):
    shown, trace = opened("side by side", "attention", tab="steps", key=4, dimension=6)
    query, key, value = worked(shown)[-3:]
    for card, name, token in ((query, "queries", 9), (key, "keys", 4)):
        made, ((size, stretch), levelled) = (
            card["Its vector × learned weights"][1],
            card["Levelled"],
        )
        assert levelled == near(made / size * stretch) == card["Not turned"][1]
        assert levelled == near(trace.per_head(1, name)[2, token, 6])
    assert "Levelled" not in value
    assert "Turned by its position" in worked(shown.set(dimension=3))[-3]


def test_the_film_shows_the_distances_and_then_adds_them(opened):
    shown, trace = opened("relative", "attention", tab="steps", key=8, step="dot_products")

    def chosen_cell(step):
        shapes = shown.set(step=step).beat("step").frames["wide"]
        (grid,) = (it for it in shapes if it["name"] == "grid")
        return grid["values"][grid["down"].index(9) * grid["columns"] + grid["across"].index(8)]

    match, added, total = map(chosen_cell, ["dot_products", "scores", "masked"])
    assert added == near(trace.context().distance_bias[0, 2, 9, 8])
    assert total == approx(match + added, abs=0.02) and "is added to its match" in shown.text
    assert "This one doesn't" in shown.set(step="scores", off="positions").text


def test_the_formulas_and_code_of_attention_are_the_models_own(opened):
    shown, _ = opened("relative", "attention", tab="maths")
    assert r"(QK^\top + B\right)" in formulas(shown) and "self.groups" in shown.app.code[0].value
    shown.set(stack="decoder")  # which opens on cross-attention
    assert r"(QK^\top\right)" in formulas(shown) and "context.memory" in shown.app.code[0].value
    assert r"\frac{QK^\top}{5}" in formulas(opened("experts", "attention", tab="maths")[0])


def test_relative_positions_are_drawn_as_the_pass_adds_them(opened):
    shown, trace = opened("relative", "positions", tab="distance")
    added = trace.context().distance_bias[0, 2, 9]
    (most,) = numbers(re.search("adds most, <b>(.*?)</b>", shown.markup)[1])
    assert most == near(added.max())
    assert shown.figure("by-distance")["data"][-1]["name"] == "head 2"
    assert "not being told so" in shown.set(off="positions").text


def test_turning_says_what_is_left_out_and_what_is_slowed(opened):
    shown, _ = opened("side by side", "positions", tab="rotation", pair=3)
    assert "4 of each head's 8 numbers are turned" in shown.text
    assert "the rest" in shown.figure("places")["layout"]["xaxis"]["labelalias"].values()
    assert "1 of the 2 pairs are slowed, by up to 8 times" in shown.text


def test_parts_side_by_side_both_add_to_what_came_in(opened):
    shown, trace = opened("side by side", "block", tab="maths", dimension=5)
    (first,), (second,) = worked(shown), worked(shown.set(sublayer="feed_forward"))
    changes = first["Attention's change"][1] + second["Feed-forward's change"][1]
    assert first["Sum"][1] == second["So far"][1]
    assert first["It comes as"][1] + changes == near(trace.hidden(2)[9, 5]) == second["Sum"][1]
    assert "total + feed_forward(norm(x))" in shown.app.code[0].value
    forks = re.findall(r'd="M(\d+) \d+L\1 ', shown.set(rewired=1).figure("wiring")["svg"])
    moved = re.findall(r'd="M(\d+) \d+L\1 ', shown.figure("rewired")["svg"])
    assert (len(forks), len(set(forks)), len(set(moved))) == (2, 1, 2)


def test_the_second_norm_side_by_side_levels_what_came_into_the_block(opened):
    shown, trace = opened("side by side", "layer_norm", sublayer="feed_forward", dimension=5)
    (card,) = worked(shown)
    (x, mean, variance, tiny), levelled = card["Levelled"]
    (stretch, shift), adjusted = card["Adjusted"]
    assert x == near(trace.hidden(1)[9, 5])
    assert levelled == near((x - mean) / math.sqrt(variance + tiny))
    assert adjusted == near(levelled * stretch + shift)
    assert adjusted == near(trace["1.feed_forward.input"][9, 5])


def test_a_mixture_lights_its_experts_and_can_lose_the_busiest(opened):
    shown, trace = opened("experts", "block", tab="switchboard")
    shares = trace["1.feed_forward.router_shares"]
    marks = re.findall(r'rx="1.50*" style="fill:var\(--gf-(\w+)', shown.figure("wiring")["svg"])
    assert [mark != "line" for mark in marks] == (shares[9] > 0).tolist()
    switch = f"Switch off block 1, expert {shares[-1].argmax()}"
    assert shown.press(switch).view["off"] == f"expert.1.{shares[-1].argmax()}"
    assert "off" not in shown.press(switch).view


def test_a_classifiers_lens_reads_the_first_token_whichever_is_chosen(opened):
    shown, trace = opened("labels", "block", tab="lens")
    lens = shown.figure("lens")
    assert [*lens["layout"]["xaxis"]["labelalias"].values()] == ["sad", "calm", "glad"]
    written = [numbers(each)[0] / 100 for each in lens["data"][0]["text"][-1]]
    assert written == approx(trace.next_logits.softmax(-1).tolist(), abs=1e-3)
    assert f"guess is {trace.model.config.labels[trace.next_logits.argmax()]}," in shown.text


def test_a_models_own_embedding_factor_is_the_one_shown(opened):
    shown, trace = opened("experts", "embeddings", tab="scaling")
    (turned_up,) = numbers(re.search(r"and (\S+) if turned up", shown.text)[1])
    assert turned_up == near(torch.linalg.norm(trace["embedding.scaled"][9]))
    assert "embedding × 3" in [each["name"] for each in shown.figure("scaling")["data"]]
