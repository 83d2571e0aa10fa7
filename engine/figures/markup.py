"""HTML and SVG in which every value is escaped unless it is already markup."""

import html
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal

from markupsafe import Markup

from ..tokenizers import Tokenizer, display

Event = dict[str, object]
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _escaped(value: object) -> str:
    """As `markupsafe.escape`, without making an object for each of a drawing's many values."""
    return value if isinstance(value, Markup) else html.escape(str(value))


def _json(value: object) -> str:
    """Streamlit drops an attribute that holds anything like the end of a tag."""
    return json.dumps(value).replace("<", "\\u003c").replace(">", "\\u003e")


@cache
def _attribute_name(keyword: str) -> str:
    return keyword.rstrip("_").replace("_", "-")


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """`tag("a", "text", class_="x", data_event=event)`. None and False leave things out."""
    written = ""
    for key, value in attributes.items():
        if isinstance(value, float):
            written += f' {_attribute_name(key)}="{value:.2f}"'
        elif value is not None and value is not False:
            shown = _escaped(_json(value) if isinstance(value, dict) else value)
            written += f' {_attribute_name(key)}="{shown}"'
    return Markup(f"<{name}{written}>{joined(children) if children else ''}</{name}>")


def joined(children: Iterable[object], between: str = "") -> Markup:
    return Markup(between.join([_escaped(child) for child in children if child is not None]))


def fill(template: str, *values: object) -> Markup:
    """Our own HTML, with `{}` for values. Never pass a visitor's text as the template."""
    return Markup(template).format(*values)


def event(changes: Mapping[Any, object] | None = None, **rest: object) -> Event:
    """What a click sends: settings to change, a `page` to open, an `action` and its `argument`."""
    values = {str(name): None if v is None else str(v) for name, v in (changes or {}).items()}
    return {"set": values, **{name: str(value) for name, value in rest.items()}}


def action(name: str, argument: object = "") -> Event:
    """For a change that depends on how things stand, which only the server knows for sure."""
    return event(action=name, argument=argument)


def button(label: object, does: Event, primary: bool = False, **attributes: object) -> Markup:
    style = "gf-button gf-primary" if primary else "gf-button"
    return tag("button", label, class_=style, data_event=does, **attributes)


def switch(label: str, is_on: bool, turning_on: Event, turning_off: Event) -> Markup:
    """It carries both events, so that a second click is right before the server has answered."""
    does, next_does = (turning_off, turning_on) if is_on else (turning_on, turning_off)
    state = str(is_on).lower()
    return tag(
        "button", label, role="switch", aria_checked=state, data_event=does, data_next=next_does
    )


def one_of(
    role: Literal["radio", "tab"], label: str, name: str, options: Mapping[str, str], chosen: str
) -> Markup:
    """Buttons that set `name`. Streamlit's own pills and tabs take half of each rerun to draw."""
    group, mark = (
        ("radiogroup", "aria_checked") if role == "radio" else ("tablist", "aria_selected")
    )
    buttons = (
        tag(
            "button",
            shown,
            role=role,
            tabindex=0 if value == chosen else -1,
            data_event=event({name: value}),
            **{mark: str(value == chosen).lower()},
        )
        for value, shown in options.items()
    )
    return tag("div", *buttons, role=group, aria_label=label)


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def short_count(count: int) -> str:
    """Such as "229 thousand" or "1.3 billion"."""
    for power, name in ((12, "trillion"), (9, "billion"), (6, "million"), (3, "thousand")):
        if count >= (size := 10**power):
            return f"{count / size:.{0 if count >= 10 * size else 1}f} {name}"
    return str(count)


def percent(share: float) -> str:
    if 0 < share < 0.00005:
        return "<0.01%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{share:.2%}" if share < 0.1 else f"{share:.1%}"


def figure(value: float) -> str:
    """A number with at least three digits that matter."""
    size = abs(value)
    if math.isnan(value):
        return "undefined"
    if size in (0, math.inf):
        written = f"{value + 0.0:g}"
    elif not 1e-6 <= size < 1e6:
        digits, power = f"{value:.2e}".split("e")
        return f"{digits}×10{str(int(power)).translate(_RAISED)}".replace("-", "−")
    elif size < 0.1:
        written = f"{value:.{2 - math.floor(math.log10(size))}f}"
    else:
        written = f"{value:,.{3 if size < 10 else 2 if size < 1000 else 0}f}"
    return written.replace("-", "−")


def exact_percent(share: float) -> str:
    """For shares that `percent` could print alike."""
    return f"{figure(100 * share)}%"


def chip(label: object, *more: object, style: str = "") -> Markup:
    return tag("span", label, *more, class_=f"gf-chip {style}".strip())


def placed_chip(labels: Sequence[str], at: int, style: str = "") -> Markup:
    """One token of a text, with its place if the text has others like it."""
    place = tag("small", f" (place {at % len(labels)})") if labels.count(labels[at]) > 1 else ""
    return chip(labels[at], style=style) + place


def chips(
    tokenizer: Tokenizer,
    ids: Sequence[int],
    events: Sequence[Event] | None = None,
    chosen: int | None = None,
    under: Sequence[object] | None = None,
    shares: Sequence[float] | None = None,
) -> Markup:
    """A row of tokens. The byte pieces of one character are grouped beside it.

    It is one stop for the Tab key, and the arrow keys move along it.
    """
    stop = chosen if chosen in range(len(ids)) else 0
    groups: list[tuple[str, list[Markup]]] = []
    for at, (id_, shown) in enumerate(zip(ids, display.show(tokenizer, ids), strict=True)):
        kinds = {
            "unknown": id_ == tokenizer.roles.get("unk"),
            "special": id_ in tokenizer.special_ids,
            "shaded": shares is not None,
        }
        drawn = tag(
            "button" if events else "span",
            shown.hex or shown.label,
            tag("small", under[at]) if under else None,
            class_=" ".join(["gf-chip", *(f"gf-{kind}" for kind, is_ in kinds.items() if is_)]),
            title=f"Token {at}, id {id_}{', special' if kinds['special'] else ''}",
            style=shares and f"--share:{shares[at]:.3f}",
            data_event=events and events[at],
            tabindex=(0 if at == stop else -1) if events else None,
            aria_pressed=None if chosen is None else str(at == chosen).lower(),
        )
        if shown.part > 1:
            groups[-1][1].append(drawn)
        else:
            groups.append((shown.character, [drawn]))
    row = (
        tag("span", tag("bdi", character), *parts, class_="gf-group") if character else parts[0]
        for character, parts in groups
    )
    if not events:
        return tag("div", *row, class_="gf-tokens")
    return tag("div", *row, class_="gf-tokens", role="toolbar", aria_label="Tokens")


def table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> Markup:
    head = tag("tr", *(tag("th" if heading else "td", heading) for heading in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), class_="gf-scroll", tabindex=0)


def card(title: object, *children: object) -> Markup:
    return tag("div", tag("h3", title), *children, class_="gf-card")


def cards(*children: object) -> Markup:
    return tag("div", *children, class_="gf-cards")


def row(*children: object) -> Markup:
    return tag("div", *children, class_="gf-row")


def quiet(*children: object) -> Markup:
    return tag("p", *children, class_="gf-quiet")


def verbatim(text: object, style: str = "gf-text") -> Markup:
    return tag("div", text, class_=style, tabindex=0, dir="auto")
