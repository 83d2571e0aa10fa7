"""The main figure: one token through the network, and one neuron's arithmetic."""

import streamlit as st

from engine.analysis import experts, feed_forward, norms
from engine.figures import wording
from engine.figures.base import Table
from engine.figures.film.frame import Frame
from engine.figures.film.reel import Words
from engine.figures.glossary import explained
from engine.figures.markup import figure, fill, percent
from engine.figures.steps.feed_forward import Network
from ui.view.page import Page
from ui.widgets import film, first_screen
from ui.widgets.arithmetic import Line, products, show_worked
from ui.widgets.switches import say_if_off
from ui.widgets.text import aside, headline

from .settings import DETAIL, NEURON, STEP

MOST_EXPERTS_NAMED = 2


def neuron_arithmetic(page: Page, neuron: int) -> None:
    steps = feed_forward.neuron_steps(page.trace, page.layer, page.token, neuron)
    title, expert = (
        fill("Neuron {} tests {}", neuron, page.chip),
        experts.owner(page.config, neuron),
    )
    if not steps.share:
        why = explained(
            "the [[router]] didn't send this token to its [[expert]], number {}", expert
        )
        show_worked(fill("Neuron {} never sees {}", neuron, page.chip), [("Not used", why, "0")])
        return
    total = explained("the token's numbers × its [[weights]]: {}", products(steps.expanded))
    rule = explained("the [[activation]]")
    activated = f"After {wording.ACTIVATIONS[page.config.activation]}", rule
    if page.is_off("activation"):
        activated = "Unchanged", explained("the [[activation]] is switched off")
    lines: list[Line] = [("Its total", total, steps.expanded.total), (*activated, steps.activated)]
    if steps.gated:
        lines.append(("Its second total", products(steps.gated), steps.gated.total))
        lines.append(("The two multiplied", explained("this is a [[gate]]"), steps.unshared))
    if page.config.n_experts:
        share = explained(
            "× {}, the share of its [[expert]], number {}", figure(steps.share), expert
        )
        lines.append(("What it passes on", share, steps.output))
    show_worked(title, lines)


def routed(page: Page, routing: experts.Routing) -> Words:
    chosen = [str(expert) for expert in sorted(routing.chosen)]
    if len(chosen) > MOST_EXPERTS_NAMED or not chosen:
        where = f"{len(chosen)} of the {len(routing.scores)} experts"
    else:
        where = f"expert{'s' if chosen[1:] else ''} {' and '.join(chosen)}"
    return Words(
        explained(
            "In [[block]] {}, {} is sent to <b>{}</b>.", page.layer, page.quoted_token, where
        ),
        explained(
            "Only the chosen do any work, and each counts by its share. {}",
            explained(
                "The [[activation]], which would quieten the poor fits, is switched off."
                if page.is_off("activation")
                else "A square is a [[neuron]]: red is above zero, blue below, and faint near zero."
            ),
        ),
    )


def say_if_side_by_side(page: Page) -> None:
    if page.config.side_by_side:
        aside(
            "This model runs [[attention]] and this network side by side. Both read the vector as "
            "it entered the block, so the neurons never see what this block's attention found."
        )


def network_film(page: Page) -> None:
    name = page.quoted_token
    network = Network(page.trace, page.layer, page.token, name, NEURON(page), True, DETAIL(page))

    def whole(frame: Frame) -> Words:
        network.narrow(frame)
        if network.routing:
            return routed(page, network.routing)
        if page.is_off("activation"):
            return Words(
                explained(
                    "For {} in [[block]] {}, every neuron passes its total on.", name, page.layer
                ),
                explained(
                    "The [[activation]], which would quieten the poor fits, is switched off."
                ),
            )
        is_rescaled = norms.reads_through_a_norm(page.trace, page.layer)
        firing = feed_forward.firing_share(page.trace, page.layer)[page.token]
        return Words(
            explained(
                "For {} in [[block]] {}, <b>{}</b> of the neurons fire.",
                name,
                page.layer,
                percent(float(firing)),
            ),
            explained(
                "Red is above zero, blue below, and faint near zero. A neuron multiplies the "
                "{}vector by [[learned numbers|weight]], and fires if the total is "
                "above zero. This is the [[feed-forward network]].",
                explained("[[rescaled|norm]] ") if is_rescaled else "",
            ),
        )

    def table() -> Table:
        steps: tuple[str, ...] = ("input", "expanded", "activated", "output", "sum")
        steps += ("router_scores", "router_shares") if network.routing else ()
        rows = ((step, *pair) for step in steps for pair in enumerate(network.own(step).tolist()))
        return [("step", "number", "value"), *rows]

    beats = {"all": whole, "route": network.route, "test": network.widen}
    beats |= {"filter": network.quieten, "add": network.narrow}
    film.steps(page, "network", STEP, beats, [network.neuron, network.is_ringed], table)


def hero(page: Page) -> None:
    if page.config.n_experts:
        how = explained(
            "Small detectors, [[neurons]], test it for clues. They come in {} groups called "
            "[[experts]], and a [[router]] picks which to ask.",
            page.config.n_experts,
        )
    else:
        how = explained(
            "To make use of the clues in it, the [[model]] tests it with {:,} small detectors "
            "called [[neurons]].",
            page.config.d_ff,
        )
    headline(
        page,
        "What does the model notice in each word?",
        "Each [[token]] is a list of numbers, its [[vector]]. {}",
        how,
    )
    say_if_off(page, "feed_forward")
    network_film(page)
    with first_screen.pickers():
        first_screen.blocks(page)
        first_screen.opener(page, DETAIL)
    say_if_side_by_side(page)
    if DETAIL(page):
        with st.container(horizontal_alignment="center"), st.container(width=560):
            neuron_arithmetic(page, NEURON(page))
