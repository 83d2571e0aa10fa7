"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit
from engine.analysis import positions
from engine.figures import charts, wording
from engine.figures import positions as figures
from engine.figures.base import axis
from engine.figures.glossary import explained
from engine.figures.markup import figure, table
from engine.tokenizers import display
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.arithmetic import signed
from ui.widgets.text import aside, html, myth, notice, question, takeaway

from . import settings
from .distance import by_distance
from .exercises import EXERCISES
from .maths import maths
from .places import hero
from .reordering import SAME, reordered
from .settings import DIMENSION, DIMENSIONS_SHOWN, FIRST, PAPER_BASE, PLACE, PLACES_SHOWN, SECOND
from .turning import rotation

CLUES = {  # by whether it has positions, and a causal mask
    (True, True): "places and mask",
    (True, False): "places only",
    (False, True): "mask only",
    (False, False): "neither clue",
}
LATER = {
    "rotary": " It marks places later, inside attention: see “Turning”.",
    "relative": " It counts distances later, inside attention: see “By distance”.",
}


def added(page: Page) -> None:
    trace, config = page.trace, page.config
    if config.positions not in ("sinusoidal", "learned"):
        question("How is the place added to a word?")
        offers.not_here(page, f"This model adds nothing.{LATER.get(config.positions, '')}", "tiny")
        return
    question(
        "How is the place added to a word?",
        "Positions are switched off, so no pattern is added to the [[embeddings]]."
        if page.is_off("positions")
        else "A token's own numbers, its [[embedding]], and its place's pattern are added, number "
        "by number. The sum is what the model works on.",
    )
    scaled = config.scale_embeddings and not trace.is_off("embedding_scale")
    names = {
        "scaled": f"The word × {wording.embedding_scale(config)}" if scaled else "The word",
        "positions": "+ its place",
        "segments": "+ its sentence" if config.n_segments > 1 else "+ a shared list",
        "sum": "= the sum",
    }
    parts = {
        title: trace[f"embedding.{name}"][:, :DIMENSIONS_SHOWN]
        for name, title in names.items()
        if f"embedding.{name}" in trace
    }
    shown = min(DIMENSIONS_SHOWN, page.config.d_model)
    dimension = DIMENSION(page)
    plot = figures.addition(parts, page.labels, (dimension, page.token))
    part = f"The first {shown} of {config.d_model} numbers. " if shown < config.d_model else ""
    plot.caption = f"{part}Red is above zero, and blue below. Click a cell. {plot.caption}"
    chart.show("input", plot)
    *terms, total = (float(values[page.token, dimension]) for values in parts.values())
    is_normalised = config.embedding_norm and not trace.is_off("norm")
    entering = figure(float(trace["embedding.output"][page.token, dimension]))
    takeaway(
        "For {} in [[dimension]] {}: {} = <b>{}</b>{}.",
        page.chip,
        dimension,
        " + ".join(map(signed, terms)),
        figure(total),
        explained(", which a [[norm]] turns into {}", entering) if is_normalised else "",
    )
    if config.n_segments > 1:
        aside("This model also marks which sentence a token is in: before [SEP], or after it.")
    elif config.n_segments:
        zeros = "" if trace["embedding.segments"].any() else " Here it is all zeros."
        aside("The shared list is left over from a design that marked sentences.{}", zeros)
    if config.positions_skip_padding:
        aside(
            "As published, this model's table of places starts with spare rows, for [[padding]]. "
            "No word uses them, so here the rows count from the first real place."
        )


def fingerprint(page: Page) -> None:
    learned = page.config.positions == "learned"
    question(
        "Does every place get a different pattern?",
        "One place's numbers {}, and how [[alike|cosine]] the other places' are. Drag the slider.",
        {"learned": "in this model's learned table", "sinusoidal": "from this model's waves"}.get(
            page.config.positions, "from waves of this model's width (it doesn't add them)"
        ),
    )
    count = min(PLACES_SHOWN, page.config.context)
    base = page.config.position_base if page.config.positions == "sinusoidal" else PAPER_BASE
    vectors = (
        positions.learned_table(page.model, count)
        if learned
        else positions.table(count, page.config.d_model // 2 * 2, base)
    )
    cosines, place = positions.similarity(vectors), PLACE(page)
    plot = figures.fingerprint(vectors[:DIMENSIONS_SHOWN], cosines, place)
    if len(vectors) > DIMENSIONS_SHOWN:
        plot.caption = f"The bars are the first {DIMENSIONS_SHOWN} of {len(vectors)} numbers."
    chart.show("fingerprint", plot)
    nearest, far = (
        positions.likeliest_neighbour(cosines, place),
        0 if place > count // 2 else count - 1,
    )
    takeaway(
        "Place {} is most like place {}, with a likeness of {:.4f}, where 1 would be the very "
        "same. With the distant place {} it has {:.2f}.",
        place,
        nearest,
        float(cosines[place, nearest]),
        far,
        float(cosines[place, far]),
    )


def learned(page: Page) -> None:
    question(
        "Are the patterns designed or learned?",
        "The [[2017 paper]] designed them from waves. GPT-2 and BERT start with random numbers, "
        "and let [[training]] shape them. Red is above zero, and blue below.",
    )
    count = min(128, page.config.context)
    tables = {"Made from waves": positions.table(count, page.config.d_model // 2 * 2, PAPER_BASE)}
    if page.config.positions == "learned":
        tables[f"Learned by {page.model.name}"] = positions.learned_table(page.model, count)
    else:
        offers.not_here(page, "This model has no learned patterns to set beside the waves.", "gpt2")
    neighbours = []
    for number, (column, (name, values)) in enumerate(
        zip(st.columns(2), tables.items(), strict=False)
    ):
        cosines = positions.similarity(values)
        neighbours.append(
            f"{float(cosines[count // 2, count // 2 - 1]):.4f} ({name[0].lower()}{name[1:]})"
        )
        with column:
            chart.show(
                f"table-{number}",
                figures.table(
                    f"{name}: each column is one place's pattern.",
                    values[:DIMENSIONS_SHOWN],
                    "place",
                    "its first numbers",
                ),
            )
            chart.show(
                f"similarity-{number}",
                figures.table(
                    "How alike two places are. Red is alike.", cosines, "place", "place", 1.0
                ),
            )
    takeaway(
        "The neighbouring places {} and {} have a [[likeness|cosine]] of {}, where 1 is the most.",
        count // 2 - 1,
        count // 2,
        " and ".join(neighbours),
    )


def swap(page: Page) -> None:
    question(
        "Who chased whom?",
        "Here are the same words in two orders. If the model can tell them apart, each token must "
        "end up with different numbers. It can have two clues: {}, and the [[causal mask]].",
        "how far apart their places are"
        if page.config.positions == "relative"
        else "the marks for places",
    )
    boxes = st.columns(2)
    with boxes[0]:
        controls.line(page, FIRST)
    with boxes[1]:
        controls.line(page, SECOND)
    typed = FIRST(page), SECOND(page)
    texts = positions.with_same_tokens(page.model.tokenizer, typed)
    wholes, found = reordered(page, texts)
    if not found:
        notice("These two don't have exactly the same tokens, so they can't be matched one by one.")
        return
    if texts != typed:
        aside(
            "A space or a capital makes a word another token for this model, so it is given "
            "“{}” and “{}”.",
            *map(display.visible, texts),
        )
    names = [CLUES[each.positions, each.masked] for each in found]
    labels = display.labels(page.model.tokenizer, (wholes[0].encoder or wholes[0]).ids)
    wide, narrow = layout.beside(2)
    with wide:
        series = {name: each.change for name, each in zip(names, found, strict=True)}
        plot = charts.token_bars(
            "Change of each token's final vector",
            labels,
            series,
            axis("how much its numbers differ", tickformat=".0%"),
            height=300,
            picks=False,
        )
        chart.show("swap", plot)
    with narrow:
        changes = [float(each.change.max()) for each in found]
        html(
            table(
                ["Its clues", "Largest difference"],
                [
                    (name, "none" if c < SAME else f"{c:.1%}")
                    for name, c in zip(names, changes, strict=True)
                ],
            )
        )
    leak = next((c for c, e in zip(changes, found, strict=True) if e.masked and not e.positions), 0)
    takeaway(
        "With neither clue, {}.{}",
        "order is lost: each token ends up with the same numbers in both"
        if changes[-1] < SAME
        else f"a token's numbers change by up to {changes[-1]:.1%}",
        f" The mask alone still changes them by up to {leak:.0%}." if leak >= SAME else "",
    )
    if wholes[0].encoder:
        aside("This is measured in the [[encoder]], which has no causal mask.")
    myth(
        "Without positions, a sentence equals its reverse.",
        "only without a [[causal mask]]. That mask gives the order away by itself, as each token "
        "sees a different beginning.",
    )


def log_space(page: Page) -> None:
    question(
        "Is the waves' formula too big for a computer?",
        "A question for programmers. Wave number 2i of d is slowed by 10000^(2i/d). Many programs "
        "work that out through logarithms, as if it might [[overflow]]. Here are both ways, for "
        "the [[2017 paper]]'s d of 512.",
    )
    found = positions.formulas(512, PAPER_BASE)
    chart.show("formulas", figures.formulas(found))
    takeaway(
        "That number never passes <b>{:,.1f}</b>, and the two ways differ by at most {} of the "
        "value.",
        found.largest_divisor,
        figure(found.largest_gap),
    )
    myth(
        "It overflows for the last waves.",
        "the exponent stays below 1. It is dropping the parentheses, 10000^2i / d, that overflows "
        "a model's usual numbers, from 2i = {}.",
        found.overflows_at,
    )


LESSON = Lesson(
    "positions",
    hero,
    [
        Experiment("added", "Word + place", added),
        Experiment("fingerprint", "Each place's pattern", fingerprint),
        Experiment("learned", "Designed or learned", learned),
        Experiment("rotation", "Turning", rotation),
        Experiment("distance", "By distance", by_distance),
        Experiment("swap", "Cat and mouse", swap, lambda page: [Edit("positions"), Edit("mask")]),
        Experiment("log_space", "The formula's size", log_space),
        *closing(EXERCISES, maths),
    ],
    settings,
    hero_reads="no layer",
)
