"""A picture or a piece of a page as it is saved: without whatever would need Python to answer."""

import html
import json
import re
from collections.abc import Callable
from html.parser import HTMLParser
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_INVITATION = re.compile(r"(?:^\s*|(?<=[.?]) +)Click (?:a|an|one|another|the)\b[^.<>“”]*\.")
_OWN_WORDS = {"gf-lesson", "gf-explains"}  # in which a visitor's text lies inside other elements
_OF_A_CONTROL = ("data-event", "data-next", "data-confirm", "role", "tabindex", "aria-label")
_REMOVES = " ✕"  # ends the label of a button that names what it would take away
_NEVER_CLOSED = ("br", "hr", "img", "input", "wbr")


def words(text: str) -> str:
    """Without the sentences that ask for a click."""
    return _INVITATION.sub("", text)


class _Tree(HTMLParser):
    def __init__(self, markup: str) -> None:
        super().__init__()
        self.builder = ElementTree.TreeBuilder()
        self.feed(f"<div>{markup}</div>")
        self.close()
        self.root = self.builder.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.builder.start(tag, {name: value or "" for name, value in attrs})
        if tag in _NEVER_CLOSED:
            self.builder.end(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in _NEVER_CLOSED:
            self.builder.end(tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def _classes(element: Element) -> set[str]:
    return set(element.get("class", "").split())


def _is_on(element: Element) -> bool:
    return "true" in (element.get("aria-checked"), element.get("aria-pressed"))


def _says_nothing(element: Element, parent: Element) -> bool:
    """A control that only does something, where others also tell how things stand."""
    if element.tag == "form" or element.get("type") == "file":
        return True
    if "data-event" not in element.attrib:
        return False
    if element.get("role") == "switch":  # one that stands alone opens more of the page
        return not _is_on(element) and len(parent) == 1 and "gf" in _classes(parent)
    is_button = "gf-button" in _classes(element)
    if element.get("role") == "radio" or (is_button and "aria-pressed" in element.attrib):
        return not _is_on(element) and any(map(_is_on, parent))
    return is_button and parent.tag != "td" and not (element.text or "").endswith(_REMOVES)


def _as_text(control: Element, parent: Element) -> None:
    if control.tag == "select":
        options = [*control.iter("option")]
        chosen = [option for option in options if "selected" in option.attrib] or options
        control.text, control[:] = "".join(option.text or "" for option in chosen[:1]), []
    text = (control.text or "").removesuffix(_REMOVES)
    heads_cards = control is parent[0] and len(parent) == 2 and parent[1].tag in ("div", "p")
    if control.get("role") == "switch" and not heads_cards:  # they say which way it stands
        text += ": on" if _is_on(control) else ": off"
    looks = {"gf-chip"} if "gf-button" in _classes(control) else _classes(control)
    kept = {name: control.attrib[name] for name in ("style", "title") if name in control.attrib}
    classes = [*sorted(looks or {"gf-setting"}), *(["gf-chosen"] if _is_on(control) else [])]
    control.tag, control.text, control.attrib = "span", text, kept | {"class": " ".join(classes)}


def _fix(element: Element) -> bool:
    """False if nothing of it is left."""
    children = list(element)
    element[:] = [it for it in children if not _says_nothing(it, element) and _fix(it)]
    for child in element:
        works_alone = child.attrib.keys() & {"popovertarget", "data-choice"}
        if child.tag in ("input", "textarea"):
            child.set("disabled", "")
        elif child.tag in ("button", "a", "select") and not works_alone:
            _as_text(child, element)
        elif "data-event" in child.attrib or child.get("role") in ("toolbar", "radiogroup"):
            child.attrib = {n: value for n, value in child.items() if n not in _OF_A_CONTROL}
    if _classes(element) & _OWN_WORDS:
        element.text = words(element.text or "")
        for child in element:
            child.tail = words(child.tail or "")
    # A row's own words, such as "Try:", only led up to its buttons.
    is_spent = bool(children) and not len(element)
    return not (is_spent and (not element.text or "gf-row" in _classes(element)))


def markup(live: str, answered: str = "") -> str:
    """Buttons that only set the setting `answered` stay, with its value in `data-choice`."""
    root = _Tree(live).root
    for button in root.iterfind(".//button[@data-event]"):
        does = json.loads(button.attrib["data-event"])
        if [*does] == ["set"] and [*does["set"]] == [answered]:
            del button.attrib["data-event"]
            button.set("data-choice", does["set"][answered])
    _fix(root)
    parts = (ElementTree.tostring(part, "unicode", method="html") for part in root)
    return html.escape(root.text or "") + "".join(parts)


def reel(live: str | bytes) -> dict[str, Any]:
    """A beat that has variants answers a click by itself."""
    film: dict[str, Any] = json.loads(live)
    for beat in film["beats"]:
        if not any(frame["variants"] for frame in beat["frames"].values()):
            beat.update(line=words(beat["line"]), text=words(beat["text"]))
    return film


def figure(spec: dict[str, Any]) -> dict[str, Any]:
    """Of a plot or a drawing, or one of their frames."""
    changes: dict[str, Callable[[Any], object]]
    changes = {"caption": words, "svg": markup, "mark": markup, "narrow": figure}
    fixed = spec | {name: change(spec[name]) for name, change in changes.items() if spec.get(name)}
    if spec.get("sliders"):
        fixed["sliders"] = [it | {"frames": [*map(figure, it["frames"])]} for it in spec["sliders"]]
    return fixed
