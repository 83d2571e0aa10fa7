"""The page's main figure and its experiments."""

import streamlit as st

from engine import Edit, InputError, Trace
from engine.analysis import positions
from engine.figures import charts, wording
from engine.figures import positions as figures
from engine.figures.base import axis
from engine.figures.markup import (
    figure,
    fill,
    table,
)
from engine.model import positions as model_positions
from engine.model.embedding import Embedding
from engine.tokenizers import display
from ui.server import passes
from ui.view.lesson import Experiment, Lesson, closing
from ui.view.page import Page
from ui.widgets import chart, controls, layout, offers
from ui.widgets.arithmetic import show_worked, signed
from ui.widgets.quiz import quiz
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, html, lesson, myth, notice, question, takeaway

from . import settings
from .settings import (
    BASE,
    COLUMN,
    DIMENSION,
    DIMENSIONS_SHOWN,
    FIRST,
    KEY,
    LENGTH,
    PAIR,
    PAPER_BASE,
    PLACE,
    PLACES_SHOWN,
    SECOND,
    SHIFT,
    SWAP,
    WAVE,
    WIDTH,
)

SAME = 1e-4  # a relative change that is only rounding


def hero(page: Page) -> None:
    lesson(
        "Positions",
        "Attention by itself can't tell where a token stands, so the 2017 paper gives each "
        "position a fingerprint made of waves. <b>{}</b> {}.",
        page.model.name,
        wording.POSITIONS[page.config.positions],
    )
    say_if_off(page, "positions")
    width, length, base = WIDTH(page) // 2 * 2, LENGTH(page), BASE(page)
    place, dimension = COLUMN(page), WAVE(page)
    wide, narrow = layout.beside()
    with wide:
        chart.show("waves", figures.waves(width, length, base, (place, dimension)))
    with narrow:
        divisor, angle, value = positions.one_value(place, dimension, width, base)
        wave = "cos" if dimension % 2 else "sin"
        show_worked(
            f"Position {place}, dimension {dimension}",
            [
                ("Slowness", f"{base:g} ^ ({dimension // 2 * 2} / {width})", divisor),
                ("Angle", f"{place} ÷ {figure(divisor)}", angle),
                (
                    "Value",
                    f"{wave}({figure(angle)}), as the dimension is "
                    f"{'odd' if dimension % 2 else 'even'}",
                    value,
                ),
            ],
        )
        aside(
            "Like a clock's hands: fast waves tell neighbours apart, and slow ones tell the start "
            "of a text from its end. Each column is one position's fingerprint."
        )
        myth(
            "Sinusoids are added to the embeddings.",
            "that is true of the 2017 paper. GPT-2 and BERT learn their positions, and Llama-style "
            "models such as SmolLM2 rotate vectors inside attention.",
        )


def added(page: Page) -> None:
    trace, config = page.trace, page.config
    if config.positions not in ("sinusoidal", "learned"):
        later = " This model brings in position later, inside attention: see “Rotation”."
        question("What enters the first block?")
        offers.not_here(
            page, f"Only the embeddings.{later * (config.positions == 'rotary')}", "tiny"
        )
        return
    question(
        "What enters the first block?",
        "Positions are switched off, so no position vector is added to the embeddings."
        if page.is_off("positions")
        else "Each token's embedding and its position vector are added, number by number.",
    )
    scaled = config.scale_embeddings and not trace.is_off("embedding_scale")
    names = {
        "scaled": "Embedding" + f" × √{config.d_model}" * scaled,
        "positions": "+ position",
        "segments": "+ segment",
        "sum": "= sum",
    }
    parts = {
        title: trace[f"embedding.{name}"][:, :DIMENSIONS_SHOWN]
        for name, title in names.items()
        if f"embedding.{name}" in trace
    }
    shown = min(DIMENSIONS_SHOWN, page.config.d_model)
    dimension = DIMENSION(page)
    plot = figures.addition(parts, page.labels, (dimension, page.token))
    part = f"The first {shown} of {config.d_model} dimensions. " * (shown < config.d_model)
    plot.caption = f"{part}Click a cell. {plot.caption}"
    chart.show("input", plot)
    *terms, total = (float(values[page.token, dimension]) for values in parts.values())
    is_normalised = config.embedding_norm and not trace.is_off("norm")
    entering = figure(float(trace["embedding.output"][page.token, dimension]))
    takeaway(
        "For {} in dimension {}: {} = <b>{}</b>{}.",
        page.chip,
        dimension,
        " + ".join(map(signed, terms)),
        figure(total),
        f", which a norm turns into {entering}" if is_normalised else "",
    )
    if config.n_segments:
        aside("A segment vector says which sentence a token is in: before [SEP], or after it.")


def fingerprint(page: Page) -> None:
    learned = page.config.positions == "learned"
    question(
        "Is each position different?",
        "One position's numbers {}, and how alike the others' are.",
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
        plot.caption = f"The bars are the first {DIMENSIONS_SHOWN} of {len(vectors)} dimensions."
    chart.show("fingerprint", plot)
    nearest, far = (
        positions.likeliest_neighbour(cosines, place),
        0 if place > count // 2 else count - 1,
    )
    takeaway(
        "Position {} comes closest to position {}, with a cosine of {:.4f}, where 1 would be the "
        "same. With position {} it has {:.2f}.",
        place,
        nearest,
        float(cosines[place, nearest]),
        far,
        float(cosines[place, far]),
    )


def learned(page: Page) -> None:
    question(
        "Designed or learned?",
        "GPT-2 and BERT start with random position vectors, and let training shape them.",
    )
    count = min(128, page.config.context)
    tables = {"Sinusoids": positions.table(count, page.config.d_model // 2 * 2, PAPER_BASE)}
    if page.config.positions == "learned":
        tables[f"Learned by {page.model.name}"] = positions.learned_table(page.model, count)
    else:
        offers.not_here(
            page, "This model has no learned table to set beside the sinusoids.", "gpt2"
        )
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
                    f"{name}: the first dimensions.",
                    values[:DIMENSIONS_SHOWN],
                    "position",
                    "dimension",
                ),
            )
            chart.show(
                f"similarity-{number}",
                figures.table(
                    "The cosine of every pair of positions.", cosines, "position", "position", 1.0
                ),
            )
    takeaway(
        "Positions {} and {} have a cosine of {}.",
        count // 2 - 1,
        count // 2,
        " and ".join(neighbours),
    )


def rotation(page: Page) -> None:
    question(
        "Rotary positions",
        "Attention compares a query with a key. In Llama-style models such as SmolLM2, each pair "
        "of their numbers is an arrow, turned by an angle that grows with its position.",
    )
    if f"{page.layer}.attention.unrotated_queries" not in page.trace:
        if page.config.positions == "rotary":
            notice("Positions are switched off, so nothing is turned.")
        else:
            offers.not_here(page, "This model doesn't rotate anything.", "smollm2")
        return
    wide, narrow = layout.beside(2)
    with narrow:
        controls.number(page, KEY)
        controls.number(page, PAIR)
        key, pair = KEY(page), PAIR(page)
        aside("The query is {}, in layer {}, head {}.", page.chip, page.layer, page.head)
    turns = [
        positions.turned(page.trace, page.layer, page.head, page.token, key, pair, shift)
        for shift in range(41)
    ]
    with wide:
        chart.show("rotation", figures.rotation(turns, SHIFT(page)))
    with narrow:
        takeaway(
            "Their dot product is {:.2f} where they stand, and {:.2f} forty places later, over all "
            "their pairs. Only the distance between them counts.",
            turns[0].product,
            turns[-1].product,
        )


def reordered(page: Page, texts: tuple[str, str]) -> tuple[list[Trace], list[positions.Reordering]]:
    wholes = [page.trace_of(text) for text in texts]
    first, second = (whole.encoder or whole for whole in wholes)
    order = positions.matching(first, second)
    return wholes, passes.compute(positions.reorderings, first, second, order) if order else []


def swap(page: Page) -> None:
    question(
        "Who chased whom?",
        "The same tokens in two orders. Does each token end up with a different vector?",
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
    names = [
        f"positions {'on' if each.positions else 'off'}, {'with' if each.masked else 'no'} causal "
        "mask"
        for each in found
    ]
    labels = display.labels(page.model.tokenizer, (wholes[0].encoder or wholes[0]).ids)
    wide, narrow = layout.beside(2)
    with wide:
        series = {name: each.change for name, each in zip(names, found, strict=True)}
        plot = charts.token_bars(
            "Change of each token's final vector",
            labels,
            series,
            axis("change of its final vector", tickformat=".0%"),
            height=300,
            picks=False,
        )
        chart.show("swap", plot)
    with narrow:
        changes = [float(each.change.max()) for each in found]
        html(
            table(
                ["Setting", "Largest change"],
                [
                    (name, "none" if c < SAME else f"{c:.1%}")
                    for name, c in zip(names, changes, strict=True)
                ],
            )
        )
    leak = next((c for c, e in zip(changes, found, strict=True) if e.masked and not e.positions), 0)
    takeaway(
        "With no positions and no causal mask, {}.{}",
        "order is lost: the same vectors come out, in another order"
        if changes[-1] < SAME
        else f"a vector changes by up to {changes[-1]:.1%}",
        f" The mask alone still changes a vector by up to {leak:.0%}." * (leak >= SAME),
    )
    if page.can.read_source:
        aside("This is measured in the encoder, which has no causal mask.")
    myth(
        "Without positions, a sentence equals its reverse.",
        "only without a causal mask. That mask leaks order by itself, as each token sees a "
        "different beginning.",
    )


def log_space(page: Page) -> None:
    question(
        "Does 10000^(2i/d) overflow?",
        "Many programs compute it through logarithms. Here are both ways, at the paper's width of "
        "512.",
    )
    found = positions.formulas(512, PAPER_BASE)
    chart.show("formulas", figures.formulas(found))
    takeaway(
        "The divisor never passes <b>{:,.1f}</b>, and the two ways differ by at most {} of the "
        "value.",
        found.largest_divisor,
        figure(found.largest_gap),
    )
    myth(
        "It overflows for large dimensions.",
        "the exponent stays below 1. It is dropping the parentheses, 10000^2i / d, that overflows "
        "a 32-bit float, from 2i = {}.",
        found.overflows_at,
    )


def predict(page: Page) -> None:
    def reveal() -> tuple[int, object]:
        masked = (page.whole.encoder or page.whole).causal
        variants = reordered(page, positions.with_same_tokens(page.model.tokenizer, SWAP))[1]
        if not variants:
            raise InputError("This model cuts those two sentences into different tokens.")
        found = next(each for each in variants if not each.positions and each.masked == masked)
        change = float(found.change.max())
        if change < SAME:
            return 1, "Every token gets the same vector in both orders."
        return (
            0,
            f"A token's vector still changes by up to {change:.0%}: the causal mask leaks order.",
        )

    asked = fill(
        "Switch off positions. Does {} still give the tokens of “{}” different vectors from those "
        "of “{}”?",
        page.model.name,
        *SWAP,
    )
    quiz(page, asked, ["Yes", "No"], reveal)


def maths(page: Page) -> None:
    rotary, config = page.config.positions == "rotary", page.config
    if config.positions == "none":
        offers.not_here(page, "This model has no positions, so none of this code runs.", "tiny")
        return
    angle = rf"\theta_{{p,i}} = p \,/\, {config.position_base:.0f}^{{2i/d}}"
    total = r"E[\text{id}_p] + P[p]" + r" + S[\text{segment}_p]" * bool(config.n_segments)
    formulas = {
        "rotary": [
            angle,
            r"(a, b) \mapsto (a\cos\theta - b\sin\theta,\; b\cos\theta + a\sin\theta)",
        ],
        "learned": [
            rf"x_p = \mathrm{{Norm}}({total})" if config.embedding_norm else f"x_p = {total}"
        ],
    }.get(
        config.positions,
        [angle, r"P_{p,2i} = \sin\theta_{p,i} \qquad P_{p,2i+1} = \cos\theta_{p,i}"],
    )
    waves = [
        model_positions.angles,
        model_positions.rotate if rotary else model_positions.sinusoids,
    ]
    code = (
        [Embedding.position_vectors, Embedding.forward] if config.positions == "learned" else waves
    )
    layout.maths_and_code(
        page,
        formulas,
        code,
        {
            "angles" if rotary else "P": [
                len(page.trace),
                config.d_k // 2 if rotary else config.d_model,
            ]
        },
    )


LESSON = Lesson(
    "positions",
    hero,
    [
        Experiment("added", "Your prompt", added),
        Experiment("fingerprint", "Fingerprints", fingerprint),
        Experiment("learned", "Learned table", learned),
        Experiment("rotation", "Rotation", rotation),
        Experiment("swap", "Cat and mouse", swap, lambda page: [Edit("positions"), Edit("mask")]),
        Experiment("log_space", "Log space", log_space),
        *closing(predict, maths),
    ],
    settings,
    hero_reads="no layer",
)
