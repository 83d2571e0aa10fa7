"""A control for each kind of declared setting. Each draws itself, and gives the value.

They are our own, not Streamlit's: all of their changes travel in one ordered list of events, and
what is being typed survives any redrawing.
"""

from typing import Any

import streamlit as st

from engine import InputError, Trace
from engine.analysis import deep_stack
from engine.figures.markup import event, one_of, switch, tag
from engine.figures.wording import SUBLAYERS

from ..host import bridge
from ..view import state
from ..view.page import Page
from ..view.settings import Choice, Flag, Given, Number, Setting, Text, Whole, written
from ..view.shared import ANY_MODEL, LAYER
from .text import html, notice

DIMENSION = Whole(
    "dimension", "Dimension", below=lambda page: page.config.d_model, reset_by=ANY_MODEL
)
SUBLAYER = Choice(
    "sublayer",
    "Part",
    options=lambda page: {name: SUBLAYERS[name] for name in page.in_stack(page.recorded).sublayers},
)
# A shallow model can't show what depth does, so it starts on the untrained stack.
THROUGH = Choice(
    "through",
    "Your prompt through",
    options={"own": "This model", "deep": f"{deep_stack.LAYERS} untrained blocks"},
    default=lambda page: "own" if page.n_layers > 4 else "deep",
)


def field(
    page: Page, setting: Setting[Any], control: str, value: object, /, **more: object
) -> None:
    """`more` can give another `label` or `value`, and an `action` to follow each change."""
    name = setting.name
    spec = {"kind": "field", "control": control, "page": page.lesson.name, "name": name}
    shown = {
        "label": setting.label,
        "value": str(value),
        "edited": state.view().edited.get(name, 0),
    }
    bridge.mount(f"field-{name}", spec | shown | more)


def _pills(label: str, name: str, options: dict[str, str], chosen: str) -> None:
    html(tag("div", label, class_="gf-label"), one_of("radio", label, name, options, chosen))


def choose(page: Page, setting: Choice, label: str = "") -> str:
    value = setting(page)
    _pills(label or setting.label, setting.name, dict(setting.offered(page)), value)
    return value


def menu(page: Page, setting: Choice) -> str:
    value = setting(page)
    field(page, setting, "menu", value, options=list(setting.offered(page).items()))
    return value


def layer(page: Page) -> None:
    _pills(LAYER.label, LAYER.name, {str(n): str(n) for n in range(page.n_layers)}, str(page.layer))


def side_by_side(page: Page, *settings: Whole | Number) -> None:
    with st.container(horizontal=True, wrap=False):
        for setting in settings:
            number(page, setting)


def _ranged(page: Page, setting: Whole | Number, control: str, **more: object) -> None:
    low, high = setting.ends(page)
    field(
        page,
        setting,
        control,
        written(setting(page)),
        **{"low": low, "high": high, "step": setting.step, **more},
    )


def number(page: Page, setting: Whole | Number, **more: object) -> None:
    _ranged(page, setting, "number", **more)


def slider(page: Page, setting: Whole | Number) -> None:
    if len(set(setting.ends(page))) > 1:
        _ranged(page, setting, "slider")


def toggle(page: Page, setting: Flag, label: str = "") -> bool:
    on = setting(page)
    html(switch(label or setting.label, on, event({setting: 1}), event({setting: None})))
    return on


def line(page: Page, setting: Text) -> None:
    """Reading the setting refuses a text that is too long, so draw every box first."""
    field(page, setting, "line", setting.typed(page), hint="Type here, then press Enter")


def paragraph(page: Page, setting: Text) -> None:
    field(page, setting, "paragraph", setting.typed(page))


def second_prompt(default: "Given[str]" = "") -> Text:
    return Text("other", "Second prompt", default=default, most=20_000)


def traced(page: Page, setting: Text) -> Trace | None:
    """A box for a prompt to set beside the first, traced with the same parts off."""
    line(page, setting)
    try:
        return page.trace_of(text) if (text := setting(page)) else None
    except InputError as error:
        notice(f"{setting.label}: {error}")
        return None


def upload(
    page: Page,
    label: str,
    action: str,
    most_bytes: int,
    several: bool = False,
    states_size: bool = True,
) -> None:
    """The lesson's `action` gets the files, and reads them with `files_in`."""
    spec = {"kind": "field", "control": "file", "page": page.lesson.name, "name": action}
    size = f" (up to {most_bytes // 2**20} MB)" if states_size else ""
    shown = {"label": label + size, "value": None, "edited": 0}
    sends = {"action": action, "most": most_bytes, "several": several}
    bridge.mount(f"field-{action}", spec | shown | sends)
