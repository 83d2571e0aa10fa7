"""The main figure: what marks each token's place in this model, or the 2017 paper's waves."""

import math

from markupsafe import Markup
from torch import Tensor

from engine.analysis import places, positions
from engine.figures import positions as figures
from engine.figures import wording
from engine.figures.glossary import explained
from engine.figures.markup import chip, figure, fill
from ui.view.page import Page
from ui.view.shared import HEAD
from ui.widgets import chart, first_screen
from ui.widgets.arithmetic import show_worked
from ui.widgets.switches import say_if_off
from ui.widgets.text import answer, headline, myth

from .settings import BASE, COLUMN, LENGTH, WAVE, WAVES, WIDTH

HOW = {
    "sinusoidal": "Every place has its own pattern. This model makes them from waves, as the "
    "[[2017 paper]] did.",
    "learned": "Places count from 0, and neighbours often have similar patterns. This model "
    "learned its patterns in [[training]].",
    "rotary": "It happens inside [[attention]], to pairs of numbers, like turning the hands of a "
    "clock. This is called [[rotary positions]].",
    "relative": "To choose where to look, each [[head]] of [[attention]] scores the tokens, and "
    "adds a learned number for each distance. This is called [[relative positions]].",
}
CLOCK = (
    "It is like reading a clock: fast waves tell neighbouring places apart, and slow ones tell "
    "the start of a text from its end."
)


def wave_arithmetic(place: int, dimension: int, width: int, base: float) -> None:
    divisor, angle, value = positions.one_value(place, dimension, width, base)
    wave, rows = ("cos", "odd") if dimension % 2 else ("sin", "even")
    slowing = f"{base:,g} to the power {dimension // 2 * 2}/{width}: later rows are slower"
    show_worked(
        f"Place {place}, number {dimension}",
        [
            ("Slowed by", slowing, divisor),
            ("Angle", f"{place} ÷ {figure(divisor)}, in radians", angle),
            ("Height of the wave", f"{wave}({figure(angle)}), as in all {rows} rows", value),
        ],
    )


def show_waves(page: Page) -> None:
    width, length, base = WIDTH(page) // 2 * 2, LENGTH(page), BASE(page)
    place, dimension = COLUMN(page), WAVE(page)
    main, detail = first_screen.columns(page, {WAVES: 1})
    with main:
        chart.show("waves", figures.waves(width, length, base, (place, dimension)))
    if detail:
        with detail:
            wave_arithmetic(place, dimension, width, base)
            myth(
                "Every Transformer adds these waves.",
                "the [[2017 paper]] did. GPT-2 and BERT learn their patterns, SmolLM2 turns "
                "numbers instead, and T5 goes by distance.",
            )


def distances(page: Page) -> Tensor:
    return places.distance_grid(page.in_stack(page.recorded), page.head)


def what_happens(page: Page) -> Markup:
    config = page.config
    if config.positions == "relative":
        added = distances(page)[page.token].nan_to_num(-math.inf)
        key = int(added.argmax())
        return fill(
            "but only distance counts: head {} adds most, <b>{}</b>, for {}{}",
            page.head,
            figure(float(added[key])),
            wording.distance(key - page.token),
            "" if key == page.token else fill(", which is {}", chip(page.labels[key])),
        )
    if config.positions == "rotary":
        fastest = float(places.degrees(page.model, page.token + 1)[-1, 0])
        some = f"{config.turned_width} of each head's {config.d_k}"
        which = some if config.turned_width < config.d_k else "its"
        return fill("so {} numbers are turned, the fastest pair by <b>{:,.0f}°</b>", which, fastest)
    return fill("so the pattern in <b>row {}</b> is added to its numbers", page.token)


def how_it_happens(page: Page) -> Markup:
    config, said = page.config, HOW[page.config.positions]
    if config.positions == "rotary" and config.turned_width < config.d_k:
        said += " The rest say the same wherever the token stands."
    if config.positions == "rotary" and config.rotary_slowing:
        said += " The slow pairs are slowed further, for long texts: see “Turning”."
    return explained(said)


def show_own(page: Page) -> None:
    model, count = page.model, len(page.labels)
    if page.config.positions == "rotary":
        unturned = page.config.d_k - page.config.turned_width
        plot = figures.turns(places.degrees(model, count), page.labels, page.token, unturned)
    elif page.config.positions == "relative":
        plot = figures.distance_grid(distances(page), page.labels, page.token)
    else:
        plot = figures.patterns(places.patterns(model, count), page.labels, page.token)
    with first_screen.columns(page, {}, 900)[0]:
        chart.show("places", plot)


def hero(page: Page) -> None:
    is_relative = page.config.positions == "relative"
    headline(
        page,
        "How does the model know the order of the words?",
        "Each [[token]] is a list of numbers, the same wherever it stands. But “cat chases mouse” "
        "is not “mouse chases cat”, so the [[model]] {}.",
        "goes by how far apart they are" if is_relative else "marks each with its place",
    )
    say_if_off(page, "positions")
    has_own = page.config.positions in HOW
    if WAVES(page) or not has_own:
        show_waves(page)
    else:
        show_own(page)
    stands = chip(page.labels[page.token]), page.token
    if page.is_off("positions") or not has_own:
        answer("{} stands at place {}, but this model is not being told so.", *stands)
    elif WAVES(page):
        said = "The waves give place {} a pattern of <b>{} numbers</b>, one from each wave."
        answer(said, COLUMN(page), WIDTH(page) // 2 * 2, then=explained(CLOCK))
    else:
        answer("{} stands at place {}, {}.", *stands, what_happens(page), then=how_it_happens(page))
    with first_screen.pickers():
        if is_relative and not WAVES(page):
            first_screen.stepper(page, HEAD)
        first_screen.opener(page, WAVES)
