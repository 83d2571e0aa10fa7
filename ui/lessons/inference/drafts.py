"""Guess ahead: a small model drafts, and the chosen one checks."""

from collections.abc import Iterator, Sequence
from statistics import median

from markupsafe import Markup

from engine import Model
from engine.analysis.inference import rounding
from engine.checkpoints import catalogue
from engine.figures.inference import plots
from engine.figures.inference.amounts import duration, speed
from engine.figures.markup import action, chip, fill, row, tag
from engine.run import drafts
from engine.run.drafts import Round
from engine.run.reading import Start
from ui.server import downloads, library, stock
from ui.view.page import Page
from ui.widgets import chart, continuation, first_screen, offers
from ui.widgets.text import aside, html, question, takeaway

from .running import can_write, followed, is_small, progress, start
from .settings import AHEAD

COUNT = 20  # tokens
ROUGH = 2  # bits
SMALLER = {"gpt2": "distilgpt2", "tiny-experts": "tiny"}  # each has the other's tokens
LOOKS = {"accepted": "guessed, and right", "rejected": "thrown away", "own": "the checker's own"}


def _drafter(page: Page) -> tuple[Model | int, str] | None:
    """Another model, or else the bits to round this one to; and what to call it."""
    name = SMALLER.get(page.base.name)
    if name and not stock.fits(name, page.base.name):
        offers.not_here(page, "This server has no room for a second large model.", "tiny-experts")
    elif name and stock.is_ready(name):
        return library.open_model(name), catalogue.title(name)
    elif name and downloads.is_running(name):
        aside("{} will do the guessing, once it has arrived.", catalogue.title(name))
    elif name:
        html(offers.still_to_get(name, action("download", name), "It does the guessing."))
    elif is_small(page):
        return ROUGH, f"a rough copy of it, rounded to {ROUGH} bits"
    else:
        paired = "gpt2" if stock.fits("gpt2", "distilgpt2") else "tiny-experts"
        offers.not_here(page, "There is no smaller model here with this one's tokens.", paired)
    return None


def _rounds(here: Start, drafter: Model | int, count: int, ahead: int) -> Iterator[list[Round]]:
    quick = rounding.copy_of(here.model, drafter) if isinstance(drafter, int) else drafter
    done = list[Round]()
    for each in drafts.rounds(here, quick, count, ahead):
        yield (done := [*done, each])


def _ids(rounds: Sequence[Round]) -> list[int]:
    return [id_ for each in rounds for id_ in each.ids]


def _shown(page: Page, rounds: Sequence[Round]) -> Markup:
    lines = []
    for each in rounds:
        parts = each.drafted[: each.accepted], each.drafted[each.accepted :], each.own
        tokens = (
            tag("s" if look == "rejected" else "span", chip(label, style=f"gf-{look}"))
            for look, ids in zip(LOOKS, parts, strict=True)
            for label in page.labels_of(ids)
        )
        lines.append(tag("li", tag("div", *tokens)))
    legend = row(
        "Each line is one pass of the checker:",
        *(chip(words, style=f"gf-{look}") for look, words in LOOKS.items()),
    )
    return tag("div", legend, tag("ol", *lines), class_="gf-rounds")


def guess_ahead(page: Page) -> None:
    if not can_write(page):
        return
    question(
        "Can a small model write for a large one?",
        "Checking several tokens takes one [[pass]], while writing them takes one each. So a small "
        "model guesses ahead, and the large one keeps the guesses up to the first that it wouldn't "
        "have made, and adds its own. This is [[speculative decoding]].",
    )
    here, count = start(page), continuation.fitting(page, COUNT)
    if not (found := _drafter(page)):
        return
    drafter, name = found
    with first_screen.pickers():
        html(fill("<b>{}</b> checks, and the guesses come from <b>{}</b>.", page.model_title, name))
        first_screen.stepper(page, AHEAD, 290)
    rounds = followed(
        page, "drafted", lambda it: _shown(page, it), _rounds, here, drafter, count, AHEAD(page)
    )
    html(_shown(page, rounds))
    alone = followed(
        page,
        "undrafted",
        lambda it: progress("Writing it alone, to compare", len(it) / count),
        _rounds,
        here,
        page.model,
        count,
        0,
    )
    plain, checking = (sum(each.checking_seconds for each in it) for it in (alone, rounds))
    drafting = sum(each.drafting_seconds for each in rounds)
    chart.show("drafting", plots.drafting(plain, checking, drafting))
    # The first pass of each also reads the prompt.
    if guesses := [it.drafting_seconds / len(it.drafted) for it in rounds[1:] if it.drafted]:
        aside(
            "A typical guess cost {}, against {} for a token written alone. It pays only where "
            "guesses are mostly right and far cheaper, as from a model a tenth of the size.",
            duration(median(guesses)),
            duration(median(each.checking_seconds for each in alone)),
        )
    if page.base.name != "gpt2" and stock.fits("gpt2", "distilgpt2"):
        html(row("DistilGPT-2 was trained to imitate GPT-2:", offers.offer(page, "gpt2")))
    is_same = _ids(rounds) == _ids(alone)
    takeaway(
        "Here, guessing ahead is <b>{}</b>: the guesses cost {}, and saved the checker {}. {} of "
        "{} were accepted, so {} wrote {} in {} in place of {}.",
        speed(plain, checking + drafting),
        duration(drafting),
        duration(plain - checking) if plain > checking else "no time",
        sum(each.accepted for each in rounds),
        sum(len(each.drafted) for each in rounds),
        page.model_title,
        "the very same text" if is_same else "a text that differs only after a near tie,",
        "1 pass" if len(rounds) == 1 else f"{len(rounds)} passes",
        len(alone),
    )
