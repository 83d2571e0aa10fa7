"""The page's main figure and its experiments."""

from contextlib import suppress

import streamlit as st

from engine import Edit, InputError
from engine.analysis import attention, flow
from engine.analysis.story import strongest_head, telling_head
from engine.figures import arcs as arc_figures
from engine.figures import attention as figures
from engine.figures import wording
from engine.figures.glossary import explained
from engine.figures.markup import action, button, counted, figure, fill, percent, placed_chip, tag
from ui.server import passes
from ui.view import prompt
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER, TOKEN
from ui.widgets import chart, controls, first_screen, offers
from ui.widgets.switches import say_if_off
from ui.widgets.text import answer, aside, headline, html, question, takeaway

from . import settings
from .exercises import EXERCISES
from .focus import Focus, cell_arithmetic, focus, parts, reads_most
from .heads import find, head_and_layer, ranking, switch_off
from .maths import maths
from .settings import ALL_HEADS, D_K, DETAIL, KIND, OTHER, WHOLE, WIDTHS, scales
from .steps import choose_column, steps

ROUNDING = 5e-3  # the most that float32 rounding moves a final number


def say_where_it_looks(page: Page, at: Focus) -> None:
    weights, token = at.head.weights, page.token
    reading = reads_most(page.labels, at.keys, at.head, token)
    about = explained(
        "This is [[block]] {}, [[head]] {}: one of {} readers, each with its own habits.",
        page.layer,
        page.head,
        page.n_layers * page.config.n_heads,
    )
    on_first = token > 1 and not at.cross and attention.favourite_key(weights, token) == 0
    if on_first and not page.overflow and passes.compute(attention.many_park_on_first, page.trace):
        second = 1 + attention.favourite_key(weights[:, 1:], token)
        name = "itself" if second == token else placed_chip(at.keys, second, "gf-key")
        reading += fill(". Next is {}, with {}", name, percent(float(weights[token, second])))
        about += " Shares must total 100%, so leftovers often go to the first token."
    if page.can.classify and token == page.position:
        about += " The label is read from this first token, so it gathers for the whole text."
    answer("{}.", reading, then=about)


def starts_with_filler(page: Page) -> bool:
    """Some models that read a source begin to write from the token that otherwise pads."""
    is_writing = page.trace.encoder is not None
    return is_writing and page.shown_ids[0] == page.model.tokenizer.roles.get("pad")


def grid_caption(page: Page, at: Focus) -> str:
    said = "Each row adds up to 100%."
    if at.cross:
        start = f" {page.labels[0]} is its start mark." if starts_with_filler(page) else ""
        return f"{said} A row's word is about to write the next one.{start}"
    return f"{said} Blank cells are later tokens, which are hidden." if page.trace.causal else said


def choose_best_head(page: Page, _: str) -> None:
    """The one that the story would follow, for the guess after the chosen token."""
    if page.can.classify:  # only one token makes a guess
        page.set({TOKEN: None})
    position = page.position if page.can.classify else page.token
    layer, head = passes.compute(strongest_head, page.whole, position)
    page.set({LAYER: layer, HEAD: head, KIND: None})


def first_head(page: Page) -> tuple[int, int]:
    """Found once for each model, so that it costs nothing and stays put while the visitor types."""
    with suppress(InputError):  # the example doesn't fit this model
        if not page.in_encoder:
            return passes.compute(telling_head, page.model, prompt.examples(page)[0])
    return 0, 0


def keep_the_rest(page: Page, _: str) -> None:
    """Once the block or the head is chosen, the other stays as it was on screen."""
    both = zip((LAYER, HEAD), first_head(page), strict=True)
    page.set({setting: shown for setting, shown in both if setting.raw(page) is None})


def hero(page: Page) -> None:
    at = focus(page)
    headline(
        page,
        "Which words does each word look at?",
        "To choose its next word, this model looks back at your text. Each [[token]] shares "
        "out its [[attention|cross-attention]] over your words."
        if at.cross
        else "A word's meaning depends on the words {} it. So each [[token]] gathers clues "
        "from them, by sharing out its [[attention]].",
        "before" if page.trace.causal else "around",
    )
    say_if_off(page, *parts(page))
    main, heads, detail = first_screen.columns(page, {ALL_HEADS: 2.4, DETAIL: 1.6}, 860)
    with main:
        chosen = at.key, page.token
        plot = figures.weights(at.head, page.labels, at.keys, chosen, 340, WHOLE(page))
        plot.caption = f"{grid_caption(page, at)} {plot.caption or 'Click a cell to outline it.'}"
        chart.show("attention", plot)
    if heads:
        with heads:
            thumbnails = passes.compute(attention.thumbnails, page.trace, at.cross, 32)
            chart.show("all-heads", figures.all_heads(thumbnails, page.layer, page.head))
    if detail:
        with detail:
            cell_arithmetic(page, at)
    say_where_it_looks(page, at)
    with first_screen.pickers():
        if page.trace.encoder:
            first_screen.pills(page, KIND)
        is_unchosen = LAYER.raw(page) is None and HEAD.raw(page) is None
        then = {"action": "keep_the_rest"} if is_unchosen else {}
        for setting in (LAYER, HEAD):
            with st.container(width=170):
                controls.number(page, setting, **then)
        if not page.in_encoder and not page.ignores_overflow:
            with st.container(width="content"):
                job = "choosing the label" if page.can.classify else "guessing a word"
                html(button(f"Find the best head for {job}", action("best_head")))
        first_screen.opener(page, ALL_HEADS)
        first_screen.opener(page, DETAIL)
        if len(page.labels) > figures.MOST_TOKENS:
            first_screen.opener(page, WHOLE)


def arcs(page: Page) -> None:
    at, most = focus(page), arc_figures.MOST_TOKENS
    question(
        "Who looks at whom?",
        "One row of the grid, drawn over your sentence. Point at another token, or tap it, to see "
        "where it looks.",
    )
    say_if_off(page, *parts(page))
    weights, token = at.head.weights, page.token
    queries = list(flow.window(len(page.labels), token, most))
    keys = list(range(len(at.keys)))
    if len(keys) > most:
        kept = attention.favourite_key(weights, token) if at.cross else token
        keys = attention.busiest_keys(weights, range(token, token + 1), most, kept)
    reading = arc_figures.Reading(
        weights, page.labels, at.keys, queries if at.cross else keys, keys, token, at.cross
    )
    chart.show("arcs", arc_figures.arcs(reading))
    takeaway("In {}, {}.", page.chosen_head, reads_most(page.labels, at.keys, at.head, token))


def masks(page: Page) -> None:
    question(
        "What is a token not allowed to see?",
        "A model that learns to guess the next token must not peek at it, so a [[causal mask]] "
        "hides the future. And short texts get meaningless filler, [[padding]], which a second "
        "mask hides.",
    )
    filler = min(3, page.config.context - len(page.trace))
    if not filler:
        raise InputError("This prompt is as long as the model can read, so no filler fits.")
    found = passes.compute(attention.masks, page.trace, filler)
    titles = {
        "causal": "Hiding the future",
        "padding": "Hiding the filler (PAD)",
        "used": "What this model hides in this text",
    }
    for column, (name, title) in zip(st.columns(3), titles.items(), strict=True):
        with column:
            html(tag("h3", title))
            chart.show(f"mask-{name}", figures.mask(found, name, page.labels + ["PAD"] * filler))
    effects = [
        "changes nothing" if change < ROUNDING else f"moves their numbers by up to {figure(change)}"
        for change in (found.change_with_mask, found.change_without)
    ]
    takeaway(
        "Adding {} after the real tokens <b>{}</b> with the padding mask, and <b>{}</b> without.{}",
        counted(filler, "filler token"),
        *effects,
        " Filler at the end is in the future, so it is hidden anyway." if page.trace.causal else "",
    )
    if page.can.fill_blanks and (blank := page.model.tokenizer.roles.get("mask")) is not None:
        said = "Neither of these masks is the {} token, which is a blank to fill in."
        aside(said, page.label(blank))
    if starts_with_filler(page):
        aside("The {} in front is not hidden: there it serves as a start mark.", page.labels[0])


def scaling(page: Page) -> None:
    question(
        "Why are the scores scaled down?",
        "The more numbers a [[query]] and a [[key]] have, the larger their scores get. One token "
        "then takes nearly all the attention, and the signal for learning, the [[gradient]], "
        "fades. So most models divide each score by √d_k, where d_k is how many numbers there are.",
    )
    asked = D_K(page)
    d_k = min(WIDTHS, key=lambda width: abs(width - asked))
    found = passes.compute(attention.saturation, WIDTHS)
    left, right = st.columns(2, gap="medium")
    with left:
        chart.show("saturation", figures.saturation(WIDTHS, found, d_k))
    with right:
        chart.show("fading-gradient", figures.fading_gradient(WIDTHS, found, d_k))
    aside("These two figures use random numbers, like those of a model before [[training]].")
    config = page.config
    if not scales(page):
        said = "This model doesn't divide: its learned weights must keep the scores moderate."
        offers.not_here(page, f"{said} So there is nothing to switch off.", "tiny")
    elif config.score_factor:
        said = "This model divides by <b>{}</b>, which its makers chose in place of √{}."
        takeaway(said, wording.score_divisor(config), config.d_k)
    if config.head_norms:
        takeaway("This model also levels each query and key with a [[norm]] before matching them.")


def compare(page: Page) -> None:
    question(
        "Does this head do the same on another sentence?",
        "Both grids show {}: your prompt first, and then this one.",
        page.chosen_head,
    )
    say_if_off(page, *parts(page))
    at = focus(page)
    other = controls.traced(page, OTHER)
    if other is None:
        return
    trace = page.in_stack(other)
    head = passes.compute(attention.head_steps, trace, page.layer, page.head, at.cross)
    labels = page.labels_of(trace.ids)
    keys = page.labels_of(trace.encoder.ids) if trace.encoder and at.cross else labels
    sides = (("first", at.head, page.labels, at.keys), ("second", head, labels, keys))
    for column, (name, shown, queries, looked_at) in zip(st.columns(2), sides, strict=True):
        with column:
            chart.show(f"compare-{name}", figures.weights(shown, queries, looked_at, None, 340))
            end, query = ("start", 0) if page.can.classify else ("end", -1)
            takeaway("At the {}, {}.", end, reads_most(queries, looked_at, shown, query))


LESSON = Lesson(
    "attention",
    hero,
    [
        Experiment("arcs", "Who looks at whom", arcs),
        Experiment("steps", "Step by step", steps),
        Experiment("masks", "What is hidden", masks, lambda page: [Edit("mask")]),
        Experiment("scaling", "Why scale down?", scaling, lambda page: [Edit("score_scale")]),
        Experiment("find", "Heads' habits", find),
        Experiment("switch_off", "Switch heads off", switch_off, head_and_layer, ranking),
        Experiment("compare", "Another sentence", compare),
        *closing(EXERCISES, maths),
    ],
    settings,
    actions={
        "column": choose_column,
        "best_head": choose_best_head,
        "keep_the_rest": keep_the_rest,
    },
    first_head=first_head,
    hero_reads="one layer",
)
