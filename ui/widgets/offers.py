"""Offering a model or a vocabulary that may have to be downloaded first."""

from markupsafe import Markup

from engine.checkpoints import catalogue
from engine.checkpoints.catalogue import DOWNLOADED
from engine.figures.markup import Event, action, button, event, row, tag
from engine.memory import readable_size

from ..server import downloads, stock
from ..view import state
from ..view.page import Page
from ..view.shared import MODEL, OWN
from .text import notice

WATCH_SECONDS = 0.5


def choosing(name: str) -> Event:
    """Picking a model is also the consent to download it."""
    return event({MODEL: name, OWN: None}, action="download", argument=name)


def offer(page: Page, name: str) -> Markup:
    title = catalogue.title(name)
    if name == page.missing and downloads.is_running(name):
        return button(f"{title} is on its way", event(), disabled=True)
    if stock.is_ready(name):
        return button(f"Use {title}", choosing(name), primary=True)
    return button(f"Get {title} ({DOWNLOADED[name].megabytes} MB)", choosing(name), primary=True)


def not_here(page: Page, why: str, model: str) -> None:
    """Say why something doesn't apply to this model, and offer one that it does."""
    notice(why, offer(page, model))


def progress(name: str, meanwhile: str = "") -> Markup:
    state.again_in(WATCH_SECONDS)
    status = downloads.by_name[name]
    sizes = f": {readable_size(status.done)} of {readable_size(status.total)}"
    said = f"Downloading {catalogue.title(name)}{sizes if status.total else ''}. {meanwhile}"
    bar = tag("progress", value=status.done, max=status.total or 1, aria_label="Download")
    return tag("div", row(said, button("Cancel", action("cancel", name))), bar, class_="gf-notice")


def still_to_get(name: str, does: Event, meanwhile: str = "") -> Markup:
    failure = downloads.failure(name)
    size = f" ({DOWNLOADED[name].megabytes} MB)" if name in DOWNLOADED else ""
    said = str(failure or f"{catalogue.title(name)} has not been downloaded yet.")
    label = "Try again" if failure else f"Download it{size}"
    retry = button(label, does, primary=True) if not failure or failure.may_pass_later else None
    return tag("div", row(f"{said} {meanwhile}", retry), class_="gf-notice", role="status")
