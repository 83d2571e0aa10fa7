"""The sentence, the switches and the buttons above the sheet."""

from collections.abc import Mapping

from markupsafe import Markup

from engine.by_hand import Setup, edits
from engine.by_hand.design import FEWEST_TOKENS, MOST_TOKENS, SWITCHES
from engine.figures.markup import Event, action, button, event, switch, tag
from ui.view.page import Page

from .settings import RATE

SWITCH_LABELS = {
    "positions": "Positions",
    "scale": "÷ √dₖ",
    "mask": "Mask",
    "norm": "Norm first (pre-norm)",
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


def switches(page: Page, setup: Setup) -> Markup:
    each = []
    for name, label in SWITCH_LABELS.items():
        on, off = SWITCHES[name]
        each.append(switch(label, setup.switches[name] == on, _edit(name, on), _edit(name, off)))
    activations = {label: _edit("activation", name) for name, label in ACTIVATIONS.items()}
    activation = _menu("Activation", activations, ACTIVATIONS[setup.switches["activation"]])
    rate = _menu(RATE.label, {it: event({RATE: it}) for it in RATE.offered(page)}, RATE(page))
    menus = tag("label", "Activation", activation), tag("label", RATE.label, rate)
    return tag("div", *each, *menus, class_="gf-row gf-design")
