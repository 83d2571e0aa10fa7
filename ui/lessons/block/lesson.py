"""The page's main figure and its experiments."""

import math
from bisect import bisect
from dataclasses import replace

import streamlit as st
from markupsafe import Markup

from engine import Edit, InputError
from engine.analysis import flow, residual
from engine.analysis.arithmetic import length
from engine.figures import block as figures
from engine.figures import wiring, wording
from engine.figures.glossary import explained
from engine.figures.markup import chip, counted, figure, fill, joined, percent, placed_chip
from engine.figures.norms import with_and_without
from engine.run.edits import HEAD_PARTS, NUMBERED_PARTS, PARTS, WHOLE_MODEL_PARTS
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, first_screen, layout
from ui.widgets.arithmetic import show_worked, signed
from ui.widgets.switches import compared, say_if_off
from ui.widgets.text import answer, aside, headline, html, myth, notice, question, takeaway

from . import settings
from .exercises import EXERCISES
from .settings import DETAIL, DIMENSION, OTHER, REWIRED, SCOPE, SUBLAYER, THROUGH

LENS_TOKENS = 10


def normalises_last(page: Page) -> bool:
    return page.config.norm_position == "post" and not page.is_off("norm")


def wired(page: Page, norm_first: bool) -> wiring.Wiring:
    trace = page.trace
    points = passes.compute(residual.wiring, trace, page.layer, page.token, norm_first)
    off = {part for part in PARTS if trace.is_off(part, page.layer)}
    own = wiring.Wiring(points, trace.sublayers, norm_first, off)
    if norm_first != trace.block(page.layer).norm_first:  # other inputs, and so other experts
        return own
    shares = residual.expert_shares(trace, page.layer, page.token)
    return replace(own, side_by_side=page.config.side_by_side, shares=shares)


def arithmetic(page: Page, own: wiring.Wiring) -> None:
    name, dimension = SUBLAYER(page), DIMENSION(page)
    stream, update, total, out = (
        float(own.points[f"{name}.{point}"][dimension])
        for point in ("stream_in", "output", "sum", "stream_out")
    )
    added = f"{figure(stream)} + {signed(update)}"
    is_second = own.side_by_side and name != own.sublayers[0]
    lines = [
        ("So far", "after attention's sum", stream) if is_second else ("It comes as", "", stream),
        (f"{wording.SUBLAYERS[name]}'s change", "switched off" if name in own.off else "", update),
        ("Sum", "what came is dropped" if "residual" in own.off else added, total),
    ]
    if normalises_last(page):
        lines.append(("After the norm", "", out))
    show_worked(fill("{}, number {}", page.chip, dimension), lines)


def changes_made(page: Page) -> Markup:
    """The length of each sublayer's change to the chosen token, in the chosen block."""
    *others, last = (
        fill(
            "<b>{}</b> from {}",
            figure(float(length(page.trace[f"{page.layer}.{name}.output"][page.token]))),
            wording.SUBLAYERS[name].lower(),
        )
        for name in page.trace.sublayers
    )
    return fill("{} and {}", joined(others, ", "), last)


def show_rewired(page: Page, norm_first: bool) -> None:
    order = "before each step (pre-norm)" if norm_first else "after each sum (post-norm)"
    order += ", and so with its parts one after the other" if page.config.side_by_side else ""
    aside("The same block with its [[norms]] {}, which it was not trained for:", order)
    chart.show("rewired", wiring.wiring(replace(wired(page, norm_first), has_sums=False)))


def own_design(own: wiring.Wiring) -> Markup | None:
    """What sets this block apart from the usual one."""
    if own.side_by_side:
        return fill(
            "Here the two parts work side by side. Both read what came in, so feed-forward needn't "
            "wait for attention, but it doesn't get this block's clues."
        )
    if own.shares is None or "feed_forward" in own.off:
        return None
    return explained(
        "Here feed-forward is {} small networks, the [[experts]]. A [[router]] chose {} of them "
        "for this token, and the rest did no work.",
        len(own.shares),
        int((own.shares > 0).sum()),
    )


def hero(page: Page) -> None:
    headline(
        page,
        "What does one block do to a word?",
        "Each [[token]] is a list of numbers that passes through {} in a row. Every [[block]] "
        "edits it by [[attention]] and [[feed-forward|feed-forward network]], "
        "each with a [[norm]].",
        counted(page.n_layers, "block"),
    )
    say_if_off(page, "residual")
    own = wired(page, page.config.norm_position == "pre")
    main, detail = first_screen.stacked(page, DETAIL)
    with main:
        chart.show("wiring", wiring.wiring(replace(own, chosen=detail and SUBLAYER(page))))
        if REWIRED(page):
            show_rewired(page, not own.norm_first)
    if detail:
        with detail:
            arithmetic(page, own)
    kept = explained(
        "Each change is added number by number (a [[residual connection]]). Some numbers cancel, "
        "so the lengths don't simply add up.{}",
        explained(" A [[norm]] then levels the sum, and gives it a learned stretch.")
        if normalises_last(page)
        else "",
    )
    answer(
        "{} enters block {} with a [[length]] of {}, and gets changes of {}.",
        page.chip,
        page.layer,
        figure(float(length(own.points["attention.stream_in"]))),
        changes_made(page),
        then=None if page.is_off("residual") else own_design(own) or kept,
    )
    with first_screen.pickers():
        first_screen.blocks(page)
        first_screen.opener(page, REWIRED)
        first_screen.opener(page, DETAIL)
        if detail:
            first_screen.stepper(page, DIMENSION, 200)


def contributions(page: Page) -> None:
    question(
        "Which blocks change a token most?",
        "The bars are the changes made to {}. The line is the size of all that it carries, its "
        "[[residual stream]]. Changes can partly cancel out, so [[lengths]] don't simply add up.",
        page.chip,
    )
    say_if_off(page, "residual")
    found = residual.contributions(page.trace, page.token)
    chart.show("contributions", figures.contributions(found))
    takeaway(
        "The token enters block {} with a length of {}, and gets changes of length {}.",
        page.layer,
        figure(float(found["stream"][page.layer])),
        changes_made(page),
    )
    myth(
        "A block adds, then levels.",
        "the [[2017 paper]] and BERT do. GPT-2 and SmolLM2 level only the copy that each step "
        "reads. They let the token's own numbers grow, and end with one last [[norm]].",
    )


def require_decoder(page: Page) -> None:
    if page.in_encoder:
        raise InputError(
            "The encoder only reads, and makes no prediction. Choose “Decoder writes” above."
        )


def lens(page: Page) -> None:
    question(
        "When does the model make up its mind?",
        "Stop it after each [[block]], and ask for its best guess so far. Read a column downwards "
        "to watch a guess form. This trick, the logit lens, gives odd answers in early blocks, "
        "which never learned to be read like this.",
    )
    require_decoder(page)
    if page.can.classify:
        aside(
            "A [[classifier]] reads its label from the first token alone, which gathers from all "
            "the others. At the start it has gathered nothing: that row is the same for any text."
        )
    shown = {"lens": (page.trace, page.position if page.can.classify else page.token)}
    if other := controls.traced(page, OTHER):
        shown["lens-second"] = other, page.usual_token(other.ids)
    for key, (trace, token) in shown.items():
        tokens = flow.window(len(trace), token, LENS_TOKENS)
        found = passes.compute(residual.logit_lens, trace, tokens)
        guesses = [[page.answer(id_) for id_ in row] for row in found.ids.tolist()]
        labels, column = page.labels_of(trace.ids), tokens.index(token)
        above = labels[tokens.start : tokens.stop]
        if page.can.classify:
            names = [page.answer(id_) for id_ in range(page.config.n_scores)]
            chances = residual.chances_by_depth(trace, trace.predicts_at)
            chart.show(key, figures.label_lens(chances, names))
        else:
            chart.show(key, figures.lens(found, guesses, above, column, page.can.fill_blanks))
        depth = residual.settles_at(found.ids[:, column].tolist())
        since = f"from block {depth - 1} onwards" if depth else "from the very start"
        takeaway(
            "At {}, the final guess is {}, with a chance of {}. It leads <b>{}</b>.",
            placed_chip(labels, token),
            chip(guesses[-1][column]),
            percent(float(found.chances[-1, column])),
            "only after the last block" if depth == trace.n_layers else since,
        )


def gradients(page: Page) -> None:
    question(
        "Why add, and not replace?",
        "A model learns from a signal, the [[gradient]], that travels backwards from the last "
        "block to the first. It must neither fade nor explode on the way, and "
        "[[residual connections]] give it a direct road.",
    )
    require_decoder(page)
    deep = controls.choose(page, THROUGH) == "deep"
    pair = passes.compute(residual.gradient_sizes, page.trace, page.position, deep)
    axes = "block", "strength of the signal"
    plot = with_and_without("Gradient size by depth", "residual connections", pair, *axes)
    chart.show("gradients", plot)
    kept, lost = map(residual.first_over_last, pair)
    gain = residual.steadier_by(kept, lost)
    if math.isnan(gain):
        notice("No signal gets through these blocks, so there is nothing to compare.")
    else:
        verdicts = ("Here it is steadier without them.", "Here they make little difference to it.")
        takeaway(
            "With them, the signal reaches the first block at <b>{}</b> times its strength in the "
            "last. Without them it is <b>{}</b> times, where 1 would be steady. {}",
            figure(kept),
            figure(lost),
            (*verdicts, "With them its size changes less.")[bisect((2 / 3, 3 / 2), gain)],
        )
    aside(
        "This is the signal that would make the model surer of its own best guess.{}",
        " The untrained blocks hold random numbers, and level before each step." if deep else "",
    )


def switchboard(page: Page) -> None:
    question(
        "Which parts can the model do without?",
        "Here is every part that can be switched off. To try another [[head]], choose it on the "
        "Attention page.{}",
        explained(
            " The [[expert]] on offer is the predicting token's first choice, unless one is off."
        )
        if page.config.n_experts
        else "",
    )
    left, right = st.columns([1, 3])
    with left:
        html(compared(page, {"As it is now": None if page.overflow else page.guesses(4)}))
    with right:
        controls.choose(page, SCOPE)


def offered_expert(page: Page) -> int:
    """One that is off stays on offer, though the router has turned to others."""
    chosen = page.in_stack(page.recorded)
    shares = residual.expert_shares(chosen, page.layer, page.position)
    if shares is None:
        return 0
    is_off = (n for n in range(len(shares)) if page.edit("expert", n) in page.edits)
    return next(is_off, int(shares.argmax()))


def every_part(page: Page) -> list[Edit]:
    here = SCOPE(page) == "layer"
    return [
        page.edit(part, page.head if part in HEAD_PARTS else offered_expert(page))
        if part in NUMBERED_PARTS
        else page.edit(part)
        if here and part not in WHOLE_MODEL_PARTS
        else Edit(part)
        for part in PARTS
    ]


def maths(page: Page) -> None:
    wrapped = (
        r"x \leftarrow x + \mathrm{{{}}}(\mathrm{{Norm}}(x))"
        if page.config.norm_position == "pre"
        else r"x \leftarrow \mathrm{{Norm}}(x + \mathrm{{{}}}(x))"
    )
    formulas = [
        wrapped.format(wording.SUBLAYERS[name].replace("-", "")) for name in page.trace.sublayers
    ]
    said = "The “x +” in each line is the [[residual connection]]."
    if page.config.side_by_side:
        formulas = [
            r"\begin{aligned} x \leftarrow x &+ \mathrm{Attention}(\mathrm{Norm}_1(x)) \\"
            r"&+ \mathrm{Feedforward}(\mathrm{Norm}_2(x)) \end{aligned}"
        ]
        said = "Both parts read the same x, and the “x +” is the [[residual connection]]."
    if page.config.n_experts:
        formulas.append(r"\mathrm{Feedforward}(x) = \sum_e s_e\,\mathrm{Expert}_e(x)")
        said += " The [[router]] gives each [[expert]], e, a share s, which is 0 unless chosen."
    layout.maths_and_code(
        page,
        formulas,
        [type(page.trace.block(page.layer)).forward],
        {"x, in and out": page.trace["final"].shape},
        f"Here x is a token's [[vector]], and ← means “becomes”. {said}",
    )


LESSON = Lesson(
    "block",
    hero,
    [
        Experiment("contributions", "What each block adds", contributions),
        Experiment("lens", "A guess forms", lens),
        Experiment(
            "gradients",
            "Why add?",
            gradients,
            lambda page: [page.edit("residual"), Edit("residual")],
        ),
        Experiment("switchboard", "Switchboard", switchboard, every_part),
        *closing(EXERCISES, maths),
    ],
    settings,
    hero_reads="one layer",
)
