"""The Share dialog: a link, a QR code and an iframe for the view."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from markupsafe import Markup

from engine.checkpoints.catalogue import NAMES
from engine.figures.markup import action, joined, quiet, switch, tag, verbatim

from ..host.access import is_loopback
from ..server import talks
from ..view import changes, state, url
from ..view.shared import MODEL, OWN_MODEL, SCENE, TAB, TALK
from . import embed

LONGEST_QR = 2900  # bytes that the largest QR code holds


def private_choice(where: str) -> Markup | None:
    """Private text goes out only when its owner says so, with all of it in front of them."""
    if not (texts := changes.private_texts()):
        return None
    is_on = state.view().shares_private
    return tag(
        "div",
        tag("p", f"This private text is {'now in' if is_on else 'left out of'} the {where}:"),
        *(joined([quiet(label), verbatim(text)]) for label, text in texts.items()),
        switch(
            f"Put it in the {where}", is_on, action("share_private", 1), action("share_private")
        ),
        class_="gf-notice",
    )


def _why_not_for_others(address: str, values: dict[str, str]) -> list[str]:
    model = values.get(MODEL.name, "tiny")
    problems = {
        "This app is running on your own computer, so the link works only there.": is_loopback(
            urlsplit(address).hostname
        ),
        "A model trained here stays private: others will see tiny. Send its file instead.": (
            model == OWN_MODEL
        ),
        "This model is not in the catalogue, so others may not be able to open it.": (
            model not in (*NAMES, OWN_MODEL)
        ),
        "Some text is too long for a link and is left out.": url.fitting(values) != values,
    }
    return [problem for problem, applies in problems.items() if applies]


def _qr_code(link: str) -> Markup:
    import segno

    if len(link) > LONGEST_QR:
        return tag("p", "This link is too long for a QR code.", class_="gf-notice")
    code = segno.make(link, error="l", micro=False).png_data_uri(scale=6)
    return tag("img", src=code, alt="QR code of the link", class_="gf-qr")


def _to_copy(text: str, label: str, element: str = "code") -> Markup:
    return tag(
        "div",
        tag(element, text, class_="gf-code gf-link", tabindex=0),
        tag("p", tag("button", label, class_="gf-button gf-primary", data_copy=text)),
        class_="gf-stack",
    )


def _embedding(values: dict[str, str]) -> Iterator[Markup]:
    yield tag("h3", "Put the figure in your own page")
    yield quiet("Paste this into the HTML of a course page, a blog or a slide.")
    if TAB.name in values:
        shows_tab = not state.view().embeds_hero
        label = "Show the open experiment, not the main figure"
        yield switch(label, shows_tab, action("embed_hero"), action("embed_hero", 1))
        values = {n: value for n, value in values.items() if shows_tab or n != TAB.name}
    yield _to_copy(embed.snippet(values), "Copy the HTML", "div")


def dialog() -> Markup:
    view = state.view()
    values = changes.shareable(view.shares_private)
    if values.get(TALK.name) == talks.OWN_TALK:
        values = {n: value for n, value in values.items() if n not in (TALK.name, SCENE.name)}
    link = url.link(view.root, view.page, values)
    problems = _why_not_for_others(view.root, values)
    details = tag(
        "div",
        _to_copy(link, "Copy the link"),
        *(tag("p", problem, class_="gf-notice") for problem in problems),
        private_choice("link"),
        None if view.shares_private else quiet("Your runs and conversations stay private."),
    )
    return joined([tag("div", _qr_code(link), details, class_="gf-share"), *_embedding(values)])
