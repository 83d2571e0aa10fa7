"""What a page drew, as it goes into a saved talk: whatever needs Python is taken out."""

import re
from typing import Any

from markupsafe import Markup

from engine.figures import fixed
from engine.figures.markup import tag

from ..host.recorder import Recording
from ..host.talk_file import TalkFile
from ..view.shared import GUESS

Spec = dict[str, Any]


def _html(markup: Markup | str) -> Spec:
    return {"kind": "html", "html": markup}


def _field(spec: Spec) -> Spec:
    """A box, a menu or a slider becomes the value that it held."""
    value = dict(spec.get("options", ())).get(spec["value"], spec["value"])
    if not value:
        return _html("")
    shown = tag("bdi", value, class_="gf-setting")
    return _html(tag("div", tag("span", spec["label"], class_="gf-label"), shown, class_="gf"))


def _film(spec: Spec, drawn: Recording, file: TalkFile) -> Spec:
    reels = {"poster": spec.get("poster"), "reel": spec.get("reel")}
    if address := spec.get("address"):
        reels["reel"] = drawn.files[address]
    numbers = {name: file.number(fixed.reel(reel)) for name, reel in reels.items() if reel}
    kept = ("kind", "key", "name", "chapters", "beat", "stretch", "leads")
    return {name: spec.get(name) for name in kept} | numbers


def guesses_in(pieces: list[Spec]) -> list[str]:
    """The answers that a "make a guess" question offers."""
    markup = "".join(piece.get("html", "") for piece in pieces)
    return re.findall(r'<button [^<>]*data-choice="([\w.]+)"', markup)


def saved_piece(spec: Spec, drawn: Recording, file: TalkFile) -> Spec:
    match spec["kind"]:
        case "plot" | "drawing":
            return fixed.figure(spec)
        case "film":
            return _film(spec, drawn, file)
        case "field" if spec["control"] == "answer":
            return _html(tag("p", "Answers are checked only in the app.", class_="gf gf-quiet"))
        case "field":
            return _field(spec)
        case "formula":
            return spec
        case _ if "html" in spec:
            parts = spec.keys() & {"html", "status"}
            return spec | {name: fixed.markup(spec[name], GUESS.name) for name in sorted(parts)}
    return _html(tag("p", "A part of this scene works only in the app.", class_="gf gf-quiet"))
