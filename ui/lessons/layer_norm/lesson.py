"""The page's main figure and its experiments."""

from functools import partial

import streamlit as st
from markupsafe import Markup

from engine import Edit, InputError
from engine.analysis import norms
from engine.figures import charts
from engine.figures import norms as figures
from engine.figures.base import Table, axis
from engine.figures.film.frame import Frame
from engine.figures.film.reel import Beat, Words
from engine.figures.glossary import explained
from engine.figures.markup import button, counted, event, figure, fill, row
from engine.figures.steps.norm import Levelling
from engine.model.norm import Norm
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.view.shared import TAB
from ui.widgets import chart, controls, film, first_screen, layout
from ui.widgets.arithmetic import Line, show_worked, signed
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, headline, html, myth, question, takeaway

from . import settings
from .exercises import EXERCISES
from .settings import DETAIL, DIMENSION, OTHER, PADDING, STEP, SUBLAYER, THROUGH

SIZED = ("before_norm", "normalised", "after_norm")  # the steps whose size is reported
LAYER_NORM_STEPS = {
    "before_norm": "As they arrive",
    "centred": "Take off their average",
    "normalised": "Divide by their spread",
    "stretched": "Multiply by the learned stretch (γ)",
    "after_norm": "Add the learned shift (β)",
}
RMS_NORM_STEPS = {
    "before_norm": "As they arrive",
    "normalised": "Divide by their typical size",
    "after_norm": "Multiply by the learned stretch (γ)",
}


def centres(page: Page) -> bool:
    """RMSNorm leaves the average where it is, and has no shift."""
    return page.config.norm == "layer"


def arithmetic(page: Page) -> None:
    steps, dimension = norms.norm_steps(page.trace, page.layer, SUBLAYER(page)), DIMENSION(page)
    if "normalised" not in steps:
        aside("There is nothing to work out while this norm is off.")
        return
    norm = norms.norm_part(page.trace, page.layer, SUBLAYER(page))
    at = {
        name: float(values[page.token, min(dimension, values.size(1) - 1)])
        for name, values in steps.items()
    }
    x, adjusted = figure(at["before_norm"]), f"× stretch {signed(float(norm.gamma[dimension]))}"
    lines: list[Line] = [("It arrives as", "", at["before_norm"])]
    if norm.beta is None:
        lines.append(("Mean square", "the average of the numbers' squares", at["variance"]))
    else:
        lines.append(("Average", f"of the token's {page.config.d_model} numbers", at["mean"]))
        lines.append(("Variance", explained("their [[spread]], squared"), at["variance"]))
        x = f"({x} − {signed(at['mean'])})"
        adjusted += f" + shift {signed(float(norm.beta[dimension]))}"
    levelling = f"{x} ÷ √({figure(at['variance'])} + a tiny {figure(norm.eps).rstrip('0')})"
    lines += [
        ("Levelled", levelling, at["normalised"]),
        ("Adjusted", adjusted, at["after_norm"]),
    ]
    show_worked(fill("{}, number {}", page.chip, dimension), lines)


def sizes_by_step(page: Page) -> dict[str, str]:
    """The spread of the chosen token's numbers, or their typical size if the norm goes by that."""
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    sizes = {}
    for name in (name for name in SIZED if name in steps):
        x = steps[name][page.token]
        size = norms.mean_and_spread(x)[1] if centres(page) else norms.root_mean_square(x)
        sizes[name] = figure(float(size))
    return sizes


def levelling_film(page: Page) -> None:
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    own = {step: steps[step][page.token] for step in STEP.offered(page) if step in steps}
    name = page.quoted_token
    levelling, sizes = Levelling(own, DIMENSION(page), centres(page)), sizes_by_step(page)

    def whole(frame: Frame) -> Words:
        levelling.both(frame)
        size = explained("[[spread]]") if centres(page) else "typical size"
        arrives = fill("The numbers of {} arrive with a {} of {}", name, size, sizes["before_norm"])
        if "normalised" not in sizes:
            return Words(fill("{}, and leave the same.", arrives), fill("This norm is off."))
        kind = "layer norm" if centres(page) else "RMSNorm, which leaves their average alone"
        return Words(
            fill("{}, and are levelled to <b>{}</b>.", arrives, sizes["normalised"]),
            explained(
                "The whole list is scaled up or down together. This is {}. Each [[block]] does "
                "it for [[attention]] and for [[feed-forward|feed-forward network]].",
                kind,
            ),
        )

    def table() -> Table:
        rows = (
            (step, *pair) for step, values in own.items() for pair in enumerate(values.tolist())
        )
        return [("step", "number", "value"), *rows]

    beats: dict[str, Beat] = {"all": whole} | {step: partial(levelling.step, step) for step in own}
    film.steps(page, "levelling", STEP, beats, [SUBLAYER(page), DIMENSION(page)], table)


def hero(page: Page) -> None:
    headline(
        page,
        "What keeps the numbers a steady size?",
        "Each [[token]] is a list of numbers, which step after step could make huge or tiny. So a "
        "[[norm]] levels them, like the volume of a recording.",
    )
    say_if_off(page, "norm")
    levelling_film(page)
    with first_screen.pickers():
        first_screen.blocks(page)
        place = "before" if page.config.norm_position == "pre" else "after"
        first_screen.pills(page, SUBLAYER, f"The norm {place}")
        first_screen.opener(page, DETAIL)
    if DETAIL(page):
        with st.container(horizontal_alignment="center"), st.container(width=560):
            arithmetic(page)


def every_token(page: Page) -> None:
    question(
        "Does every token end up the same size?",
        "Whatever size each arrives at, the norm levels it on its own.",
    )
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    chart.show("statistics", figures.statistics(steps, page.labels, page.token, centres(page)))


def step_by_step(page: Page) -> None:
    question(
        "What does the norm do to one token?",
        "Here are all the numbers of {}. Levelling keeps their pattern and changes only the scale "
        "at the side. Then each is adjusted by its own learned amount. Click one for its "
        "arithmetic, above.",
        page.chip,
    )
    with st.container(width=260):
        controls.number(page, DIMENSION)
    steps = norms.norm_steps(page.trace, page.layer, SUBLAYER(page))
    if "normalised" not in steps:
        raise InputError("This norm is switched off.")
    titles = LAYER_NORM_STEPS if centres(page) else RMS_NORM_STEPS
    shown = {title: steps[name][page.token] for name, title in titles.items()}
    chart.show("norm-steps", figures.one_token(shown))
    vectors = [steps[name][page.token] for name in SIZED]
    if centres(page):
        takeaway(
            "An average of {:z.3f} and a [[spread]] of {:.3f} become <b>{:z.3f}</b> and "
            "<b>{:.3f}</b>. After the stretch and the shift they are {:z.3f} and {:.3f}.",
            *(float(each) for vector in vectors for each in norms.mean_and_spread(vector)),
        )
    else:
        takeaway(
            "Their typical size goes from {} to <b>{}</b>, and after the stretch is {}. The "
            "average is not taken off.",
            *sizes_by_step(page).values(),
        )
    if page.config.side_by_side:
        aside(
            "This model's parts work side by side, so both norms of a block get the same numbers. "
            "They differ only in what they have learned."
        )
    if page.config.head_norms:
        html(
            row(
                explained(
                    "This model also has norms on each head's [[queries|query]] and [[keys]]."
                ),
                button("See one →", event({TAB: "steps", "step": "qkv"}, page="attention")),
            )
        )


def by_depth(page: Page) -> None:
    question(
        "How big do the numbers get?",
        "The [[spread]] of each token's numbers as they reach this norm, in every [[block]]. "
        "Where they differ hugely, the figures use a [[log scale]].",
    )
    spreads = norms.spread_by_depth(page.trace, SUBLAYER(page))
    first, rest = norms.first_and_rest(spreads)
    series, others = {"the first token": first}, ""
    if rest is not None:
        series["a typical other token"] = rest
        others = explained(", and the [[median]] of the others at {}", figure(float(rest.max())))
    left, right = st.columns(2, gap="medium")
    with left:
        chart.show("spread-map", figures.by_depth(spreads, page.labels, (page.token, page.layer)))
    with right:
        axes = charts.numbered_axis("block"), charts.size_axis("spread", *series.values())
        chart.show("spread-depth", charts.curves("Spread by block", series, *axes))
    takeaway(
        "The first token's spread peaks at <b>{}</b>{}. A norm's job is to bring each of them to "
        "about 1, so that the next step always gets numbers of a size that it knows.",
        figure(float(first.max())),
        others,
    )


def learned(page: Page) -> None:
    question(
        "What does a norm learn?",
        "Some numbers deserve to be louder than others. So after levelling, each place in the list "
        "is multiplied by a learned stretch, written γ (gamma){}. All tokens get the same ones.",
        ", and given a learned shift, β (beta)" if centres(page) else "",
    )
    norm = norms.norm_part(page.trace, page.layer, SUBLAYER(page))
    say_if_off(page, "norm")
    chart.show("gamma-beta", figures.learned(norm.gamma, norm.beta))
    takeaway(
        "Here the stretch runs from <b>{}</b> to <b>{}</b>, where 1 would change nothing.",
        figure(float(norm.gamma.min())),
        figure(float(norm.gamma.max())),
    )
    spreads = norms.spread_by_depth(page.trace, SUBLAYER(page))[page.layer]
    myth(
        "Layer norm can learn to undo itself.",
        "what it learns is the same for all tokens, so it can't give each one back its own average "
        "and [[spread]]. Your tokens arrive here with spreads from {} to {}.",
        figure(float(spreads.min())),
        figure(float(spreads.max())),
    )


def batch_norm(page: Page) -> None:
    question(
        "Why level each token on its own?",
        "Many models for pictures level across a whole [[batch]] of examples instead, which is "
        "called batch norm. See what that does to your tokens when another text joins them.",
    )
    wide, narrow = layout.beside(2)
    with narrow:
        other = controls.traced(page, OTHER)
        controls.slider(page, PADDING)
    moved = norms.normalised_in_company(
        page.trace, other and page.in_stack(other), PADDING(page), page.layer, SUBLAYER(page)
    )
    with wide:
        series = {
            "on its own (layer norm)": moved["layer"],
            "together (batch norm)": moved["batch"],
        }
        alt, down = "How far each result moves", axis("how far its result moves")
        chart.show("batch-norm", charts.token_bars(alt, page.labels, series, down, height=300))
    with narrow:
        takeaway(
            "The company moves your tokens by up to <b>{}</b> under batch norm, and <b>{}</b> "
            "under layer norm. Zero means that one text can't disturb another.",
            figure(float(moved["batch"].max())),
            figure(float(moved["layer"].max())),
        )
    myth(
        "With batch norm, a model can't write one token at a time.",
        "it can, with averages kept from [[training]]. The real trouble is this leak, between "
        "sentences, places and [[padding]].",
    )


def no_norms(page: Page) -> None:
    question(
        "What happens with no norms at all?",
        "Each [[block]] adds to the numbers that it is given. With nothing to level them, their "
        "[[length]] can snowball.",
    )
    deep = controls.choose(page, THROUGH) == "deep"
    pair = passes.compute(norms.growth, page.in_stack(page.recorded), deep)
    axes = "blocks passed", "a typical token's length"
    chart.show("growth", figures.with_and_without("Length by depth", "norms", pair, *axes))

    def ending(blocks: int, size: float) -> Markup:
        said = fill("<b>{}</b> after {}", figure(size), counted(blocks, "block"))
        if blocks < len(pair[0]) - 1:
            said += explained(", and then the numbers [[overflow]]")
        return said

    ends = (ending(*norms.last_finite(sizes)) for sizes in pair)
    takeaway("With norms the length is {}. Without them it is {}.", *ends)


def maths(page: Page) -> None:
    layer = [
        r"\mu = \mathrm{mean}(x) \quad \sigma^2 = \mathrm{mean}\big((x - \mu)^2\big)",
        r"y = \gamma\,\frac{x - \mu}{\sqrt{\sigma^2 + \epsilon}} + \beta",
    ]
    rms = [r"y = \gamma\,\frac{x}{\sqrt{\mathrm{mean}(x^2) + \epsilon}}"]
    shapes = {
        "x": list(page.trace["final"].shape),
        "variance": [len(page.trace), 1],
        "γ": [page.config.d_model],
    }
    layout.maths_and_code(
        page,
        layer if centres(page) else rms,
        [Norm.step_by_step, Norm.forward],
        shapes,
        "The token's numbers, x, are divided by their size, and multiplied by the learned stretch "
        "γ. Layer norm also takes off their average μ, uses their [[spread]] σ, and adds the "
        "shift β. The tiny ε avoids dividing by 0.",
    )


LESSON = Lesson(
    "layer_norm",
    hero,
    [
        Experiment("step_by_step", "All its numbers", step_by_step),
        Experiment("every_token", "Every token", every_token),
        Experiment("by_depth", "Block by block", by_depth),
        Experiment("learned", "What it learns", learned),
        Experiment("batch_norm", "Why each alone?", batch_norm),
        Experiment(
            "no_norms", "No norms", no_norms, lambda page: [page.edit("norm"), Edit("norm")]
        ),
        *closing(EXERCISES, maths),
    ],
    settings,
    hero_reads="one layer",
)
