"""Measuring what every head does, and which ones matter."""

from engine import Edit, Model
from engine.analysis import attention, head_ranking
from engine.figures import attention as figures
from engine.figures.markup import (
    action,
    button,
    chip,
    event,
    percent,
    table,
)
from ui.server import passes
from ui.view import url
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER
from ui.widgets import chart, controls, layout
from ui.widgets.text import html, myth, notice, question, takeaway

from .focus import focus, parts
from .settings import BEHAVIOURS, HABIT, ON, RANK


def head_buttons(
    values: list[tuple[int, int, float]], heading: str, style: str, **view: str
) -> None:
    rows = [
        (
            button(f"Layer {layer}, head {head}", event({LAYER: layer, HEAD: head, **view})),
            format(value, style),
        )
        for layer, head, value in values
    ]
    html(table(["", heading], rows))


def find(page: Page) -> None:
    question(
        "What does each head do?",
        "Nobody assigns heads their jobs, but some habits can be measured.{}",
        " These are the self-attention heads." * page.can.read_source,
    )
    wide, narrow = layout.beside(2)
    with narrow:
        name, trace = controls.choose(page, HABIT), page.trace
        if controls.choose(page, ON) == "repeated":
            trace = passes.compute(
                Model.trace, page.model, attention.repeated_tokens(page.model), page.edits
            )
    found = passes.compute(attention.behaviours, trace)
    if name not in found:
        notice("This text can't show that habit: it needs more tokens, or one that repeats.")
        return
    best = head_ranking.strongest(found[name], 5)
    with narrow:
        head_buttons(best, "Score", ".2f", **{"kind": "self"} if page.trace.encoder else {})
    with wide:
        chart.show(
            "habits",
            figures.head_table(
                "A score for every head",
                found[name],
                (page.head, page.layer),
                "bits" * (name == "entropy"),
            ),
        )
        weak = " No head has this habit strongly." * (name != "entropy" and best[0][2] < 0.5)
        takeaway(
            "The score is {}. <b>Layer {}, head {}</b> leads with {:.2f}.{}",
            BEHAVIOURS[name][1],
            *best[0],
            weak,
        )


def switch_off(page: Page) -> None:
    question("Which heads matter?", "Switch off the chosen head, or try every head in turn.")


def head_and_layer(page: Page) -> list[Edit]:
    whole, one = parts(page)
    return [page.edit(one, page.head), page.edit(whole)]


def ranking(page: Page) -> None:
    at, part = focus(page), parts(page)[1]
    if page.in_encoder:
        notice("Heads are ranked in the decoder, which makes the prediction.")
        return
    kind = ("cross-attention " if at.cross else "self-attention ") * page.can.read_source
    if not controls.toggle(page, RANK, f"Rank every {kind}head by its effect"):
        return
    trace, best = page.whole, page.guesses(1)[0]
    work = head_ranking.chances_without, trace, page.position, at.cross
    chances = layout.in_parts("Switching off each head in turn", head_ranking.groups(trace), *work)
    changes = head_ranking.changes(trace, chances, best.probability)
    top, slight = head_ranking.strongest(changes, 5), best.probability * 5  # a twentieth of it
    wide, narrow = layout.beside(2)
    with wide:
        chart.show(
            "ranking",
            figures.head_table(
                "Each head's effect", changes, (page.head, page.layer), "points", signed=True
            ),
        )
    with narrow:
        head_buttons(top, "Change, in points", "+z.2f")
        five = {Edit(part, layer, head) for layer, head, _ in top}
        html(button("Switch these off", action("switch_off", url.write_edits(five))))
    takeaway(
        "{} has {}. Losing <b>layer {}, head {}</b> moves that most, by {:+z.2f} percentage "
        "points. {} of {} {}heads move it by less than {:.2g} points.",
        chip(page.label(best.id)),
        percent(best.probability),
        *top[0],
        head_ranking.count_below(changes, slight),
        changes.numel(),
        kind,
        slight,
    )
    myth(
        "A high weight explains the prediction.",
        "many heads are redundant. A weight shows where a head looks; only switching it off shows "
        "whether that matters.",
    )
