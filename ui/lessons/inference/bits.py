"""Fewer bits: the same model with its weights rounded."""

from collections.abc import Callable
from functools import partial

from markupsafe import Markup

from engine.analysis.inference import rounding
from engine.analysis.inference.rounding import FULL, WIDTHS, Outcome
from engine.figures.glossary import explained
from engine.figures.inference import bits as figures
from engine.figures.inference.amounts import in_bytes
from engine.figures.markup import button, card, cards, chip, event, fill, percent, quiet, row, tag
from ui.server import passes
from ui.view import state
from ui.view.page import Page
from ui.view.shared import TAB
from ui.widgets import continuation, film
from ui.widgets.text import aside, html, question, takeaway

from .running import can_write, followed, is_small, progress, start, text_of
from .settings import BITS, WRITE

COUNT = 10  # tokens


def _writes(page: Page) -> bool:
    """A large model writes on only when asked, as each token takes a while."""
    return WRITE(page) or (is_small(page) and not page.presenting)


def opening(page: Page) -> Callable[[], None] | None:
    waits = TAB(page) == "bits" and page.can.write and not _writes(page)
    return partial(page.set, {WRITE: 1}) if waits else None


def _cards(page: Page, sizes: rounding.Sizes, found: Outcome) -> Markup:
    shown = []
    for bits, guess in found.predictions.items():
        size = sizes.in_bytes[bits]
        bar = tag("i", style=f"width:{size / sizes.in_bytes[FULL]:.0%}")
        best = fill("{} {}", chip(page.answer(guess.best.id)), percent(guess.best.probability))
        moved = "Not rounded" if bits == FULL else f"{percent(guess.moved)} of the chance has moved"
        parts = [tag("div", bar, class_="gf-size"), tag("p", "Best guess: ", best), quiet(moved)]
        if _writes(page):
            parts.append(text_of(page, found.texts[bits], unlike=found.texts[FULL]))
        whole = card(f"{bits} bits: {in_bytes(size)}", *parts)
        look = "gf-chosen" if str(bits) == BITS(page) else None
        shown.append(tag("div", whole, class_=look, data_event=event({BITS: bits})))
    return tag("div", cards(*shown), class_="gf-widths")


def _conclude(page: Page, sizes: rounding.Sizes, found: Outcome) -> None:
    bits, original = int(BITS(page)), found.predictions[FULL].best
    favourite = chip(page.answer(original.id))
    if bits == FULL:
        said = "Unrounded, the model takes <b>{}</b>, and gives {} a chance of {}."
        takeaway(said, in_bytes(sizes.in_bytes[FULL]), favourite, percent(original.probability))
        return
    now = found.predictions[bits]
    best = "and stays its best guess"
    if now.best.id != original.id:
        best = fill("and {} takes the lead", chip(page.answer(now.best.id)))
    text = ""
    if _writes(page):
        text = (
            f"; the text {'is the same' if found.texts[bits] == found.texts[FULL] else 'changes'}"
        )
    before, after = percent(original.probability), percent(now.favourite)
    takeaway(
        "In {} bits the model shrinks from {} to <b>{}</b>, while {} {} <b>{}</b> {}{}.",
        bits,
        in_bytes(sizes.in_bytes[FULL]),
        in_bytes(sizes.in_bytes[bits]),
        favourite,
        "keeps its" if before == after else f"goes from {before} to",
        after,
        best,
        text,
    )


def fewer_bits(page: Page) -> None:
    if not can_write(page):
        return
    question(
        "How roughly can the weights be stored?",
        "Every token needs the [[weights]] fetched from memory, so a smaller model is cheaper to "
        "run. Rounding them to fewer [[bits]] is called [[quantization]].",
    )
    here, corner = start(page), passes.compute(rounding.corner, page.model)
    beats, table = figures.beats(corner), partial(figures.table, corner)
    # A projector has room for the film or the texts, but a saved scene can't change between them.
    if not (page.presenting and _writes(page)) or state.view().is_saving:
        film.steps(page, "bits", BITS, beats, [], table, figures.HEIGHT, is_stepped=True)
    sizes = passes.compute(rounding.sizes, page.model)
    found = followed(
        page,
        "rounded",
        lambda it: (
            _cards(page, sizes, it) + progress("Rounding each matrix as it is used", it.done)
        ),
        rounding.written,
        here,
        continuation.fitting(page, COUNT) if _writes(page) else 1,
        caches=len(WIDTHS),
    )
    if _writes(page) or not page.presenting:
        html(_cards(page, sizes, found))
    more = None if _writes(page) else button("Let each write on", event({WRITE: 1}), primary=True)
    left = page.model.n_parameters - sizes.n_rounded
    why = explained(
        "<b>Why no smaller?</b> {} of the weights, such as the [[embeddings]], stay unrounded: {} "
        "in every version.",
        percent(left / page.model.n_parameters),
        in_bytes(left * FULL / 8),
    )
    html(row(tag("span", why), more, quiet("This simulates the rounding, and not the speed.")))
    aside(
        "Each group's scale adds 1 bit to a weight, and no adapter is counted. Cleverer ways of "
        "rounding lose less."
    )
    _conclude(page, sizes, found)
