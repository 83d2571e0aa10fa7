"""The Share dialog: a link and a QR code for the view."""

from urllib.parse import urljoin, urlsplit

from markupsafe import Markup

from engine.checkpoints.catalogue import NAMES
from engine.figures.markup import action, joined, quiet, switch, tag, verbatim

from ..host.access import is_loopback
from ..server import talks
from ..stages import STAGES
from ..view import changes, state, url
from ..view.shared import MODEL, OWN_MODEL, SCENE, TALK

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
        "A model trained here stays private: others will see tiny. Send its checkpoint instead.": (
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


def dialog() -> Markup:
    view = state.view()
    values = changes.shareable(view.shares_private)
    if values.get(TALK.name) == talks.OWN_TALK:
        values = {n: value for n, value in values.items() if n not in (TALK.name, SCENE.name)}
    link = f"{urljoin(view.root, STAGES[view.page].path)}?{url.query(url.fitting(values))}"
    problems = _why_not_for_others(view.root, values)
    details = tag(
        "div",
        tag("code", link, class_="gf-code gf-link", tabindex=0),
        tag("p", tag("button", "Copy the link", class_="gf-button gf-primary", data_copy=link)),
        *(tag("p", problem, class_="gf-notice") for problem in problems),
        private_choice("link"),
        None if view.shares_private else quiet("Your runs and conversations stay private."),
    )
    return tag("div", _qr_code(link), details, class_="gf-share")
