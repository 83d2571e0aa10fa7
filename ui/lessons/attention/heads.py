"""Measuring what every head does, and which ones matter."""

from engine import Edit, Model
from engine.analysis import attention, head_ranking
from engine.figures import attention as figures
from engine.figures import wording
from engine.figures.glossary import explained
from engine.figures.markup import action, button, chip, event, percent, row, table
from ui.server import passes
from ui.view import url
from ui.view.page import Page
from ui.view.shared import HEAD, LAYER, TAB
from ui.widgets import chart, controls, layout
from ui.widgets.text import aside, html, myth, notice, question, takeaway

from .focus import focus, parts
from .settings import BEHAVIOURS, HABIT, ON, RANK


def head_buttons(
    values: list[tuple[int, int, float]], heading: str, style: str, **view: str
) -> None:
    rows = [
        (
            button(f"Block {layer}, head {head}", event({LAYER: layer, HEAD: head, **view})),
            format(value, style),
        )
        for layer, head, value in values
    ]
    html(table(["", heading], rows))


def find(page: Page) -> None:
    question(
        "What does each head do?",
        "Nobody gives the [[heads]] their jobs: they pick up habits in [[training]]. Choose a "
        "habit, and every head is tested for it, as the tokens of one text look at each other.",
    )
    wide, narrow = layout.beside(2)
    with narrow:
        name, trace = controls.choose(page, HABIT), page.trace
        if controls.choose(page, ON) == "repeated":
            ids = page.model.encode(attention.repeated_tokens(page.model), bos=page.bos)
            trace = passes.compute(Model.trace, page.model, ids, page.edits)
    found = passes.compute(attention.behaviours, trace)
    if name not in found:
        notice("This text can't show that habit: it needs more tokens, or one that repeats.")
        return
    best, is_share = head_ranking.strongest(found[name], 5), name != "entropy"
    style, unit = (".0%", "") if is_share else (".2f", "bits")
    with narrow:
        own = {"kind": "self"} if page.trace.encoder else {}
        head_buttons(best, "Share" if is_share else "Bits", style, **own)
    with wide:
        chosen = page.head, page.layer
        chart.show("habits", figures.head_table("Strength of the habit", found[name], chosen, unit))
        layer, head, score = best[0]
        takeaway(
            "The test is {}. <b>Block {}, head {}</b> leads with {}.{}",
            explained(BEHAVIOURS[name][1]),
            layer,
            head,
            format(score, style),
            " No head has this habit strongly." if is_share and score < 0.5 else "",
        )
    if (group := page.config.n_heads // page.config.kv_heads) > 1:
        aside(
            "To save memory, this model's heads work in groups of {} that share their [[keys]] and "
            "[[values]]. This is called grouped-query attention.",
            group,
        )


def switch_off(page: Page) -> None:
    question(
        "Which heads can it least do without?",
        "Take a [[head]] away, and see whether the model changes its mind. That tells you what it "
        "depends on, which is not the same as what found the answer.",
    )


def head_and_layer(page: Page) -> list[Edit]:
    whole, one = parts(page)
    return [page.edit(one, page.head), page.edit(whole)]


def ranking(page: Page) -> None:
    at, part = focus(page), parts(page)[1]
    if page.in_encoder:
        notice(explained("Heads can be tried in turn only in the [[decoder]], which writes."))
        return
    kind = wording.kind_of_part(part, page.can.read_source)
    if not controls.toggle(page, RANK, f"Try every {kind} in turn"):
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
                "Change without it, in points",
                changes,
                (page.head, page.layer),
                "points",
                signed=True,
            ),
        )
    with narrow:
        head_buttons(top, "Without it, in points", "+z.2f")
        five = {Edit(part, layer, head) for layer, head, _ in top}
        html(button("Switch these off", action("switch_off", url.write_edits(five))))
    takeaway(
        "The model gives {} a chance of {}. Losing <b>block {}, head {}</b> moves that most, by "
        "{:+z.2f} percentage points. {} of the {} {}s move it by less than {:.2g} points.",
        chip(page.answer(best.id)),
        percent(best.probability),
        *top[0],
        head_ranking.count_below(changes, slight),
        changes.numel(),
        kind,
        slight,
    )
    myth(
        "The heads whose removal hurts most are the ones that found the answer.",
        "an early head that everything else depends on can top this list, whatever the question. "
        "And the head that does find the answer can look idle here, because others step in when it "
        "is gone.",
    )
    asking = {"Which heads add most to the answer? →": "parts", "Which carry the clue? →": "patch"}
    links = (button(label, event({TAB: tab}, page="why")) for label, tab in asking.items())
    html(row("To ask what found the answer:", *links))
