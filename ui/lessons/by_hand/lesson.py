"""A Transformer small enough to check by hand."""

from markupsafe import Markup

from engine.by_hand import Worked, edits, findings
from engine.by_hand.design import HEADS
from engine.by_hand.working import work_out
from engine.figures.by_hand.sheet import Sheet, number
from engine.figures.by_hand.steps import steps_of
from engine.figures.glossary import explained
from engine.figures.markup import (
    action,
    button,
    chip,
    counted,
    fill,
    joined,
    one_of,
    percent,
    placed_chip,
    tag,
)
from ui.server import passes
from ui.view.lesson import Experiment, Lesson
from ui.view.page import Page
from ui.widgets import chart
from ui.widgets.text import answer, headline, html

from . import controls, experiments, settings
from .actions import ACTIONS
from .settings import EDITS, EVERY_STEP, RATE, STEP

LONGEST_TRAIL = 5  # of losses, in a run of learning steps


def _route(done: Worked) -> Markup:
    """How the guess came about."""
    read = sorted({findings.most_read(done, head) for head in range(HEADS)} - {None}, key=str)
    words = [placed_chip(done.setup.tokens, at) for at in read if at is not None]
    looks = fill("looks most at {}", joined(words, " and ")) if words else "favours no one word"
    return fill(
        "The last word {}. Every sum is below, rounded, so your last digit may differ.", looks
    )


def _edit_told(sheet: Sheet, before: Worked) -> Markup:
    done, target = sheet.done, sheet.done.setup.target
    if not sheet.changes:
        return fill("No number changed. {}", _route(done))
    was, now = percent(before.chances[target]), percent(done.chances[target])
    moved = f"stays at {now}" if was == now else f"went from {was} to {now}"
    marked = tag("mark", counted(len(sheet.changes), "number"))
    right = chip(done.setup.words[target])
    return fill("That changed {}. The right answer, {}, {}.", marked, right, moved)


def _learning_told(sheet: Sheet, losses: list[float]) -> Markup:
    nudged = sum(name in sheet.done.gradients for name, _, _ in sheet.changes)
    trail = " → ".join(number(loss, 3) for loss in losses)
    went = "fell" if losses[-1] < losses[-2] else "didn't fall"
    if losses[-1] > losses[-2] + findings.UNCHANGED:
        went = "rose, as the step was too long"
    return explained(
        "Under each weight is its [[gradient]]: how fast the [[loss]] grows with it. {} moved a "
        "little the other way, and the loss {}: <b>{}</b>",
        tag("mark", counted(nudged, "weight")),
        went,
        trail,
    )


def _run_of_learning(listed: list[str]) -> int:
    """How many of the last edits were learning steps."""
    others = (at for at, edit in enumerate(reversed(listed)) if edits.rate_of(edit) is None)
    return next(others, len(listed))


def _status(earlier: list[Worked], done: Worked) -> Markup:
    losses = dict.fromkeys(number(each.loss) for each in (*earlier[-1:], done))
    loss = tag("span", "How wrong (loss): ", tag("b", " → ".join(losses)))
    undo = button("↶", action("undo_edit"), aria_label="Take back", title="Undo (Ctrl+Z)")
    guess = tag("span", experiments.verdict(done), " ✓" if findings.is_right(done) else " ✗")
    return joined([guess, loss, undo if earlier else None])


def hero(page: Page) -> None:
    listed, history = edits.listed(EDITS(page)), passes.compute(edits.history, EDITS(page))
    learned = min(_run_of_learning(listed), LONGEST_TRAIL)
    *earlier, done = (passes.compute(work_out, it) for it in history[-max(learned, 1) - 1 :])
    setup, step = done.setup, STEP(page)
    sheet = Sheet(
        done,
        steps_of(done),
        shown=None if step == EVERY_STEP else step,
        before=earlier[-1] if earlier else None,
        rate=edits.rate_of(listed[-1]) if listed else None,
        status=_status(earlier, done),
        controls=controls.beside_steps(setup),
    )
    headline(
        page,
        "Can you check a whole Transformer with a pencil?",
        "Like a chatbot, this one guesses the next word. It has {} words and {} [[weights]], which "
        "we set so that it matches a country to its dish or drink.",
        len(setup.words),
        sum(grid.numel() for grid in done.gradients.values()),
    )
    html(tag("div", controls.sentence(setup), controls.buttons(), class_="gf-hand-bar"))
    if learned:
        then = _learning_told(sheet, [it.loss for it in (*earlier, done)])
    else:
        then = _edit_told(sheet, earlier[-1]) if earlier else _route(done)
    said = tag("bdi", " ".join(setup.tokens))
    answer(
        "After “{}”, its guess for the next word is {}.", said, experiments.verdict(done), then=then
    )
    steps = one_of("radio", STEP.label, STEP.name, STEP.offered(page), step)
    rate = controls.rate(page) if learned or RATE.raw(page) else None
    html(tag("div", steps, controls.order(setup), rate, class_="gf-hand-bar"))
    chart.show("by_hand", sheet)


LESSON = Lesson(
    "by_hand",
    hero,
    [
        Experiment("try", "Things to try", experiments.things_to_try),
        Experiment("knows", "What it knows", experiments.what_it_knows),
        Experiment("maths", "The maths and the code", experiments.maths),
    ],
    settings,
    needs="nothing",
    actions=ACTIONS,
    model_for=lambda _: "tiny",  # it has its own, so it never waits for a large one
)
