"""The main figure: a map of the prompt's tokens among other words."""

import streamlit as st

from engine.analysis import arithmetic, embeddings
from engine.analysis.embeddings import Projection, Word
from engine.figures import embeddings as figures
from engine.figures.glossary import explained
from engine.figures.markup import chip, event, fill
from ui.server import passes
from ui.view.page import Page
from ui.view.shared import TOKEN
from ui.widgets import chart, controls, first_screen
from ui.widgets.arithmetic import products, show_worked
from ui.widgets.text import answer, aside, headline

from . import word_lists
from .settings import DETAIL, MAP, POINT, TYPED, WORDS

WHY_ALIKE = "Nobody placed the words: [[training]] tends to move those used alike close together."


def how_it_is_made(page: Page, word: Word, flat: Projection) -> None:
    controls.choose(page, MAP)
    aside("[[PCA]] and [[t-SNE]] are two ways to flatten long lists of numbers into a map.")
    if flat.axes is None or flat.centre is None:
        return
    centred = embeddings.from_centre(page.model, word, flat.centre)
    sums = [arithmetic.dot(centred, direction) for direction in flat.axes]
    lines = [(f"Direction {n + 1}", products(each), each.total) for n, each in enumerate(sums)]
    show_worked(fill("Where {} goes", chip(word.text)), lines)
    aside("Each is a [[dot product]] of a direction with the word's numbers, less the average.")


def company(page: Page) -> dict[Word, str]:
    """Draws the pickers, and gives the words to set beside the prompt's, each with its group."""
    with first_screen.pickers():
        first_screen.pills(page, WORDS)
        first_screen.opener(page, DETAIL)
    if WORDS(page) == "typed":
        controls.line(page, TYPED)
        return dict.fromkeys(word_lists.typed(page, TYPED(page)), "your words")
    return word_lists.themed(page) if WORDS(page) == "themes" else {}


def say_nearest(page: Page, words: list[Word], chosen: int, nearest: int | None) -> None:
    if nearest is None:
        answer("{} is the only word here. Add more to compare.", chip(words[chosen].text))
        return
    answer(
        "Counting all {} numbers, the word most like {} is {}.",
        page.config.d_model,
        chip(words[chosen].text),
        chip(words[nearest].text),
        then=explained(WHY_ALIKE),
    )


def hero(page: Page) -> None:
    headline(
        page,
        "How can numbers stand for a word's meaning?",
        "Each [[token]] is swapped for its own list of {} numbers, its [[embedding]]. Read the "
        "numbers as coordinates, and every word has a place on a map.",
        page.config.d_model,
    )
    (main, detail), verdict = first_screen.columns(page, {DETAIL: 1}, 1100), st.container()
    own = word_lists.of_prompt(page)
    taken = {each.ids for each in own}
    others = {word: group for word, group in company(page).items() if word.ids not in taken}
    words = [*own, *others]
    events = [event({TOKEN: at, POINT: None}) for at in own.values()]
    events += [event({POINT: word.text}) for word in others]
    matches = (at for at, word in enumerate(words) if word in others and word.text == POINT(page))
    chosen = next(matches, [word.ids for word in words].index((page.shown_ids[page.token],)))
    view = MAP(page)
    flat = passes.compute(embeddings.project, page.model, words, int(view[-1]), view[:-1])
    nearest = embeddings.nearest_of(page.model, words, chosen) if len(words) > 1 else None
    with main:
        source = "what it wrote" if page.in_stack(page.recorded).encoder else "your prompt"
        labels, groups = [word.text for word in words], [source] * len(own) + [*others.values()]
        plot = figures.word_map(flat, labels, groups, events, chosen, nearest, DETAIL(page))
        chart.show("embedding-map", plot)
    if detail:
        with detail:
            how_it_is_made(page, words[chosen], flat)
    with verdict:
        say_nearest(page, words, chosen, nearest)
