"""Greedy, sampling and beam search, from the visitor's prompt."""

from collections.abc import Iterator

from engine.figures.glossary import explained
from engine.figures.inference import tree as figures
from engine.figures.inference.tree import Tree
from engine.figures.markup import action, button, card, cards, counted, fill, quiet
from engine.run import beams, generation
from engine.run.generation import Step
from engine.run.reading import Start
from engine.run.sampling import Sampling
from ui.view.page import Page
from ui.view.shared import SEED, TEMPERATURE, TOP_K, TOP_P
from ui.widgets import continuation, film, first_screen
from ui.widgets.text import html, question, takeaway

from .running import can_write, followed, progress, start, text_of
from .settings import BEAMS, WAY

DEPTH = 5  # tokens
TIED = 1e-3  # in the log of a chance
TITLES = {
    "greedy": "[[Greedy]]: <small>always the likeliest token</small>",
    "sampling": "[[Sampling]]: <small>weighted dice</small>",
    "beams": "[[Beam search]]: <small>keeps the best {} going</small>",
}


def _drawn(here: Start, count: int, sampling: Sampling, seed: int) -> Iterator[list[Step]]:
    done = list[Step]()
    for step in generation.Writing(*here[:2], count, sampling, here.edits, seed, here.written):
        yield (done := [*done, step])


def _tree(page: Page) -> Tree:
    here, depth = start(page), continuation.fitting(page, DEPTH)
    dice = Sampling(TEMPERATURE(page), TOP_K(page), TOP_P(page)), SEED(page)
    greedy, sampled = (
        followed(
            page, name, lambda it: progress("Writing", len(it) / depth), _drawn, here, depth, *how
        )
        for name, how in (("greedy", (Sampling(0), 0)), ("sampled", dice))
    )
    search = followed(
        page,
        "beams",
        lambda it: progress("Searching", len(it.kept) / depth),
        beams.search,
        here,
        depth,
        BEAMS(page),
        caches=BEAMS(page),
    )
    return Tree(page.model, page.label(here.ids[-1]), greedy, sampled, search)


def search(page: Page) -> None:
    if not can_write(page):
        return
    question(
        "Does the likeliest token lead to the likeliest text?",
        "Each token opens other roads, far too many to try. Here are three ways to pick one, and "
        "the work that each takes.",
    )
    tree = _tree(page)
    drawn = [*tree.roads.values(), BEAMS(page), *tree.log_chances.values()]
    film.steps(page, "tree", WAY, tree.beats, drawn, tree.table, figures.HEIGHT, is_stepped=True)
    with first_screen.pickers():
        first_screen.stepper(page, BEAMS)
        first_screen.stepper(page, TEMPERATURE, 220)
        html(button("Roll the dice again", action("next_seed")))
    work = {way: len(road) for way, road in tree.roads.items()}
    work["beams"] = 1 + sum(map(len, tree.search.kept[:-1]))
    each = (
        card(
            explained(TITLES[way], BEAMS(page)),
            text_of(page, road),
            quiet(f"Next-token guesses needed: {work[way]}"),
        )
        for way, road in tree.roads.items()
    )
    if not page.presenting:
        html(cards(*each))
    greedy, _, best = tree.roads.values()
    if greedy == best:
        found = fill("<b>the same text</b> as greedy, with a chance of {}", tree.how_likely(best))
    else:
        is_better = tree.log_chances[best] > tree.log_chances[greedy] + TIED
        found = fill(
            "<b>{} text</b> than greedy: a chance of {} against {}{}",
            "a likelier" if is_better else "no likelier a",
            tree.how_likely(best),
            tree.how_likely(greedy),
            ", helped by ending sooner" if is_better and len(best) < len(greedy) else "",
        )
    takeaway("With {}, the search finds {}.", counted(BEAMS(page), "beam"), found)
