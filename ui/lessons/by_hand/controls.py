"""The sentence, the switches and the buttons above the sheet."""

from collections.abc import Mapping

from markupsafe import Markup

from engine.by_hand import Setup, edits
from engine.by_hand.design import FEWEST_TOKENS, HEADS, MOST_TOKENS, SWITCHES
from engine.figures.glossary import explained
from engine.figures.markup import Event, action, button, event, switch, tag
from ui.view.page import Page

from .settings import RATE

SWITCH_LABELS = {
    "positions": "Positions",
    "scale": "Divide by √2 (√dₖ)",
    "mask": "Mask",
    "norm": "Rescale first",
}
ACTIVATIONS = {"relu": "ReLU", "gelu": "GELU", "off": "none"}


def _edit(name: str, value: object) -> Event:
    return action("edit", edits.written(name, value))


def _menu(label: str, options: Mapping[str, Event], chosen: str) -> Markup:
    listed = (
        tag("option", shown, value=does, selected=shown == chosen)
        for shown, does in options.items()
    )
    return tag("select", *listed, aria_label=label, data_commands=True)


def _word_menu(setup: Setup, label: str, name: str, chosen: int) -> Markup:
    options = {word: _edit(name, id_) for id_, word in enumerate(setup.words)}
    return _menu(label, options, setup.words[chosen])


def sentence(setup: Setup) -> Markup:
    words = (_word_menu(setup, f"Word {at + 1}", f"id.{at}", it) for at, it in enumerate(setup.ids))
    count = len(setup.ids)
    return tag(
        "div",
        *words,
        button(
            "−", action("lengthen"), aria_label="One word fewer", disabled=count == FEWEST_TOKENS
        ),
        button(
            "+", action("lengthen", 1), aria_label="One word more", disabled=count == MOST_TOKENS
        ),
        tag("label", "Right answer", _word_menu(setup, "Right answer", "target", setup.target)),
        class_="gf-row gf-sentence",
    )


def buttons() -> Markup:
    return tag(
        "div",
        button("Learn one step", action("learn"), primary=True),
        button("↶ Undo", action("undo_edit"), aria_label="Undo"),
        button("Reset", action("reset")),
        button("Spreadsheet", action("spreadsheet"), title="Download it as live formulas (.xlsx)"),
        class_="gf-row gf-large",
    )


def _switch(setup: Setup, name: str) -> Markup:
    on, off = SWITCHES[name]
    return switch(
        SWITCH_LABELS[name], setup.switches[name] == on, _edit(name, on), _edit(name, off)
    )


def order(setup: Setup) -> Markup:
    """It moves a whole step, so it stands beside the list of steps."""
    return tag("span", _switch(setup, "norm"), explained("[[pre-norm]]"), class_="gf-with-term")


def beside_steps(setup: Setup) -> dict[str, Markup]:
    """Each switch stands where its effect shows."""
    options = {label: _edit("activation", name) for name, label in ACTIVATIONS.items()}
    activation = _menu("Activation", options, ACTIVATIONS[setup.switches["activation"]])
    in_a_head = _switch(setup, "scale") + _switch(setup, "mask")
    each = {
        "vectors": _switch(setup, "positions"),
        **{f"head{head}": in_a_head for head in range(HEADS)},
        "neurons": tag("label", "Activation", activation),
    }
    return {step: tag("div", controls, class_="gf-hand-bar") for step, controls in each.items()}


def rate(page: Page) -> Markup:
    options = {it: event({RATE: it}) for it in RATE.offered(page)}
    return tag("label", RATE.label, _menu(RATE.label, options, RATE(page)))
